"""Holds live results for one reader, who may be slow. The server and the client each have one."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from pvpp.errors import LimitExceededError
from pvpp.results import Result
from pvpp.touches import final_ups

MAX_WAITING_RESULTS = 1024
"""Results with a down or an up that can wait unread: minutes of fast typing."""


class Mailbox(Iterator[Result]):
    """Keeps each result with a down or an up, but of the others only the newest.

    Only the newest keeps its maps. The reader sees a "down" and an "up" for each touch, even for
    those that were open before the first result, or still are at the end.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._waiting: deque[Result] = deque()
        self._last: Result | None = None
        self._ending: BaseException | None = None

    def put(self, result: Result) -> None:
        """Never waits. Past the limit, the mailbox ends with `LimitExceededError`."""
        with self._changed:
            if self._ending:
                return
            if self._last is None:
                begun = tuple(replace(t, phase="down") for t in result.touches if t.phase != "up")
                result = replace(result, touches=begun)
            if self._waiting:
                older = self._waiting.pop()
                if any(touch.phase != "move" for touch in older.touches):
                    self._waiting.append(older.without_maps())
                else:
                    skipped = older.dropped_frames + 1 + result.dropped_frames
                    result = replace(result, dropped_frames=skipped)
            self._waiting.append(result)
            self._last = result
            self._changed.notify()
            full = len(self._waiting) >= MAX_WAITING_RESULTS
        if full:
            self.end(LimitExceededError(f"{MAX_WAITING_RESULTS} results with touches went unread."))

    def interrupt(self) -> None:
        """Lift the open touches. The next result counts as a first one."""
        with self._changed:
            self._interrupt()

    def end(self, error: BaseException | None = None) -> None:
        """Lift the open touches. After the results that wait, the reader gets `error`, if any."""
        with self._changed:
            self._interrupt()
            self._ending = self._ending or error or StopIteration()

    @property
    def ended(self) -> bool:
        return self._ending is not None

    def is_silent_for(self, seconds: float) -> bool:
        """Wait that long for a result or the end, and say if neither came."""
        with self._changed:
            return not self._changed.wait_for(lambda: self._waiting or self._ending, seconds)

    def __next__(self) -> Result:
        with self._changed:
            while not self._waiting:
                if self._ending:
                    raise self._ending
                self._changed.wait()
            return self._waiting.popleft()

    def _interrupt(self) -> None:
        self._waiting += final_ups(self._last)
        self._last = None
        self._changed.notify()
