"""Reads a video file or a network stream through FFmpeg."""

import errno
import logging
import ssl
import threading
from collections.abc import Generator, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import av.container
import av.filter
import cv2
import numpy as np
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from pvpp import Frame, SourceError
from pvpp.frame import MAX_FRAME_PIXELS, check_size

_log = logging.getLogger(__name__)

_NETWORK_TIMEOUT_SECONDS = 10.0
_LIMITS = {"max_pixels": str(MAX_FRAME_PIXELS)}
# Before 19, PyAV refuses a title that isn't UTF-8 unless told. Python 3.11 can't have 19.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_MAX_BAD_PACKETS_IN_A_ROW = 300
_HDR = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)
_WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE432)


def video_frames(location: Path | str, name: str) -> Generator[Frame, None, None]:
    """Yield the frames of a file or a URL, upright, timed by the video's own clock."""
    try:
        with _open(location, name) as container:
            stream = _main_stream(container)
            if not (codec := stream.codec_context):
                raise SourceError(f"{name} is in a codec that FFmpeg lacks. Convert it to H.264.")
            if codec.width:
                check_size(codec.width, codec.height)
            codec.options.update(_LIMITS)
            converter = VideoReformatter()
            first_s, last_s, damaged = None, None, 0
            for frame in _decoded(container, stream):
                damaged += frame is None or frame.is_corrupt
                if frame is None:
                    continue
                last_s = None if frame.pts is None else frame.time
                first_s = last_s if first_s is None else first_s
                time_ns = None if last_s is None else round(last_s * 1e9)
                yield Frame.rgb(_as_displayed(frame, stream, converter), capture_time_ns=time_ns)
            if damaged:
                _log.warning("%s has %d damaged frames.", name, damaged)
            if first_s is not None and last_s is not None:
                _warn_if_cut_short(name, container, last_s - first_s)
    except av.ExitError:
        raise SourceError(f"{name} gave no data for {_NETWORK_TIMEOUT_SECONDS:g} s.") from None
    except av.FFmpegError as error:
        # FFmpeg's full message repeats the URL, with its password.
        cause = f"{error.strerror}. {_likely_cause(location, error)}".strip()
        raise SourceError(f"{name} can't be read as a video: {cause}") from None


def _likely_cause(location: Path | str, error: av.FFmpegError) -> str:
    if isinstance(location, Path):
        if isinstance(error, av.InvalidDataError | av.EOFError):
            return "It is no video, or its recording or copying never finished."
    elif location.startswith(("https:", "rtsps:", "rtmps:")) and error.errno == errno.EIO:
        return "If its certificate is its own, name that file in SSL_CERT_FILE."
    return ""


def _main_stream(container: av.container.InputContainer) -> av.VideoStream:
    """Return the first that is no cover picture."""
    return min(container.streams.video, key=lambda s: Disposition.attached_pic in s.disposition)


def _decoded(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame | None]:
    """Yield None for a packet that can't be decoded, and go on, as a player does."""
    failures, any_frame = 0, False
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            if (failures := failures + 1) > _MAX_BAD_PACKETS_IN_A_ROW:
                raise
            yield None
            continue
        if frames:
            failures, any_frame = 0, True
        yield from frames
    if not any_frame:
        raise av.InvalidDataError(errno.EINVAL, "none of its frames can be decoded")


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


def _as_displayed(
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


def _warn_if_cut_short(name: str, container: av.container.InputContainer, read_s: float) -> None:
    stream = _main_stream(container)
    slack_s = 2.5 / (stream.average_rate or 30)
    if stream.duration and stream.time_base:
        declared_s = float(stream.duration * stream.time_base)
    else:  # The whole file's, and sound can go on for longer.
        declared_s, slack_s = (
            (container.duration or 0) / 1e6,
            slack_s + len(container.streams.audio),
        )
    if read_s + slack_s < declared_s:
        _log.warning("%s ends after %.1f of its %.1f s. Is it cut short?", name, read_s, declared_s)


def count_frames(path: Path) -> int | None:
    """Return the number of frames that a file declares, if it does."""
    try:
        with _open(path, str(path)) as container:
            return _main_stream(container).frames or None
    except av.FFmpegError:
        return None


def _open(location: Path | str, name: str) -> av.container.InputContainer:
    # Without the prefix, a name with a colon is taken for a URL. With it, FFmpeg also follows no
    # playlist in the file onto the network.
    is_file = isinstance(location, Path)
    container: av.container.InputContainer = av.open(
        f"file:{location}" if is_file else str(location),
        "r",
        options=_LIMITS | ({} if is_file else _network_options()),
        timeout=None if is_file else _NETWORK_TIMEOUT_SECONDS,
        **_ANY_TAGS,
    )
    if not container.streams.video:
        container.close()
        raise SourceError(f"{name} holds no video.")
    return container


def _network_options() -> dict[str, str]:
    """Left alone, FFmpeg takes any certificate, and waits for RTSP's UDP behind a firewall."""
    trusted = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1", "rtsp_flags": "prefer_tcp"} | (
        {"ca_file": trusted} if trusted else {}
    )
