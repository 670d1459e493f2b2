"""Decides which calls are let in, and whose turn it is."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import grpc

from pvpp import LimitExceededError
from pvpp_runtime.server.calls import Call

_POLL_SECONDS = 0.1
_HANDS_SLOTS = 3  # Enough to decode one frame while the network runs another.
_ALWAYS_QUEUED = 8
_LONGEST_QUEUE_SECONDS = 1.0
_CLIENTS_SHARE = 0.15  # Of the time, while the server's own camera drops frames.


@dataclass(frozen=True)
class Limits:
    streams: int = 64
    queue: int = 32
    """Single frames that wait or are being worked on."""
    subscribers: int = 256
    frames_mib: int = 650
    """The memory for clients' frames."""


class CapacityLimit:
    """An amount that calls share. When it runs out, idle calls are ended to make room."""

    def __init__(self, capacity: int, refusal: str) -> None:
        self._capacity, self._refusal = capacity, refusal
        self._changed = threading.Condition()
        self._held: dict[Call, int] = {}

    @property
    def taken(self) -> int:
        with self._changed:
            return sum(self._held.values())

    @contextmanager
    def take(self, call: Call, amount: int = 1, wait_seconds: float = 0) -> Iterator[None]:
        """Raises `LimitExceededError` if there is no room within `wait_seconds`."""
        deadline = time.monotonic() + wait_seconds
        with self._changed:
            while not self._hold(call, amount):
                if time.monotonic() >= deadline or not call.context.is_active():
                    raise LimitExceededError(self._refusal)
                self._changed.wait(_POLL_SECONDS)
        try:
            yield
        finally:
            with self._changed:
                self._held.pop(call, None)
                self._changed.notify()

    def resize(self, call: Call, amount: int) -> None:
        """Change what `call` has taken. Raises `LimitExceededError` if there is no room."""
        with self._changed:
            if call in self._held and not self._hold(call, amount):
                raise LimitExceededError(self._refusal)

    def _hold(self, call: Call, amount: int) -> bool:
        held, now = self._held, time.monotonic()
        lacking = self.taken - held.get(call, 0) + amount - self._capacity
        idle = [other for other in held if other.idle_at <= now and other is not call]
        if sum(held[other] for other in idle) < lacking:
            return False
        for other in sorted(idle, key=lambda other: (-held[other], other.idle_at)):
            if lacking > 0:
                lacking -= held.pop(other)
                other.context.cancel()
        held[call] = amount
        return True


class PromptRequests:
    """Reads requests that should come at once. Past `count` that don't, the oldest call ends."""

    def __init__(self, count: int) -> None:
        self._waiting = CapacityLimit(count, "Too many calls have sent no request.")

    def receive(self, call: Call) -> Any:
        """Return the next request, or None after the last."""
        call.idle_at = time.monotonic()
        with self._waiting.take(call):
            return call.receive(is_due=True)


class WorkSlots:
    """Shares the processor out among clients' frames, after the server's own camera.

    A call that ended while it waited does no work. A new one is refused if the queue is long.
    """

    def __init__(self, camera_is_behind: Callable[[], bool]) -> None:
        self._camera_is_behind = camera_is_behind
        self._hands, self._network = threading.Semaphore(_HANDS_SLOTS), threading.Semaphore(1)
        self._calls: set[Call] = set()
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def for_hands(self, call: Call) -> AbstractContextManager[None]:
        return self._take(self._hands, call)

    def for_network(self, call: Call) -> AbstractContextManager[None]:
        return self._take(self._network, call)

    @contextmanager
    def _take(self, slots: threading.Semaphore, call: Call) -> Iterator[None]:
        crowded = not call.was_served and len(self._calls) >= _ALWAYS_QUEUED
        with ExitStack() as stack:
            self._calls.add(call)
            stack.callback(self._calls.discard, call)
            if not slots.acquire(timeout=_LONGEST_QUEUE_SECONDS if crowded else None):
                raise LimitExceededError(
                    f"Frames would wait for over {_LONGEST_QUEUE_SECONDS:g} s. Send fewer, or add "
                    "a replica."
                )
            stack.callback(slots.release)
            while call.context.is_active() and (pause := self._paused_until - time.monotonic()) > 0:
                time.sleep(min(pause, _POLL_SECONDS))
            if not call.context.is_active():
                raise grpc.RpcError  # As gRPC does itself, when reading from a call that has ended.
            stack.callback(self._make_way_for_camera, time.monotonic())
            yield

    def _make_way_for_camera(self, started: float) -> None:
        if self._camera_is_behind():
            with self._lock:
                now = time.monotonic()
                pause = (now - started) * (1 / _CLIENTS_SHARE - 1)
                self._paused_until = max(self._paused_until, now + pause)
