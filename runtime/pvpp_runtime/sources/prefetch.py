"""Makes an iterator's next item while the caller works on this one."""

import queue
import threading
from collections.abc import Iterator
from typing import TypeVar

from pvpp._transport.streaming import READ_GRACE_SECONDS
from pvpp.closing import Closing

_Item = TypeVar("_Item")


class Prefetcher(Closing, Iterator[_Item]):
    """Reads `items` in another thread. No item waits for the one after it to be made.

    Closing waits up to `grace_seconds` for a read that is under way.
    """

    def __init__(self, items: Iterator[_Item], grace_seconds: float = READ_GRACE_SECONDS) -> None:
        self._grace_seconds = grace_seconds
        self._wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._made: queue.SimpleQueue[tuple[_Item] | BaseException] = queue.SimpleQueue()
        self._wanted.put(True)
        # A daemon, because a source may never give its next item.
        self._thread = threading.Thread(
            target=self._make, args=(items,), name="pvpp-prefetch", daemon=True
        )
        self._thread.start()

    def __next__(self) -> _Item:
        if isinstance(outcome := self._made.get(), tuple):
            self._wanted.put(True)
            return outcome[0]
        self._made.put(StopIteration())  # Not the error itself, whose traceback holds frames.
        try:
            raise outcome
        finally:
            del outcome

    def interrupt(self, error: BaseException) -> None:
        """From any thread, make the reader raise `error` instead of waiting for an item."""
        self._made.put(error)

    def close(self) -> None:
        self._wanted.put(False)
        self._thread.join(self._grace_seconds)

    def _make(self, items: Iterator[_Item]) -> None:
        try:
            while self._wanted.get():
                self._made.put((next(items),))
        except BaseException as error:
            self._made.put(error)
