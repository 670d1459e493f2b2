"""Finds the TensorRT that is installed, and hears what it has to say."""

import logging
import re
from collections import deque
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from pvpp import BackendError

_log = logging.getLogger(__name__)

STANDARD, FOR_RTX = "tensorrt", "tensorrt_rtx"
_OLDEST = (10, 3)
_NO_MEMORY = re.compile(r"(?i)out ?of ?memory|insufficient memory|memory is insufficient|bad_alloc")


class Library:
    """A TensorRT module, `trt`, with the one logger that TensorRT wants for a whole process."""

    def __init__(self, name: str, trt: Any) -> None:
        self.trt = trt
        self.for_rtx = name == FOR_RTX
        self.version = f"{name} {trt.__version__}"
        errors: deque[str] = deque(maxlen=8)
        self._errors = errors

        class Logger(trt.ILogger):  # type: ignore[misc]
            def __init__(self) -> None:
                trt.ILogger.__init__(self)

            def log(self, severity: Any, message: str) -> None:
                _log.debug("TensorRT: %s", message)
                # A tactic that is skipped for want of memory is only a warning, but the cause.
                if int(severity) <= int(trt.ILogger.Severity.ERROR) or lacks_memory(message):
                    errors.append(message)

        self.logger = Logger()

    def take_errors(self) -> str:
        """Return the errors logged since the last call: a failed call itself returns only None."""
        said = " ".join(self._errors.popleft() for _ in range(len(self._errors)))
        return said or "TensorRT gave no reason."


def lacks_memory(said: str) -> bool:
    """Say whether TensorRT's words are of a lack of memory."""
    return bool(_NO_MEMORY.search(said))


def find_library(*names: str) -> Library:
    """Load the first of `names` that is installed. Raises `BackendError` if none is usable."""
    for name in names:
        if find_spec(name):
            try:
                return _load(name, import_module(name))
            except (ImportError, OSError) as error:
                raise BackendError(f"{name} is installed, but can't be loaded: {error}.") from error
    raise BackendError(f"Python can't find {' or '.join(names)}.")


@cache
def _load(name: str, trt: Any) -> Library:
    if name == STANDARD and tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST:
        raise BackendError(
            f"TensorRT {trt.__version__} is too old: pvpp needs 10.3 (JetPack 6.1) or newer."
        )
    return Library(name, trt)
