"""Answers the calls of pvpp.v1.ViewerService."""

import logging
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from pvpp import Frame, Result, SourceError, SurfaceError
from pvpp._transport.requests import decode_frame
from pvpp.frame import Image
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2, viewer_pb2
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.server.admission import CapacityLimit
from pvpp_runtime.server.calls import Call, Methods, parse
from pvpp_runtime.server.reading import PromptRequests
from pvpp_runtime.server.session import CameraSession, require_camera
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.calibration import as_calibrated, camera_record
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.board import find_board, no_board
from pvpp_runtime.surface.calibrate import from_board, from_corners
from pvpp_runtime.surface.file import MAX_SIDE_MM, MIN_SIDE_MM, SURFACE_FILE, CameraRecord

_log = logging.getLogger(__name__)

_PICTURE_SIDE = 960
_MAX_SILENT_CALLS = 32
_BROWSER = Source.named("a browser's camera")


class ViewerService:
    """It does no work until it is called: a picture is encoded when a watcher takes it."""

    def __init__(
        self, estimator: LocalEstimator, camera: CameraSession | None, surface_file: Path | None
    ) -> None:
        self._estimator, self._camera, self._surface_file = estimator, camera, surface_file
        self._calibrations = CapacityLimit(1, "A calibration is under way.")
        self._requests = PromptRequests(_MAX_SILENT_CALLS)
        self._encoding = threading.Lock()
        self._picture = lru_cache(maxsize=1)(_picture_field)

    def methods(self) -> Methods:
        return {"Watch": self._watch, "Calibrate": self._calibrate, "UseSurface": self._use_surface}

    def _watch(self, call: Call) -> Iterator[bytes]:
        request = parse(viewer_pb2.WatchRequest, self._requests.receive(call))
        camera, options = require_camera(self._camera), ResultOptions(parts=request.parts)
        with camera.subscription(options) as mailbox:
            call.context.add_callback(mailbox.end)
            for result in mailbox:
                # A SubscribeResponse is a WatchResponse less its picture. A parser merges them.
                yield camera.broadcast.encode(result, options) + self._picture_of(camera, result)

    def _picture_of(self, camera: CameraSession, result: Result) -> bytes:
        newest = camera.newest
        if not newest or newest[0] != result.frame_number:
            return b""
        with self._encoding:
            return self._picture(newest[1])

    def _calibrate(self, call: Call) -> bytes:
        with self._calibrations.take(call):
            request = parse(viewer_pb2.CalibrateRequest, call.receive())
            if request.HasField("frame"):
                source, image = _BROWSER, decode(decode_frame(request.frame))
            else:
                camera = require_camera(self._camera)
                source, image = camera.source, _newest_image(camera)
            surface = _fit(request, image, camera_record(source, image.width, image.height))
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        corners = surface.plane(image.width, image.height).to_pixels(
            square * np.array([surface.width_mm, surface.height_mm])
        )
        return viewer_pb2.CalibrateResponse(
            surface_file=surface.text(),
            error_mm=surface.error_mm,
            corners=[pressure_pb2.Point(x=x, y=y) for x, y in corners.tolist()],
        ).SerializeToString()

    def _use_surface(self, call: Call) -> bytes:
        with self._calibrations.take(call):
            text = parse(viewer_pb2.UseSurfaceRequest, call.receive()).surface_file
            surface = SURFACE_FILE.parse(text.encode(), "The text in the request")
            if self._camera:  # One that doesn't fit the camera would stop its results.
                image = _newest_image(self._camera)
                surface.plane(image.width, image.height)
                as_calibrated(self._camera.source, surface)
            if self._surface_file:
                try:
                    surface.replace_file(self._surface_file)
                except OSError as error:
                    raise SurfaceError(
                        f"The server's surface file can't be replaced: {error.strerror}. "
                        "Download the new one instead."
                    ) from error
            (self._camera or self._estimator).surface = surface
        _log.info("The viewer set a surface of %g×%g mm.", surface.width_mm, surface.height_mm)
        return viewer_pb2.UseSurfaceResponse(saved=bool(self._surface_file)).SerializeToString()


def _newest_image(camera: CameraSession) -> Image:
    if not (newest := camera.newest):
        raise SourceError("The server's camera gives no picture.")
    return decode(newest[1])


def _picture_field(frame: Frame) -> bytes:
    image = decode(frame)
    scale = min(_PICTURE_SIDE / max(image.width, image.height), 1)
    size = [max(round(side * scale), 1) for side in (image.width, image.height)]
    jpeg = simplejpeg.encode_jpeg(cv2.resize(image.pixels, size), 80, image.order, "420")
    return viewer_pb2.WatchResponse(picture=jpeg).SerializeToString()


def _fit(request: viewer_pb2.CalibrateRequest, image: Image, camera: CameraRecord) -> Surface:
    size_mm = request.width_mm, request.height_mm
    if not all(MIN_SIDE_MM <= side <= MAX_SIDE_MM for side in size_mm):
        raise SurfaceError(f"Each side must be {MIN_SIDE_MM} to {MAX_SIDE_MM} mm.")
    if request.corners:
        corners = np.array([(point.x, point.y) for point in request.corners[:5]])
        if len(corners) != 4 or not (np.abs(corners) < 1e6).all():
            raise SurfaceError("Give four corners, in the frame's pixels.")
        return from_corners(corners, camera, size_mm)
    if not 1 <= request.square_mm <= 500:
        raise SurfaceError("A square must be 1 to 500 mm.")
    if view := find_board(image):
        return from_board([view], camera, request.square_mm, size_mm)
    raise no_board(image, "The picture")
