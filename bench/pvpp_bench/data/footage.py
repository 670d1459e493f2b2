"""The footage that export, the benchmark and training read: files, recordings or a capture."""

import itertools
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import simplejpeg
import typer

from pvpp import Frame
from pvpp_bench.data.recording import Recording, find_recordings, find_splits, holds_recordings
from pvpp_runtime.bundle.manifest import DEMO
from pvpp_runtime.commands.terminal import announce, track
from pvpp_runtime.sources import CameraSettings, Source, Take, open_source
from pvpp_runtime.sources.guided import PROMPTS, prompted
from pvpp_runtime.sources.source import SAMPLE
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.text import printable


class Footage(Protocol):
    """Frames that come to an end."""

    @property
    def name(self) -> str:
        """For manifests and reports, which travel, and so hold no path."""

    @property
    def fingerprint(self) -> str:
        """Changes if the frames may have."""

    def takes(self) -> Iterator[Take]: ...


@dataclass(frozen=True)
class SourceFootage:
    """A source's files, or a guided capture from it."""

    source: Source
    guided: bool

    @property
    def name(self) -> str:
        name = self.source.short_name
        return f"guided capture from {name}" if self.guided else name

    @property
    def fingerprint(self) -> str:
        source = self.source
        files = [(path.name, path.stat().st_size, path.stat().st_mtime) for path in source.files]
        return repr((files or uuid.uuid4(), source.settings))

    def takes(self) -> Iterator[Take]:
        if self.guided:
            moments = prompted(self.source.frames(), announce)
            yield Take(self.name, (moment.frame for moment in moments))
        elif self.source.count_takes() > 1:
            yield from track(self.source.takes(), f"Reading {self.name}", self.source.count_takes())
        else:
            for take in self.source.takes():
                label = f"Reading {self.name}"
                yield Take(take.name, track(take.frames, label, self.source.count_frames()))


@dataclass(frozen=True)
class RecordedTake(Take):
    recording: Recording


@dataclass(frozen=True)
class RecordedFootage:
    name: str
    recordings: Sequence[Recording]

    @property
    def fingerprint(self) -> str:
        return repr([recording.fingerprint for recording in self.recordings])

    def takes(self) -> Iterator[Take]:
        for recording in track(self.recordings, f"Reading {self.name}"):
            yield RecordedTake(str(recording.folder), recording.frames(), recording)


def frames_of(take: Take, every: int) -> Iterator[Frame]:
    """Yield one frame in `every`. A recording's others aren't even read."""
    if isinstance(take, RecordedTake):
        return take.recording.frames(every)
    return itertools.islice(take.frames, 0, None, every)


def as_jpeg(frame: Frame) -> Frame:
    """Return `frame` as a webcam would send it."""
    image = decode(frame)
    pixels = np.ascontiguousarray(image.pixels)
    return Frame.encoded(simplejpeg.encode_jpeg(pixels, 85, image.order, "422"))


def open_footage(spec: str, settings: CameraSettings, *, for_training: bool = False) -> Footage:
    """Open recordings, which are stored upright already, or any other source."""
    if spec not in ("", SAMPLE) and holds_recordings(Path(spec)):
        folder = Path(spec)
        recordings = find_splits(folder)[0] if for_training else find_recordings(folder)
        return RecordedFootage(printable(folder.resolve().name), recordings)
    source = open_source(spec, settings)
    return SourceFootage(source, guided=source.is_realtime)


def choose_footage(
    specs: Sequence[str], weights: str, camera: str, settings: CameraSettings
) -> list[Footage]:
    """Open `specs`. With none, the demo `weights` get the sample, and others a guided capture."""
    specs = specs or ([SAMPLE] if weights == DEMO else [])
    return [open_footage(spec, settings) for spec in specs] or _offer_capture(camera, settings)


def _offer_capture(camera: str, settings: CameraSettings) -> list[Footage]:
    """Return a guided capture if a person is there and agrees to it, and otherwise nothing."""
    seconds = sum(prompt.seconds for prompt in PROMPTS)
    question = f"This needs footage. Capture {seconds:g} s now? It is kept only if export fails."
    if sys.stdin.isatty() and typer.confirm(question, default=True, err=True):
        return [SourceFootage(open_source(camera, settings), guided=True)]
    return []
