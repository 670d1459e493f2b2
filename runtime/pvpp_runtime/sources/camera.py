"""Reads a camera, or a GStreamer pipeline, through OpenCV."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pvpp import Frame, SourceError

_log = logging.getLogger(__name__)

DEVICES = Path("/dev")

_V4L2_MANUAL_EXPOSURE = 1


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
    return spec.isdecimal() or spec.startswith(("/dev/video", "/dev/v4l/", "csi://", "gst:"))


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
    capture = _open_pipeline(pipeline) if pipeline else _open_device(spec, settings)
    try:
        if not capture.isOpened():
            raise SourceError(
                f"Can't open {name}. Check that it is plugged in, that no other program is using "
                "it, and that you may read it (on Linux, join the `video` group)."
            )
        _log.info(
            "%s gives %s at %d×%d and %.4g FPS",
            name,
            _format_name(int(capture.get(cv2.CAP_PROP_FOURCC))),
            capture.get(cv2.CAP_PROP_FRAME_WIDTH),
            capture.get(cv2.CAP_PROP_FRAME_HEIGHT),
            capture.get(cv2.CAP_PROP_FPS),
        )
        while (read := capture.read())[0]:
            yield Frame.bgr(np.asarray(read[1]), capture_time_ns=time.monotonic_ns())
        if not spec.startswith("gst:"):
            raise SourceError(f"{name} stopped giving frames. Was it unplugged?")
    except cv2.error as error:
        raise SourceError(f"{name} gave a frame that can't be read.") from error
    finally:
        capture.release()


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
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
    capture.set(cv2.CAP_PROP_FPS, settings.fps)
    if settings.focus is not None:
        capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        capture.set(cv2.CAP_PROP_FOCUS, settings.focus)
    if settings.exposure is not None:
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_MANUAL_EXPOSURE)
        capture.set(cv2.CAP_PROP_EXPOSURE, settings.exposure)
    return capture
