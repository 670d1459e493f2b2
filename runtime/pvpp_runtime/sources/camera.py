"""Reads a camera, or a GStreamer pipeline, through OpenCV."""

import logging
import platform
import re
import time
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pvpp import Frame, SourceError

_log = logging.getLogger(__name__)

DEVICES = Path("/dev")

_V4L2_MANUAL = 1  # A mode of exposure.


@dataclass(frozen=True)
class CameraSettings:
    """What a camera is asked for. `mirror` and `rotate` (clockwise degrees) suit any source."""

    width: int = 1920
    height: int = 1080
    fps: float = 30
    focus: float | None = None
    exposure: float | None = None
    mirror: bool = False
    rotate: int = 0


def is_camera(spec: str) -> bool:
    """A longer number, such as 2024 or 007, is a folder's name."""
    is_index = bool(re.fullmatch("[1-9]?[0-9]", spec))
    return is_index or spec.startswith(("/dev/video", "/dev/v4l/", "csi://", "gst:"))


def device_identity(spec: str) -> str | None:
    """Return the name that Linux keeps for a USB camera, whatever its index becomes."""
    if Path(spec).is_relative_to(DEVICES / "v4l"):
        return spec
    device = (DEVICES / f"video{int(spec)}" if spec.isdecimal() else Path(spec)).resolve()
    links = (
        link for kind in ("by-id", "by-path") for link in sorted(DEVICES.glob(f"v4l/{kind}/*"))
    )
    return next((str(link) for link in links if link.resolve() == device), None)


def camera_frames(spec: str, name: str, settings: CameraSettings) -> Generator[Frame, None, None]:
    """Yield frames, timed by the monotonic clock, until a pipeline ends."""
    pipeline = gstreamer_pipeline(spec, settings)
    with ExitStack() as stack:
        capture = _open_pipeline(pipeline) if pipeline else _open_device(spec, settings)
        stack.callback(capture.release)
        if not capture.isOpened():
            raise SourceError(f"Can't open {name}. {_remedy(spec)}")
        if not pipeline:
            _fix_controls(capture, name, settings, stack)
        _log.info(
            "%s gives %s at %d×%d and %.4g FPS",
            name,
            _format_name(int(capture.get(cv2.CAP_PROP_FOURCC))),
            capture.get(cv2.CAP_PROP_FRAME_WIDTH),
            capture.get(cv2.CAP_PROP_FRAME_HEIGHT),
            capture.get(cv2.CAP_PROP_FPS),
        )
        try:
            while (read := capture.read())[0]:
                yield Frame.bgr(np.asarray(read[1]), capture_time_ns=time.perf_counter_ns())
        except cv2.error as error:
            raise SourceError(f"{name} gave a frame that can't be read.") from error
        if not spec.startswith("gst:"):
            raise SourceError(f"{name} stopped giving frames. Was it unplugged?")


def gstreamer_pipeline(spec: str, settings: CameraSettings) -> str | None:
    """Return the pipeline for a `csi://N` or `gst:PIPELINE` source, and None for any other."""
    if spec.startswith("csi://"):
        if not (sensor := spec.removeprefix("csi://")).isdecimal():
            raise SourceError(f"{spec} isn't a CSI camera. Give its number, as in csi://0.")
        source = (
            f"nvarguscamerasrc sensor-id={sensor} ! video/x-raw(memory:NVMM),"
            f"width={settings.width},height={settings.height},framerate={round(settings.fps)}/1"
            " ! nvvidconv ! video/x-raw,format=BGRx"
        )
    elif spec.startswith("gst:"):
        source = spec.removeprefix("gst:")
    else:
        return None
    if "appsink" in source:
        return source
    return f"{source} ! videoconvert ! video/x-raw,format=BGR ! appsink max-buffers=1"


def _format_name(code: int) -> str:
    letters = (code % 2**32).to_bytes(4, "little").decode("latin-1").strip()
    return letters if letters.isascii() and letters.isalnum() else "its own format"


def _open_pipeline(pipeline: str) -> cv2.VideoCapture:
    if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
        raise SourceError(
            "This source needs GStreamer, which pip's OpenCV lacks. Use the system's OpenCV: "
            "JetPack's, or Debian's python3-opencv."
        )
    return cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)


def _open_device(spec: str, settings: CameraSettings) -> cv2.VideoCapture:
    capture = (
        cv2.VideoCapture(int(spec)) if spec.isdecimal() else cv2.VideoCapture(spec, cv2.CAP_V4L2)
    )
    # The format goes first: uncompressed, USB cameras don't offer 1080p at 30 FPS.
    for setting, value in (
        (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        (cv2.CAP_PROP_FRAME_WIDTH, settings.width),
        (cv2.CAP_PROP_FRAME_HEIGHT, settings.height),
        (cv2.CAP_PROP_FPS, settings.fps),
    ):
        if capture.get(setting) != value:  # On Windows, each change restarts the camera.
            capture.set(setting, value)
    return capture


def _fix_controls(
    capture: cv2.VideoCapture, name: str, settings: CameraSettings, stack: ExitStack
) -> None:
    """A camera keeps its controls when it is closed, so `stack` puts their modes back.

    On Windows, OpenCV has 0 for manual and 1 for automatic, and can't read which one is set.
    """
    on_windows = platform.system() == "Windows"
    for what, value, control, mode, manual in (
        ("focus", settings.focus, cv2.CAP_PROP_FOCUS, cv2.CAP_PROP_AUTOFOCUS, 0),
        (
            "exposure",
            settings.exposure,
            cv2.CAP_PROP_EXPOSURE,
            cv2.CAP_PROP_AUTO_EXPOSURE,
            0 if on_windows else _V4L2_MANUAL,
        ),
    ):
        if value is not None:
            stack.callback(capture.set, mode, 1 if on_windows else capture.get(mode))
            capture.set(mode, manual)
            if not capture.set(control, value):
                _log.warning("%s refuses a fixed %s, and keeps its own.", name, what)


def _remedy(spec: str) -> str:
    if spec.startswith("gst:"):
        return "Try the pipeline in gst-launch-1.0. Leave out its appsink, or give that no name."
    if platform.system() == "Darwin":
        return "Allow your terminal the camera under Privacy & Security, and run it again."
    return (
        "Check that it is plugged in, that no other program is using it, and that you may read it "
        "(on Linux, join the `video` group)."
    )
