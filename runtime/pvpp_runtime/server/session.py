"""A camera that the server keeps running, with all that belongs to it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

from pvpp import Frame, Result, SourceError, SurfaceError, UnavailableError
from pvpp._transport.connection import backoff_seconds
from pvpp._transport.mailbox import Mailbox
from pvpp.closing import Closing
from pvpp.options import Request, ResultOptions
from pvpp_runtime.pipeline import Models, Pipeline
from pvpp_runtime.server.broadcast import Broadcast
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.latest import LatestFrameReader
from pvpp_runtime.steps.alerts.log import AlertLog
from pvpp_runtime.steps.forecast.stream import require_forecaster
from pvpp_runtime.steps.timing import summed_times
from pvpp_runtime.surface import Surface, require_surface

_log = logging.getLogger(__name__)

_MISSES_WORTH_A_WARNING = 30
_MAX_HUNG_READS = 8  # Each keeps a thread and the device. Only a new process frees them.
_BEHIND_SECONDS = 1.0


class ResultSink(Protocol):
    """Neither method may wait."""

    def publish(self, result: Result) -> None:
        """Take a result. One that only lifts touches means that the camera is lost."""

    def camera_lost(self) -> None: ...


class CameraSession(Closing):
    """Its reader, its pipeline and its subscribers. It reopens a camera that fails.

    It tries a first frame when made, so that a mistake raises at once. A file plays in a loop.
    """

    def __init__(
        self, models: Models, source: Source, surface: Surface | None, max_subscribers: int
    ) -> None:
        self.source, self.broadcast = source, Broadcast(max_subscribers)
        self.newest: tuple[Result, Frame] | None = None
        """The last result, and its frame. None while the camera is away."""
        self.pipeline, self._alert_log = Pipeline(models, surface), AlertLog()
        self._misses: int | None = 0  # Frames of contact beside the surface, until one is on it.
        self._behind_until = 0.0
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._reader = self._open()
        try:
            self.pipeline.prepare(next(self._requests())).estimate()
        except BaseException:
            self._reader.close()
            raise

    @property
    def surface(self) -> Surface | None:
        return self.pipeline.surface

    @surface.setter
    def surface(self, surface: Surface | None) -> None:
        """Subscribers are let go, so that each asks for the new surface's size as it returns."""
        self.pipeline.surface, self._misses = surface, 0
        self.broadcast.end(UnavailableError("The surface has changed."), for_good=False)

    def is_behind(self) -> bool:
        """Say whether frames were dropped in the last moment."""
        return time.monotonic() < self._behind_until

    def subscription(self, options: ResultOptions) -> AbstractContextManager[Mailbox]:
        """Raises for options that can't be met, and `LimitExceededError`."""
        if options.intent or options.hints:
            require_forecaster(self.pipeline.models.forecaster)
        if options.surface_image:
            require_surface(self.surface)
        return self.broadcast.subscription(options)

    def start(self, sink: ResultSink, on_failure: Callable[[BaseException], None]) -> None:
        """`on_failure` is called for what reopening can't mend, such as a lost GPU."""

        def run() -> None:
            try:
                self._run(sink)
            except BaseException as error:
                on_failure(error)

        self._thread = threading.Thread(target=run, name="pvpp-live")
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._reader.stop()
        if self._thread:
            self._thread.join()
        self._reader.close()

    def _run(self, sink: ResultSink) -> None:
        waits, fault, name = backoff_seconds(), None, self.source.name
        hung: list[LatestFrameReader] = []
        while not self._stopping.is_set():
            try:
                for result in self.pipeline.run(self._requests()):
                    self._publish(result, sink)
                    if fault and not result.end_of_stream:
                        _log.info("%s is back", name, extra={"event": "camera_back"})
                        waits, fault = backoff_seconds(), None
            except (SourceError, SurfaceError) as error:
                if self._stopping.is_set():
                    return
                self.newest = None
                sink.camera_lost()
                if str(error) != fault:
                    _log.warning("%s Reopening it.", error, extra={"event": "camera_lost"})
                fault = str(error)
                self._reader.close()
                hung = [reader for reader in (*hung, self._reader) if reader.is_reading]
                if len(hung) > _MAX_HUNG_READS:
                    raise SourceError(f"{name} hangs each time that it is opened.") from error
                if not self._stopping.wait(next(waits)):
                    self._reader = self._open()

    def _requests(self) -> Iterator[Request]:
        for captured in self._reader:
            yield Request(captured.frame, self.broadcast.options(), captured.dropped)
        raise SourceError(f"{self.source.name} has ended.")

    def _publish(self, result: Result, sink: ResultSink) -> None:
        request = self.pipeline.last_request
        assert request
        if not result.end_of_stream:
            since_capture_ms = (time.perf_counter_ns() - result.capture_time_ns) / 1e6
            result = replace(
                result, stage_times=summed_times(self.pipeline.stage_ms, since_capture_ms)
            )
            self.newest = result, request.frame
        if result.dropped_frames:
            self._behind_until = time.monotonic() + _BEHIND_SECONDS
        sink.publish(result)
        self.broadcast.publish(result, request.options)
        self._alert_log.update(result)
        self._warn_if_every_press_misses(result)

    def _warn_if_every_press_misses(self, result: Result) -> None:
        surface, misses = self.surface, self._misses
        if misses is None or not (surface and any(hand.peaks for hand in result.hands)):
            return
        self._misses = misses + 1 if surface.is_missed_in(result) else None
        if self._misses == _MISSES_WORTH_A_WARNING:
            _log.warning(
                "Fingers press only beside the %g×%g mm surface, so they give no touches. "
                "If the camera has moved, calibrate again.",
                *(surface.width_mm, surface.height_mm),
            )

    def _open(self) -> LatestFrameReader:
        return LatestFrameReader(self.source.as_camera(), self.source.name)


def require_camera(camera: CameraSession | None) -> CameraSession:
    if not camera:
        raise SourceError("The server has no camera. Start it with --source.")
    return camera
