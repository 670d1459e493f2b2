"""Reads picture files: single ones, animations, and the numbered frames of one take."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import PIL.Image
from PIL import ImageSequence

from pvpp import Frame, InvalidFrameError
from pvpp_runtime.sources.video import is_video
from pvpp_runtime.steps.decode import PICTURE_FORMATS, check_effort, decoding_errors, pixels_of

PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"}
)
HEIF_SUFFIXES = frozenset({".heic", ".heif"})
"""FFmpeg would read one tile of these, so they go to the pictures' decoder, which refuses them."""

_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_NUMBER = re.compile(r"%(?:0([1-9]))?d")
_ENOUGH_FOR_TWO_JPEGS = 2**24


def is_picture(path: Path) -> bool:
    """Judge by the content. What can't be read goes by its name, and that reader says why."""
    start = b""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_ENOUGH_FOR_TWO_JPEGS if file.peek(2).startswith(b"\xff\xd8") else 12)
    kind, size = _header(path)
    if kind == "JPEG":
        # Motion JPEG is pictures of one size, end to end. A photo's gain map is a smaller one.
        packets = av.CodecContext.create("mjpeg", "r").parse(start + start[:4])
        return len(packets) < 2 or _header(io.BytesIO(bytes(packets[1])))[1] != size
    is_named_so = path.suffix.lower() in PICTURE_SUFFIXES | HEIF_SUFFIXES
    return (
        bool(kind) or start[4:12].startswith(_HEIF_BRANDS) or (is_named_so and not is_video(path))
    )


def count_pictures(path: Path) -> int | None:
    """Return the frames in a picture file, or None for any other file."""
    if not is_picture(path):
        return None
    with (
        suppress(InvalidFrameError),
        decoding_errors(),
        PIL.Image.open(path, formats=PICTURE_FORMATS) as picture,
    ):
        return _frames_in(picture)
    return 1


def picture_frames(path: Path, fps: float) -> Iterator[Frame]:
    """Yield the picture, or each frame of an animation or a TIFF's pages."""
    with decoding_errors():
        frame = Frame.open(path)
        assert isinstance(frame.content, bytes)
        with PIL.Image.open(io.BytesIO(frame.content), formats=PICTURE_FORMATS) as picture:
            if _frames_in(picture) == 1:
                yield frame
                return
            time_ms = 0.0
            for each in ImageSequence.Iterator(picture):
                check_effort(each)
                yield Frame.rgb(pixels_of(each.copy()), capture_time_ns=round(time_ms * 1e6))
                time_ms += each.info.get("duration") or 1000 / fps


def numbered_files(pattern: Path) -> dict[int, Path]:
    """Return the files that a name such as frame%04d.png stands for, by their rising numbers."""
    before, *rest = _NUMBER.split(pattern.name)
    if len(rest) != 2 or not pattern.parent.is_dir():
        return {}
    width, after = int(rest[0] or 0), rest[1]
    name = re.compile(f"{re.escape(before)}([0-9]{{1,12}}){re.escape(after)}")
    found = ((name.fullmatch(path.name), path) for path in pattern.parent.iterdir())
    return dict(
        sorted(
            (int(m[1]), path)
            for m, path in found
            if m and (not width or m[1] == f"{int(m[1]):0{width}}")
        )
    )


def _frames_in(picture: PIL.Image.Image) -> int:
    """The other pictures in an MPO are depth and gain maps."""
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def _header(file: Path | io.BytesIO) -> tuple[str | None, tuple[int, int] | None]:
    try:
        with decoding_errors(), PIL.Image.open(file, formats=PICTURE_FORMATS) as picture:
            return picture.format, picture.size
    except InvalidFrameError:
        return None, None
