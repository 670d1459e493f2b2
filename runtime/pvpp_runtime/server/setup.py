"""The viewer's calls that set a desk up: advice, calibration, the tap test, and the surface."""

import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pvpp import Frame, Result, SourceError, SurfaceError
from pvpp._transport.requests import decode_frame
from pvpp.frame import Image
from pvpp.options import ResultOptions
from pvpp.results import Points
from pvpp.v1 import pressure_pb2, viewer_pb2
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.server.admission import CapacityLimit
from pvpp_runtime.server.calls import Call, Methods, parse
from pvpp_runtime.server.reading import PromptRequests
from pvpp_runtime.server.session import CameraSession, require_camera
from pvpp_runtime.setup.placement import advise
from pvpp_runtime.setup.report import TapReport
from pvpp_runtime.setup.tap_test import TapTest
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.calibration import as_calibrated, camera_record
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.board import find_board, no_board
from pvpp_runtime.surface.calibrate import from_board, from_corners
from pvpp_runtime.surface.file import MAX_SIDE_MM, MIN_SIDE_MM, SURFACE_FILE, CameraRecord
from pvpp_runtime.surface.targets import find_targets
from pvpp_runtime.text import printable

_log = logging.getLogger(__name__)

_BROWSER = Source.named("a browser's camera")
_WORKING = viewer_pb2.TapTestResponse(
    prompt="Done. Working it out…", progress=1
).SerializeToString()
_HEARTBEAT_SECONDS = 2
_OVERRULED = " Leave --sensitivity out at the next start, or it takes this one's place."


@dataclass(frozen=True)
class SurfaceFile:
    """Where the viewer saves a surface."""

    path: Path
    was_named: bool = True
    """If the user didn't name it, a surface that can't be saved is still used."""


class SetupCalls:
    def __init__(
        self,
        estimator: LocalEstimator,
        camera: CameraSession | None,
        surface_file: SurfaceFile | None,
        requests: PromptRequests,
    ) -> None:
        self._estimator, self._camera, self._surface_file = estimator, camera, surface_file
        self._owner, self._requests = camera or estimator, requests
        self._advisers = CapacityLimit(2, "Other pages are asking for advice.")
        self._calibrations = CapacityLimit(1, "A calibration is under way.")
        self._tap_tests = CapacityLimit(1, "A tap test is under way.")

    def methods(self) -> Methods:
        return {
            "Advise": self._advise,
            "GetSurface": self._get_surface,
            "Calibrate": self._calibrate,
            "UseSurface": self._use_surface,
            "TapTest": self._tap_test,
        }

    def _advise(self, call: Call) -> bytes:
        with self._advisers.take(call):
            request = parse(viewer_pb2.AdviseRequest, call.receive())
            if request.HasField("frame"):
                image, surface = decode(decode_frame(request.frame)), None
                result = self._estimator.estimate(Frame(image), maps=False, surface=False)
            else:
                camera = require_camera(self._camera)
                result, image = _newest(camera)
                is_lost = "camera_moved" in result.alerts
                surface = None if is_lost else camera.pipeline.surface_as_seen
            advice = advise(image, result, surface)
        return viewer_pb2.AdviseResponse(advice=map(vars, advice)).SerializeToString()

    def _get_surface(self, call: Call) -> bytes:
        parse(viewer_pb2.GetSurfaceRequest, self._requests.receive(call))
        if not (surface := self._owner.surface):
            return b""
        size = surface.camera.width, surface.camera.height
        return viewer_pb2.GetSurfaceResponse(
            outline=as_points(surface.outline(*size) / size),
            sensitivity=self._estimator.models.sensitivity_on(surface),
        ).SerializeToString()

    def _calibrate(self, call: Call) -> bytes:
        with self._calibrations.take(call):
            request = parse(viewer_pb2.CalibrateRequest, call.receive())
            if request.HasField("frame"):
                source, image = _BROWSER, decode(decode_frame(request.frame))
            else:
                camera = require_camera(self._camera)
                source, (_, image) = camera.source, _newest(camera)
            surface = _fit(request, image, camera_record(source, image.width, image.height))
        return viewer_pb2.CalibrateResponse(
            surface_file=surface.text(),
            error_mm=surface.error_mm,
            corners=as_points(surface.outline(image.width, image.height)),
        ).SerializeToString()

    def _use_surface(self, call: Call) -> bytes:
        with self._calibrations.take(call):
            text = parse(viewer_pb2.UseSurfaceRequest, call.receive()).surface_file
            surface = SURFACE_FILE.parse(text.encode(), "The text in the request")
            if self._camera:  # One that doesn't fit the camera would stop its results.
                result, _ = _newest(self._camera)
                surface.plane(result.width, result.height)
                as_calibrated(self._camera.source, surface)
            path = self._save(surface)
            self._owner.surface = surface
        _log.info("The viewer set a surface of %g×%g mm.", surface.width_mm, surface.height_mm)
        name = printable(path.name) if path else ""
        return viewer_pb2.UseSurfaceResponse(saved=bool(path), file_name=name).SerializeToString()

    def _save(self, surface: Surface) -> Path | None:
        if not (file := self._surface_file):
            return None
        try:
            surface.replace_file(file.path)
        except OSError as error:
            if file.was_named:
                raise SurfaceError(
                    f"The server's surface file can't be replaced: {error.strerror}. "
                    "Download the new one instead."
                ) from error
            _log.warning("The surface can't be saved in %s: %s.", file.path, error.strerror)
            return None
        _log.info("The surface is saved in %s.", file.path)
        return file.path

    def _tap_test(self, call: Call) -> Iterator[bytes]:
        parse(viewer_pb2.TapTestRequest, self._requests.receive(call))
        camera = require_camera(self._camera)
        surface, seen = camera.surface, camera.pipeline.surface_as_seen
        if not (surface and seen):
            raise SurfaceError("The tap test needs a surface. Calibrate first.")
        _, image = _newest(camera)
        targets_mm, plane = find_targets(image, seen), seen.plane(image.width, image.height)
        test, shown = TapTest(surface, targets_mm), None
        call.idle_after(math.inf)
        with self._tap_tests.take(call):
            options = ResultOptions(maps=False)
            with test.observing(camera.pipeline), camera.subscription(options) as mailbox:
                call.context.add_callback(mailbox.end)
                for result in mailbox:
                    age_ms = (time.perf_counter_ns() - result.capture_time_ns) / 1e6
                    if not (step := test.add(result, age_ms)):
                        break
                    if step is not shown:
                        shown, place = step, targets_mm.get(step.target or 0)
                        yield viewer_pb2.TapTestResponse(
                            prompt=step.text,
                            target=None
                            if place is None
                            else as_points(plane.to_pixels(place[None]))[0],
                            progress=step.start / test.script[-1].end,
                        ).SerializeToString()
            with ThreadPoolExecutor(1, "pvpp-tuning") as thread:
                report = thread.submit(test.report)
                while not report.done():  # A page takes a long silence for a failure.
                    yield _WORKING
                    wait([report], _HEARTBEAT_SECONDS)
            is_overruled = self._estimator.models.sensitivity is not None
            yield _report_message(report.result(), surface, is_overruled)


def as_points(pixels: Points) -> list[pressure_pb2.Point]:
    return [pressure_pb2.Point(x=x, y=y) for x, y in pixels.tolist()]


def _newest(camera: CameraSession) -> tuple[Result, Image]:
    if not (newest := camera.newest):
        raise SourceError("The server's camera gives no picture.")
    return newest[0], decode(newest[1])


def _report_message(report: TapReport, surface: Surface, is_overruled: bool) -> bytes:
    message = viewer_pb2.TapTestResponse(
        progress=1, figures=[{"cells": row} for row in report.rows()], remarks=report.remarks()
    )
    if tuning := report.tuning:
        message.tuning.extend(viewer_pb2.Row(cells=row) for row in tuning.rows())
        message.tuning_advice = tuning.advice() + (
            _OVERRULED if is_overruled and tuning.is_better else ""
        )
        message.tuned_surface_file = tuning.applied_to(surface).text() if tuning.is_better else ""
    return message.SerializeToString()


def _fit(request: viewer_pb2.CalibrateRequest, image: Image, camera: CameraRecord) -> Surface:
    size_mm = request.width_mm, request.height_mm
    if not all(MIN_SIDE_MM <= side <= MAX_SIDE_MM for side in size_mm):
        raise SurfaceError(f"Each side must be {MIN_SIDE_MM} to {MAX_SIDE_MM} mm.")
    if request.corners:
        corners = np.array([(point.x, point.y) for point in request.corners[:5]])
        if len(corners) != 4 or not (np.abs(corners) < 1e6).all():
            raise SurfaceError("Give four corners, in the frame's pixels.")
        return from_corners(corners, camera, size_mm).with_view_of(image)
    if not 1 <= request.square_mm <= 500:
        raise SurfaceError("A square must be 1 to 500 mm.")
    if view := find_board(image):
        surface = from_board([view], camera, request.square_mm, size_mm)
        return surface.with_view_of(image, view.sheet_outline())
    raise no_board(image, "The picture")
