"""Writes drawn frames as a picture, a folder of pictures, or a video."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import av.container
import cv2
import numpy as np
from av.video.reformatter import Colorspace
from numpy.typing import NDArray

from pvpp import PvppError
from pvpp.frame import FRAME_INTERVAL_NS
from pvpp_runtime.storage.files import names_in, replacing, write_whole

WriteFrame = Callable[[NDArray[np.uint8], int], None]
"""Takes BGR pixels and their capture time in nanoseconds."""

_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_VIDEOS = (".mp4", ".mov", ".mkv")
_TICK = Fraction(1, 90_000)
_BT601 = 6


def open_writer(path: Path, *, one_frame: bool) -> AbstractContextManager[WriteFrame]:
    """Choose by the suffix of `path`; a path without one is a folder of numbered JPEGs."""
    suffix = path.suffix.lower()
    if suffix in _VIDEOS:
        return _video(path)
    if (not suffix or path.is_dir()) and path != Path("-"):
        path.mkdir(parents=True, exist_ok=True)
        if names_in(path):
            raise PvppError(f"{path} isn't empty. Name a new folder for the pictures.")
        return _pictures(lambda number: path / f"{number:06}.jpg")
    if suffix in _PICTURES and one_frame:
        return _pictures(lambda _: path)
    raise PvppError(
        f"Can't write the overlay to {path}. Name a video ({', '.join(_VIDEOS)}), a folder "
        "with no suffix, or "
        f"for a single picture one of {', '.join(_PICTURES)}."
    )


@contextmanager
def _pictures(path_of: Callable[[int], Path]) -> Iterator[WriteFrame]:
    count = 0

    def write(pixels: NDArray[np.uint8], _: int) -> None:
        nonlocal count
        path = path_of(count)
        write_whole(path, cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
        count += 1

    yield write


@contextmanager
def _video(path: Path) -> Iterator[WriteFrame]:
    with replacing(path) as partial, av.open(f"file:{partial}", "w") as container:
        encoder = _Encoder(container)
        yield encoder.write
        encoder.finish()


class _Encoder:
    """H.264 that browsers play, at the first frame's size, on the frames' own clock."""

    def __init__(self, container: av.container.OutputContainer) -> None:
        self._container = container
        self._stream = container.add_stream("libx264", 30, {"preset": "superfast", "crf": "20"})
        self._codec = self._stream.codec_context
        self._codec.time_base, self._codec.colorspace = _TICK, _BT601
        self._last_capture_ns: int | None = None
        self._elapsed_ns = 0

    def write(self, pixels: NDArray[np.uint8], capture_time_ns: int) -> None:
        if self._last_capture_ns is None:
            # The codec's colour planes are half size, so both sides must be even.
            self._codec.height, self._codec.width = (side + side % 2 for side in pixels.shape[:2])
        else:
            gap_ns = capture_time_ns - self._last_capture_ns
            self._elapsed_ns += gap_ns if gap_ns >= 1_000_000 else FRAME_INTERVAL_NS
        self._last_capture_ns = capture_time_ns
        frame = av.VideoFrame.from_ndarray(self._fit(pixels), format="bgr24")
        frame = frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU601)
        frame.pts, frame.time_base = round(self._elapsed_ns / 1e9 / _TICK), _TICK
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._last_capture_ns is None:
            raise PvppError("There was no frame to write to the overlay.")
        self._container.mux(self._stream.encode(None))

    def _fit(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        size = self._codec.width, self._codec.height
        height, width = pixels.shape[:2]
        if (width, height) == size:
            return pixels
        scale = min(size[0] / width, size[1] / height)
        return np.asarray(cv2.warpAffine(pixels, np.eye(2, 3) * scale, size))
