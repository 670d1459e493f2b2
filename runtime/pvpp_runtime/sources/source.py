"""Works out what a SOURCE argument names, and reads it take by take."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pvpp import Frame, InvalidFrameError, SourceError
from pvpp.frame import Image
from pvpp_runtime.sources import camera
from pvpp_runtime.sources.camera import CameraSettings, is_camera
from pvpp_runtime.sources.pacing import paced
from pvpp_runtime.sources.video import count_frames, video_frames
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.text import printable

PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".h264", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"}
)
SAMPLE = "sample"

_SAMPLE_CLIP = Path(__file__).with_name("sample.mp4")
_CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_STREAMED = frozenset({".asf", ".flv", ".h264", ".m2ts", ".mjpeg", ".mts", ".ogv", ".ts"})
_WHOLE_FILES = tuple(VIDEO_SUFFIXES - _STREAMED)
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_HEIF_SUFFIXES = frozenset({".heic", ".heif"})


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

    @property
    def is_realtime(self) -> bool:
        """Whether it makes frames at its own pace. The URL of a video file doesn't."""
        return self.is_live and not self._is_http_of(_WHOLE_FILES)

    @property
    def device(self) -> str | None:
        """What tells this camera from the machine's others, where that is known."""
        return self._spec if self._spec.startswith((f"{camera.DEVICES}/v4l/", "csi://")) else None

    def count_frames(self) -> int | None:
        counts = [1 if is_picture(path) else count_frames(path) for path in self.files]
        return sum(filter(None, counts)) if counts and all(counts) else None

    def takes(self) -> Iterator[Take]:
        """Yield a take for each file, or the one take of a live source. Reading can raise
        `SourceError`, which names the file."""
        if self.is_live:
            live = (
                camera.camera_frames(self._spec, self.name, self.settings)
                if self.device or is_camera(self._spec)
                else video_frames(self._spec, self.name)
            )
            frames: Iterator[Frame] = self._oriented(self.name, live)
            # HLS comes a segment at a time, of which only the last frame would be the newest.
            yield Take(self.name, paced(frames) if self._is_http_of((".m3u8",)) else frames)
        for path in self.files:
            name = SAMPLE if path == _SAMPLE_CLIP else str(path)
            frames = _picture(path) if is_picture(path) else video_frames(path, name)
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

    def _is_http_of(self, suffixes: tuple[str, ...]) -> bool:
        path = re.split("[?#]", self._spec)[0].lower()
        return path.startswith("http") and path.endswith(suffixes)

    def _oriented(self, name: str, frames: Iterable[Frame]) -> Generator[Frame, None, None]:
        try:
            for frame in frames:
                yield Frame(_reoriented(decode(frame), self.settings), frame.capture_time_ns)
        except InvalidFrameError as error:
            raise SourceError(f"{name}: {error}") from error


def open_source(spec: str | Path, settings: CameraSettings | None = None) -> Source:
    """Return the source that `spec` names: a picture, a video, a folder of either, a camera's
    index or device path, `csi://N`, `gst:PIPELINE`, a stream's URL, or "sample".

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
    if not text or not (path.is_file() or path.is_dir()):
        shown = re.sub(r":.*[@=].*", ":…", text)  # A mistyped URL can hold a password.
        raise SourceError(
            f"There is no file or folder {shown!r}. A source is a picture, a video, a folder of "
            "them, a camera's index, a stream's URL, or the word sample."
        )
    listed = _visible_files(path) if path.is_dir() else [path]
    if heif := next((file for file in listed if file.suffix.lower() in _HEIF_SUFFIXES), None):
        raise SourceError(f"{heif} is a HEIF picture, which pvpp can't read. Save it as a JPEG.")
    known = PICTURE_SUFFIXES | VIDEO_SUFFIXES
    files = tuple(file for file in listed if file == path or file.suffix.lower() in known)
    if not files:
        raise SourceError(f"{text} holds no picture or video. Folders inside it aren't searched.")
    return Source(printable(text), files, settings, text)


def is_picture(path: Path) -> bool:
    if (suffix := path.suffix.lower()) in PICTURE_SUFFIXES | VIDEO_SUFFIXES:
        return suffix in PICTURE_SUFFIXES
    # FFmpeg would read a picture too, but without its EXIF rotation.
    with path.open("rb") as file:
        start = file.read(12)
    return start[4:12].startswith(_HEIF_BRANDS) or start.startswith(
        (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*")
    )


def _reoriented(image: Image, settings: CameraSettings) -> Image:
    pixels = cv2.flip(image.pixels, 1) if settings.mirror else image.pixels
    if (turn := _CLOCKWISE.get(settings.rotate % 360)) is not None:
        pixels = cv2.rotate(pixels, turn)
    return Image(np.asarray(pixels, np.uint8), image.order)


def _picture(path: Path) -> Iterator[Frame]:
    yield Frame.open(path)


def _visible_files(folder: Path) -> list[Path]:
    """List a folder as a file manager does: frame2 before frame10, and nothing hidden."""

    def natural(path: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return sorted(files, key=natural)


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
