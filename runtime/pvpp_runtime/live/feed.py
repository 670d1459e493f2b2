"""Runs the pipeline on a camera for as long as the server lives, and reopens it when it fails."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from pvpp import Frame, Result, SourceError, StageTimes, SurfaceError
from pvpp.asked import Asked
from pvpp.closing import Closing
from pvpp.connection import pauses
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.forecast.foresight import Foresight
from pvpp_runtime.live.newest import Captured, Newest
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.pacing import paced
from pvpp_runtime.touch import TouchTracker

_log = logging.getLogger(__name__)

_MISSES_WORTH_A_WARNING = 30
_MAX_HUNG_READS = 8  # Each keeps a thread and the device. Only a new process frees them.


class Audience(Protocol):
    def asked(self) -> Asked:
        """Say what the next result should hold."""

    def publish(self, result: Result, frame: Frame) -> None:
        """Take a result, with its maps, and its frame. It must not wait."""

    def surface_changed(self) -> None:
        """Lift the open touches. The next result is on the estimator's new surface."""

    def camera_lost(self) -> None:
        """Lift the open touches. The next result means that the camera is back."""


class Feed(Closing):
    """Tries a first frame when made, so that a mistake raises at once. A file plays in a loop."""

    def __init__(self, estimator: LocalEstimator, source: Source) -> None:
        self._estimator, self._source = estimator, source
        self._surface = estimator.surface
        self._cropper, self._touches = estimator.cropper(), TouchTracker(self._surface)
        self._foresight, self._number = Foresight(estimator.forecaster), -1
        self._misses: int | None = 0  # Frames of contact beside the surface, until one is on it.
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._camera = self._open()
        try:
            self._process(self._next(), Asked())
        except BaseException:
            self._camera.close()
            raise
        self._touches.restart(self._surface)

    @property
    def name(self) -> str:
        return self._source.name

    def start(self, audience: Audience, on_failure: Callable[[Exception], None]) -> None:
        """`on_failure` is called for what reopening can't mend, such as a lost GPU."""

        def run() -> None:
            try:
                self._run(audience)
            except Exception as error:
                on_failure(error)

        self._thread = threading.Thread(target=run, name="pvpp-live")
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._camera.stop()
        if self._thread:
            self._thread.join()
        self._camera.close()

    def _run(self, audience: Audience) -> None:
        waits, fault = pauses(), None
        hung: list[Newest] = []
        while not self._stopping.is_set():
            try:
                captured = self._next()
                if self._surface is not self._estimator.surface:
                    self._surface, self._misses = self._estimator.surface, 0
                    self._touches.restart(self._surface)
                    audience.surface_changed()
                result = self._process(captured, audience.asked())
                audience.publish(result, captured.frame)
                self._warn_if_every_press_misses(result)
                if fault:
                    _log.info("%s is back", self.name, extra={"event": "camera_back"})
                    waits, fault = pauses(), None
            except (SourceError, SurfaceError) as error:
                if self._stopping.is_set():
                    return
                if str(error) != fault:
                    _log.warning("%s Reopening it.", error, extra={"event": "camera_lost"})
                fault = str(error)
                audience.camera_lost()
                self._touches.restart(self._surface)
                self._camera.close()
                hung = [reader for reader in (*hung, self._camera) if reader.is_reading]
                if len(hung) > _MAX_HUNG_READS:
                    raise SourceError(f"{self.name} hangs each time that it is opened.") from error
                if not self._stopping.wait(next(waits)):
                    self._camera = self._open()

    def _warn_if_every_press_misses(self, result: Result) -> None:
        if self._misses is None or not (self._surface and any(hand.peaks for hand in result.hands)):
            return
        self._misses = self._misses + 1 if self._surface.is_missed_in(result) else None
        if self._misses == _MISSES_WORTH_A_WARNING:
            _log.warning(
                "Fingers press only beside the %g×%g mm surface, so they give no touches. "
                "If the camera has moved, calibrate again.",
                *(self._surface.width_mm, self._surface.height_mm),
            )

    def _open(self) -> Newest:
        return Newest(
            self._source.frames() if self._source.is_realtime else paced(self._looped()), self.name
        )

    def _looped(self) -> Iterator[Frame]:
        while (first := next(frames := self._source.frames(), None)) is not None:
            yield first
            yield from frames

    def _next(self) -> Captured:
        if captured := next(self._camera, None):
            return captured
        raise SourceError(f"{self.name} has ended.")

    def _process(self, captured: Captured, asked: Asked) -> Result:
        moments = [time.perf_counter_ns()]
        cropped = self._cropper.crop(captured.frame)
        moments.append(time.perf_counter_ns())
        result = self._estimator.read(cropped, self._surface, asked)
        moments.append(time.perf_counter_ns())
        result = self._touches.update(self._foresight.update(result, asked, self._surface))
        moments.append(time.perf_counter_ns())
        starts = [result.capture_time_ns, *moments]
        times = StageTimes(
            *((end - start) / 1e6 for start, end in zip(starts, moments, strict=False))
        )
        self._number += 1 + captured.dropped
        return replace(
            result, frame_number=self._number, dropped_frames=captured.dropped, stage_times=times
        )
