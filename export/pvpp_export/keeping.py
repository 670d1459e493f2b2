"""Keeps a guided capture if export fails, so that nobody records twice."""

import itertools
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pvpp import Frame
from pvpp_bench.data.footage import Footage, SourceFootage, as_jpeg
from pvpp_export.errors import GateError
from pvpp_runtime.sources import Take
from pvpp_runtime.storage.files import replacing

_log = logging.getLogger(__name__)


@contextmanager
def kept_if_refused(footage: Sequence[Footage], bundle: Path) -> Iterator[list[Footage]]:
    """Yield `footage`. If the gate refuses a graph, what was captured is left beside `bundle`."""
    with tempfile.TemporaryFile() as copy:
        try:
            yield [
                _Copied(part, copy) if isinstance(part, SourceFootage) and part.guided else part
                for part in footage
            ]
        except GateError:
            if copy.tell():
                names = (f"{bundle.resolve()}-capture-{n}.mjpg" for n in itertools.count(1))
                path = next(path for path in map(Path, names) if not path.exists())
                copy.seek(0)
                with replacing(path) as partial, partial.open("wb") as file:
                    shutil.copyfileobj(copy, file)
                _log.warning("The capture is kept, upright, for --calib: %s", path)
            raise


@dataclass(frozen=True)
class _Copied:
    """Footage whose frames also go into a file, as Motion JPEG."""

    footage: Footage
    file: IO[bytes]

    @property
    def name(self) -> str:
        return self.footage.name

    @property
    def fingerprint(self) -> str:
        return self.footage.fingerprint

    def takes(self) -> Iterator[Take]:
        return (Take(take.name, map(self._copy, take.frames)) for take in self.footage.takes())

    def _copy(self, frame: Frame) -> Frame:
        jpeg = as_jpeg(frame).content
        assert isinstance(jpeg, bytes)
        self.file.write(jpeg)
        return frame
