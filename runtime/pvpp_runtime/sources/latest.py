"""Reads a source at its own pace, and hands over only its newest frame."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pvpp import Frame, SourceError
from pvpp.closing import Closing

FIRST_FRAME_SECONDS = 90.0 if sys.platform == "win32" else 15.0
"""Windows is slow to open some cameras."""
STALL_SECONDS = 3.0
"""A source that gives no frame for this long counts as unplugged."""


@dataclass(frozen=True)
class CapturedFrame:
    frame: Frame
    """Its time is when it arrived, by `perf_counter_ns`: `monotonic` is coarse on Windows."""
    dropped: int
    """The frames that it replaced."""


class LatestFrameReader(Closing, Iterator[CapturedFrame]):
    """A thread reads `frames`. If a read hangs, that thread is left behind."""

    def __init__(self, frames: Iterable[Frame], name: str) -> None:
        self._name = name
        self._changed = threading.Condition()
        self._waiting: CapturedFrame | None = None
        self._ending: BaseException | None = None
        self._due_at, self._began = time.monotonic() + FIRST_FRAME_SECONDS, False
        self._thread = threading.Thread(
            target=self._read, args=(frames,), name="pvpp-camera", daemon=True
        )
        self._thread.start()

    def __next__(self) -> CapturedFrame:
        """Raises what the source does, or `SourceError` if it stalls."""
        with self._changed:
            while not self._waiting:
                if self._ending:
                    raise self._ending
                if (left := self._due_at - time.monotonic()) <= 0:
                    fault = "has stopped giving frames" if self._began else "gives no first frame"
                    raise SourceError(f"{self._name} {fault}.")
                self._changed.wait(left)
            captured, self._waiting = self._waiting, None
            return captured

    def stop(self) -> None:
        """From any thread, end the iteration."""
        self._end(StopIteration())

    def close(self) -> None:
        """Stop, and give the source a moment to be released."""
        self.stop()
        self._thread.join(0.3)

    @property
    def is_reading(self) -> bool:
        return self._thread.is_alive()

    def _read(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                timed = replace(frame, capture_time_ns=time.perf_counter_ns())
                with self._changed:
                    if self._ending:
                        return
                    self._waiting = CapturedFrame(
                        timed, self._waiting.dropped + 1 if self._waiting else 0
                    )
                    self._due_at, self._began = time.monotonic() + STALL_SECONDS, True
                    self._changed.notify()
            self.stop()
        except Exception as error:
            self._end(error)

    def _end(self, reason: BaseException) -> None:
        with self._changed:
            self._ending = self._ending or reason
            self._changed.notify()
