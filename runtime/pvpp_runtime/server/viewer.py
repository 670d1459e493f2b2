"""Answers the calls of pvpp.v1.ViewerService."""

import threading
from collections.abc import Iterator
from functools import lru_cache

import cv2
import simplejpeg

from pvpp import Frame, Result
from pvpp.options import ResultOptions
from pvpp.v1 import viewer_pb2
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.server.calls import Call, Methods, parse
from pvpp_runtime.server.reading import PromptRequests
from pvpp_runtime.server.session import CameraSession, require_camera
from pvpp_runtime.server.setup import SetupCalls, SurfaceFile, as_points
from pvpp_runtime.steps.decode import decode

_PICTURE_SIDE = 960
_MAX_SILENT_CALLS = 32


class ViewerService:
    """It does no work until it is called: a picture is encoded when a watcher takes it."""

    def __init__(
        self,
        estimator: LocalEstimator,
        camera: CameraSession | None,
        surface_file: SurfaceFile | None,
    ) -> None:
        self._camera, self._requests = camera, PromptRequests(_MAX_SILENT_CALLS)
        self._setup = SetupCalls(estimator, camera, surface_file, self._requests)
        self._encoding = threading.Lock()
        self._picture = lru_cache(maxsize=1)(_picture_field)

    def methods(self) -> Methods:
        return {"Watch": self._watch, **self._setup.methods()}

    def _watch(self, call: Call) -> Iterator[bytes]:
        request = parse(viewer_pb2.WatchRequest, self._requests.receive(call))
        camera, options = require_camera(self._camera), ResultOptions(parts=request.parts)
        with camera.subscription(options) as mailbox:
            call.context.add_callback(mailbox.end)
            for result in mailbox:
                # A SubscribeResponse is a WatchResponse less these fields. A parser merges them.
                fields = self._picture_of(camera, result), _outline_field(camera, result)
                yield b"".join([camera.broadcast.encode(result, options), *fields])

    def _picture_of(self, camera: CameraSession, result: Result) -> bytes:
        newest = camera.newest
        if not newest or newest[0].frame_number != result.frame_number:
            return b""
        with self._encoding:
            return self._picture(newest[1])


def _outline_field(camera: CameraSession, result: Result) -> bytes:
    if not (surface := camera.pipeline.surface_as_seen):
        return b""
    outline = as_points(surface.outline(result.width, result.height))
    return viewer_pb2.WatchResponse(outline=outline).SerializeToString()


def _picture_field(frame: Frame) -> bytes:
    image = decode(frame)
    scale = min(_PICTURE_SIDE / max(image.width, image.height), 1)
    size = [max(round(side * scale), 1) for side in (image.width, image.height)]
    jpeg = simplejpeg.encode_jpeg(cv2.resize(image.pixels, size), 80, image.order, "420")
    return viewer_pb2.WatchResponse(picture=jpeg).SerializeToString()
