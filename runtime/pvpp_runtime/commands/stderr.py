"""A standard error that never fails a write, and never holds the program up."""

import atexit
import io
import sys
import threading
from contextlib import suppress
from typing import Any

_MAX_WAITING_BYTES = 2**20
_WRITE_SECONDS = 0.1
_EXIT_SECONDS = 0.5


def protect_stderr() -> None:
    """Replace `sys.stderr`, whose reader may leave or stop reading, or whose disk may fill."""
    stream = sys.stderr
    if stream is sys.__stderr__ and isinstance(stream, io.TextIOWrapper):
        writer = _LossyWriter(getattr(stream.buffer, "raw", stream.buffer))
        sys.stderr = io.TextIOWrapper(writer, stream.encoding, stream.errors, write_through=True)
        atexit.register(writer.drain, _EXIT_SECONDS)


class _LossyWriter(io.RawIOBase):
    """A thread does the writing. What can't be written, or kept until it can, is lost."""

    name = "<stderr>"

    def __init__(self, target: Any) -> None:
        self._target, self._changed = target, threading.Condition()
        self._waiting = bytearray()
        threading.Thread(target=self._run, name="pvpp-stderr", daemon=True).start()

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._target.isatty())

    def fileno(self) -> int:
        return int(self._target.fileno())

    def write(self, data: Any) -> int:
        with self._changed:
            is_stalled = bool(self._waiting)
            if len(self._waiting) < _MAX_WAITING_BYTES:
                self._waiting += data
            self._changed.notify_all()
            if not is_stalled:  # Usually it is written at once, and so in order with all else.
                self.drain(_WRITE_SECONDS)
        return len(data)

    def drain(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                data = bytes(self._waiting)
            written = len(data)
            with suppress(OSError, ValueError):
                written = self._target.write(data) or written
            with self._changed:
                del self._waiting[:written]
                self._changed.notify_all()
