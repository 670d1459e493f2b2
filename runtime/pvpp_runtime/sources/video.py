"""Reads a video file or a network stream through FFmpeg."""

import errno
import logging
import ssl
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.container
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from pvpp import Frame, SourceError
from pvpp.frame import MAX_FRAME_PIXELS, check_size
from pvpp_runtime.sources import http
from pvpp_runtime.sources.display import as_displayed
from pvpp_runtime.sources.pacing import paced

_log = logging.getLogger(__name__)

_LIMITS = {"max_pixels": str(MAX_FRAME_PIXELS)}
# Before 19, PyAV refuses a title that isn't UTF-8 unless told. Python 3.11 can't have 19.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_MAX_BAD_PACKETS_IN_A_ROW = 300
_PLAYLISTS = ("hls", "dash", "concat")
_TEXT_ART = ("tty", "bin", "xbin", "adf", "idf")
_DECODE_TIMES_ONLY = ("avi", "asf")  # FFmpeg guesses their frames' own, wrongly for B-frames.


def video_frames(location: Path | str, name: str, fps: float) -> Generator[Frame, None, None]:
    """Yield the frames of a file or a URL, upright, and timed from 0 by the video's own clock.

    `fps` is the rate of a bare stream of pictures, which has none.
    """
    with _open(location, name, {"framerate": str(fps)}) as container:
        if len(films := _films(container)) > 1:
            _log.warning("%s has %d video tracks. Only its main one is read.", name, len(films))
        frames = _frames(container, name)
        # A playlist's frames come a segment at a time, of which only the last would be the newest.
        is_live_playlist = container.format.name in _PLAYLISTS and not container.duration
        yield from paced(frames, catch_up=True) if is_live_playlist else frames


def has_an_end(url: str, name: str) -> bool:
    """Say whether `url` is a whole recording, rather than a live stream."""
    if not _is_http(url):
        return False
    with _open(url, name, {"analyzeduration": "1", "fpsprobesize": "0"}) as container:
        if container.format.name in _PLAYLISTS:
            return bool(container.duration)
        return (container.size or 0) > 0 or _main_stream(container).frames > 1


def is_video(path: Path) -> bool:
    """Say whether FFmpeg finds footage in a file. A playlist only repeats its neighbours."""
    try:
        with _open(path, str(path)) as container:
            kind, codec = container.format.name, _main_stream(container).codec_context
            is_still = kind == "image2" or kind.endswith("_pipe") or kind == "ico"
            return (
                bool(codec and _films(container))
                and not is_still
                and kind not in (*_PLAYLISTS, *_TEXT_ART)
            )
    except SourceError:
        return False


def count_video_frames(path: Path) -> int | None:
    """Return the number of frames that a file declares, if it does."""
    try:
        with _open(path, str(path)) as container:
            return _main_stream(container).frames or None
    except SourceError:
        return None


def _frames(container: av.container.InputContainer, name: str) -> Iterator[Frame]:
    stream = _main_stream(container)
    if not (codec := stream.codec_context):
        raise SourceError(f"{name} is in a codec that FFmpeg lacks. Convert it to H.264.")
    if codec.width:
        check_size(codec.width, codec.height)
    codec.options.update(_LIMITS)
    converter, clock, damaged = VideoReformatter(), _Clock(container, stream), 0
    for frame in _decoded(container, stream):
        damaged += frame is None or frame.is_corrupt
        if frame is not None:
            time_ns = round(clock.advance(frame) * 10**9)
            yield Frame.rgb(as_displayed(frame, stream, converter), capture_time_ns=time_ns)
    if damaged:
        _log.warning("%s has %d damaged frames.", name, damaged)
    _warn_if_cut_short(name, container, float(clock.seconds or 0))


class _Clock:
    """Times that start at 0 and always rise. Where a file has none, or they go back, a frame
    follows on from the one before."""

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self.seconds: Fraction | None = None
        self._by_decode_time = container.format.name in _DECODE_TIMES_ONLY
        self._unit = _fraction(stream.time_base or 1)
        self._interval = 1 / _fraction(stream.guessed_rate or 30)
        self._offset: Fraction | None = None

    def advance(self, frame: av.VideoFrame) -> Fraction:
        ticks = frame.dts if self._by_decode_time else frame.pts
        seconds = Fraction(0) if self.seconds is None else self.seconds + self._interval
        if ticks is not None:
            given = ticks * self._unit
            if self._offset is None or given + self._offset <= (self.seconds or 0):
                self._offset = seconds - given
            seconds = given + self._offset
        self.seconds, self._interval = seconds, (frame.duration or 0) * self._unit or self._interval
        return seconds


def _fraction(rational: Any) -> Fraction:
    return Fraction(rational.numerator, rational.denominator)


def _films(container: av.container.InputContainer) -> list[av.VideoStream]:
    """Return the video tracks that are no cover or thumbnail."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
    tracks = container.streams.video
    return [
        each
        for each in tracks
        if not each.disposition & stills and (each.frames != 1 or len(tracks) == 1)
    ]


def _main_stream(container: av.container.InputContainer) -> av.VideoStream:
    def merit(stream: av.VideoStream) -> tuple[bool, ...]:
        return stream in films, stream.index == best

    films, chosen = _films(container), container.streams.best("video")
    best = chosen.index if chosen else None
    return max(container.streams.video, key=merit)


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


@contextmanager
def _open(
    location: Path | str, name: str, options: dict[str, str] | None = None
) -> Iterator[av.container.InputContainer]:
    """Whatever goes wrong while it is open is a `SourceError` that holds no password."""
    options = _LIMITS | (options or {})
    try:
        with ExitStack() as stack:
            if isinstance(location, Path):
                # Without the prefix, a name with a colon is taken for a URL. With it, FFmpeg also
                # follows no playlist in the file onto the network.
                kind = "mjpeg" if _starts_as_jpeg(location) else None
                container = av.open(f"file:{location}", "r", kind, options=options, **_ANY_TAGS)
            elif _is_http(location):
                client = http.HttpClient(name)
                file = stack.enter_context(http.HttpFile(client, location))
                container = av.open(
                    file,
                    "r",
                    "hls" if file.starts_with(b"#EXTM3U") else None,  # FFmpeg goes by the name.
                    options=options | {"http_persistent": "0"},
                    io_open=lambda url, _, asked: http.HttpFile(
                        client, url, int(asked.get("offset", 0))
                    ),
                    **_ANY_TAGS,
                )
            else:
                options |= _network_options()
                container = av.open(
                    location, "r", options=options, timeout=http.TIMEOUT_SECONDS, **_ANY_TAGS
                )
            with container:
                if not container.streams.video:
                    raise SourceError(f"{name} holds no video.")
                yield container
    except av.ExitError:
        raise SourceError(f"{name} gave no data for {http.TIMEOUT_SECONDS:g} s.") from None
    except av.FFmpegError as error:
        # FFmpeg's full message repeats the URL, with its password.
        cause = f"{error.strerror}. {_likely_cause(location, error)}".strip()
        raise SourceError(f"{name} can't be read as a video: {cause}") from None


def _likely_cause(location: Path | str, error: av.FFmpegError) -> str:
    if isinstance(location, Path):
        if isinstance(error, av.InvalidDataError | av.EOFError):
            return "It is no video, or its recording or copying never finished."
    elif location.startswith(("rtsps:", "rtmps:")) and error.errno == errno.EIO:
        return http.TRUST_IT
    return ""


def _starts_as_jpeg(path: Path) -> bool:
    """FFmpeg would take Motion JPEG under a picture's name for one picture."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(3) == b"\xff\xd8\xff"
    return False


def _is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _network_options() -> dict[str, str]:
    """Left alone, FFmpeg takes any certificate, and waits for RTSP's UDP behind a firewall."""
    trusted = ssl.get_default_verify_paths().cafile
    options = {"tls_verify": "1", "rtsp_flags": "prefer_tcp", "http_proxy": "none"}
    return options | ({"ca_file": trusted} if trusted else {})
