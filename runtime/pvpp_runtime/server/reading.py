"""Reads calls' requests, so that neither silent clients nor large frames use the server up."""

import threading
import time
from typing import Any

from pvpp_runtime.server.admission import POLL_SECONDS, CapacityLimit
from pvpp_runtime.server.calls import Call

_TURNS_AT_ONCE = 4
_TURN_SECONDS = 1.0
_MAX_AWAITED_FRAMES = 16


class PromptRequests:
    """Reads requests that should come at once. Past `count` that don't, the oldest call ends."""

    def __init__(self, count: int) -> None:
        self._waiting = CapacityLimit(count, "Too many calls have sent no request.")

    def receive(self, call: Call, patience_seconds: float = 0) -> Any:
        """Return the next request, or None after the last."""
        call.idle_after(patience_seconds)
        with self._waiting.take(call):
            return call.receive(patience_seconds)


class FirstFrames:
    """A message's size shows only once it has arrived, so calls take turns to read their first.

    A turn is short, and the newest call gets the next, so silent calls hold nobody up for long.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Call] = []
        self._turns_end: dict[Call, float] = {}
        self._requests = PromptRequests(_MAX_AWAITED_FRAMES)

    def receive(self, call: Call) -> Any:
        with self._changed:
            self._waiting.append(call)
            while self._waiting[-1] is not call or not self._has_free_turn():
                self._changed.wait(POLL_SECONDS)
            self._turns_end[self._waiting.pop()] = time.monotonic() + _TURN_SECONDS
            self._changed.notify_all()
        try:
            return self._requests.receive(call, _TURN_SECONDS)
        finally:
            with self._changed:
                del self._turns_end[call]
                self._changed.notify_all()

    def _has_free_turn(self) -> bool:
        now = time.monotonic()
        return sum(end > now for end in self._turns_end.values()) < _TURNS_AT_ONCE
