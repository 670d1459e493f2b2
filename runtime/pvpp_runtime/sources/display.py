"""Shows a video's frame as a player would: in sRGB, upright, and with square pixels."""

import threading
from functools import lru_cache

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from pvpp.frame import check_size

_HDR = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)
_WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE432)


@lru_cache(maxsize=8)
def _srgb_filter(width: int, height: int, layout: str, _thread: int) -> av.filter.Graph:
    """Kept, because its first frame takes seconds.

    `reformat` can do the same, but in PyAV 17, Python 3.10's last, it only changes the tags.
    """
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add("buffer", f"video_size={width}x{height}:pix_fmt={layout}:time_base=1"),
        graph.add("scale", "out_transfer=iec61966-2-1:out_primaries=bt709"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph


def _in_srgb(frame: av.VideoFrame) -> av.VideoFrame:
    """Phones film in HDR or a wide gamut by default. Taken for sRGB, skin comes out grey."""
    if frame.color_trc not in _HDR and frame.color_primaries not in _WIDE_GAMUTS:
        return frame
    graph = _srgb_filter(frame.width, frame.height, frame.format.name, threading.get_ident())
    graph.vpush(frame)
    return graph.vpull()


def as_displayed(
    frame: av.VideoFrame, stream: av.VideoStream, converter: VideoReformatter
) -> NDArray[np.uint8]:
    """Return sRGB with square pixels, turned and flipped as the file tells a player to."""
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    check_size(width, frame.height)
    rgb = converter.reformat(_in_srgb(frame), width, format="rgb24")
    pixels = np.asarray(rgb.to_ndarray(), np.uint8)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # To ax + cy, bx + dy.
    if abs(b) > abs(a):
        pixels, a, d = np.asarray(cv2.transpose(pixels), np.uint8), c, b
    for axis in [1] * (a < 0) + [0] * (d < 0):
        pixels = np.asarray(cv2.flip(pixels, axis), np.uint8)
    return pixels
