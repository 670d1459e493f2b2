"""Works out what a SOURCE argument names, and reads it take by take."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from pvpp import Frame, InvalidFrameError, SourceError
from pvpp.frame import Image
from pvpp_runtime.sources import camera
from pvpp_runtime.sources.camera import CameraSettings, is_camera
from pvpp_runtime.sources.pacing import paced
from pvpp_runtime.sources.pictures import (
    HEIF_SUFFIXES,
    PICTURE_SUFFIXES,
    count_pictures,
    is_picture,
    numbered_files,
    picture_frames,
)
from pvpp_runtime.sources.video import count_video_frames, has_an_end, is_video, video_frames
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.storage.files import names_in
from pvpp_runtime.text import printable

VIDEO_SUFFIXES = frozenset(
    {
        ".3gp",
        ".asf",
        ".avi",
        ".flv",
        ".h264",
        ".m2ts",
        ".m4v",
        ".mjpeg",
        ".mjpg",
        ".mkv",
        ".mov",
        ".mp4",
    }
    | {".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"}
)
"""Files with these must be videos. Any other is one if FFmpeg finds footage in it."""
SAMPLE = "sample"

_log = logging.getLogger(__name__)

_SAMPLE_CLIP = Path(__file__).with_name("sample.mp4")
_CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Take:
    """Frames that follow on from each other, so that hands can be tracked through them."""

    name: str
    frames: Iterable[Frame]


@dataclass(frozen=True)
class Source:
    name: str
    """Safe to show and to store: it holds no password."""
    files: tuple[Path, ...]
    """Empty for a camera or a stream."""
    settings: CameraSettings
    _spec: str
    _numbers: tuple[int, ...] = ()
    """Of the files, if they are the frames of one take."""

    @classmethod
    def named(cls, name: str) -> Source:
        """Describe a camera that can't be read from here, and has no settings."""
        return cls(name, (), CameraSettings(), "")

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @property
    def short_name(self) -> str:
        """For files that travel, and so hold no path."""
        return self.name if self.is_live else printable(Path(self._spec).resolve().name)

    @property
    def is_live(self) -> bool:
        return not self.files

    @cached_property
    def is_realtime(self) -> bool:
        """Whether it makes frames at its own pace. To tell, a URL is opened once."""
        return self.is_live and not has_an_end(self._spec, self.name)

    @property
    def device(self) -> str | None:
        """What tells this camera from the machine's others, where that is known."""
        return self._spec if self._spec.startswith((f"{camera.DEVICES}/v4l/", "csi://")) else None

    @property
    def digest(self) -> str:
        """A few letters that change with the source, or with a setting that changes its view."""
        view = (
            self._spec,
            self.settings.width / self.settings.height,
            self.settings.mirror,
            self.settings.rotate % 360,
            self.settings.focus,
        )
        return hashlib.sha256(ascii(view).encode()).hexdigest()[:6]

    def count_takes(self) -> int:
        return 1 if self._numbers or self.is_live else len(self.files)

    def count_frames(self) -> int | None:
        if self._numbers:
            return len(self.files)
        counts = [count_pictures(path) or count_video_frames(path) for path in self.files]
        return sum(filter(None, counts)) if counts and all(counts) else None

    def takes(self) -> Iterator[Take]:
        """Yield a take for each file, or the one take of a live source or of numbered frames.

        Reading can raise `SourceError`, which names the file.
        """
        fps = self.settings.fps
        if self.is_live:
            live = (
                camera.camera_frames(self._spec, self.name, self.settings)
                if self.device or is_camera(self._spec)
                else video_frames(self._spec, self.name, fps)
            )
            yield Take(self.name, self._oriented(self.name, live))
        elif self._numbers:
            yield Take(self.name, self._numbered_frames())
        else:
            for path in self.files:
                name = SAMPLE if path == _SAMPLE_CLIP else str(path)
                frames = (
                    picture_frames(path, fps) if is_picture(path) else video_frames(path, name, fps)
                )
                yield Take(name, self._oriented(name, frames))

    def frames(self) -> Iterator[Frame]:
        """Yield the frames of all the takes, one after another."""
        for take in self.takes():
            yield from take.frames

    def as_camera(self) -> Iterator[Frame]:
        """Yield frames for good, at their own pace: what has an end plays in a loop."""
        yield from self.frames() if self.is_realtime else paced(self._looped())

    def _looped(self) -> Iterator[Frame]:
        while (first := next(frames := self.frames(), None)) is not None:
            yield first
            yield from frames

    def _numbered_frames(self) -> Iterator[Frame]:
        """A number that is missing counts as a frame that was dropped."""
        for number, path in zip(self._numbers, self.files, strict=True):
            time_ns = round((number - self._numbers[0]) * 1e9 / self.settings.fps)
            yield from self._oriented(
                str(path), (Frame.open(each, capture_time_ns=time_ns) for each in [path])
            )

    def _oriented(self, name: str, frames: Iterable[Frame]) -> Generator[Frame, None, None]:
        try:
            for frame in frames:
                yield Frame(_reoriented(decode(frame), self.settings), frame.capture_time_ns)
        except InvalidFrameError as error:
            raise SourceError(f"{name}: {error}") from error


def open_source(spec: str | Path, settings: CameraSettings | None = None) -> Source:
    """Return the source that `spec` names: a picture, a video, a folder of either, numbered
    frames such as take/%04d.png, a camera's index or device path, `csi://N`, `gst:PIPELINE`, a
    stream's URL, or "sample".

    Raises:
        SourceError: there is no such file, or a folder holds nothing to read.
    """
    text, path, settings = str(spec), Path(spec), settings or CameraSettings()
    if spec == SAMPLE:
        return Source(SAMPLE, (_SAMPLE_CLIP,), settings, SAMPLE)
    if isinstance(spec, str) and text.isdecimal() and is_camera(text) and path.exists():
        raise SourceError(
            f"{text} is a camera's index, and a name in this folder too. Write ./{text} for that, "
            "or run in another folder for the camera."
        )
    if isinstance(spec, str) and (is_camera(text) or "://" in text):
        identity = camera.device_identity(text) if is_camera(text) and ":" not in text else None
        return Source(printable(_public_name(text)), (), settings, identity or text)
    if not path.exists() and (numbered := numbered_files(path)):
        return Source(printable(text), tuple(numbered.values()), settings, text, tuple(numbered))
    if not text or not (path.is_file() or path.is_dir()):
        shown = re.sub(r":.*[@=].*", ":…", text)  # A mistyped URL can hold a password.
        raise SourceError(
            f"There is no file or folder {shown!r}. A source is a picture, a video, a folder of "
            "them, a camera's index, a stream's URL, or the word sample."
        )
    files = _footage_in(path) if path.is_dir() else (path,)
    if heif := next((file for file in files if file.suffix.lower() in HEIF_SUFFIXES), None):
        raise SourceError(f"{heif} is a HEIF picture, which pvpp can't read. Save it as a JPEG.")
    return Source(printable(text), files, settings, text)


def _footage_in(folder: Path) -> tuple[Path, ...]:
    """List a folder in natural order, with frame2 before frame10, and say what is left out."""

    def natural(name: str) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], name

    def is_footage(path: Path) -> bool:
        if not path.is_file():
            return False
        # A camera's raw file is a TIFF too, whose first picture is a thumbnail.
        known = path.suffix.lower() in PICTURE_SUFFIXES | HEIF_SUFFIXES | VIDEO_SUFFIXES
        return known or (is_picture(path) and not path.suffix) or is_video(path)

    paths = [
        folder / name for name in sorted(names_in(folder), key=natural) if not name.startswith(".")
    ]
    if not (files := tuple(filter(is_footage, paths))):
        raise SourceError(f"{folder} holds no picture or video. Folders inside it aren't searched.")
    if others := sorted(path.name for path in {*paths} - {*files}):
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        _log.warning(
            "Not read in %s, as no picture or video: %s%s.", folder, ", ".join(others[:3]), more
        )
    return files


def _reoriented(image: Image, settings: CameraSettings) -> Image:
    pixels = cv2.flip(image.pixels, 1) if settings.mirror else image.pixels
    if (turn := _CLOCKWISE.get(settings.rotate % 360)) is not None:
        pixels = cv2.rotate(pixels, turn)
    return Image(np.asarray(pixels, np.uint8), image.order)


def _public_name(spec: str) -> str:
    """Leave out all that could be a secret: a URL's user, path and query, a pipeline's options."""
    if pipeline := re.match(r"gst:\s*[\w-]*", spec):
        return pipeline[0]
    if is_camera(spec):
        return f"camera {spec}"
    scheme, _, rest = spec.partition("://")
    host = re.split("[/?#]", rest)[0]
    # With an @ further on, what looks like the host may be the start of a password.
    return f"{scheme}://{'…' if '@' in rest[len(host) :] else host.rpartition('@')[2]}"
