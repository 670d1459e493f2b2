"""The one way from a frame to its touches."""

import itertools
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from pvpp import Frame, Result, StageTimes
from pvpp.frame import DeviceImage, StreamClock, require_frame
from pvpp.options import Request
from pvpp.parts import TIPS, Part
from pvpp.touches import with_final_ups
from pvpp_runtime.backends import Runner
from pvpp_runtime.sources.prefetch import Prefetcher
from pvpp_runtime.steps.alerts import AlertMonitor
from pvpp_runtime.steps.crop import CroppedFrame, crop_hands
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.steps.forecast.stream import StreamForecaster
from pvpp_runtime.steps.hands import GlassTracker, HandModels, HandTracker
from pvpp_runtime.steps.network import DEFAULT_SENSITIVITY, NetworkOutput, run_on_hands
from pvpp_runtime.steps.parts import with_parts
from pvpp_runtime.steps.peaks import with_peaks
from pvpp_runtime.steps.timing import Stopwatch, summed_times
from pvpp_runtime.steps.touches import TouchTracker
from pvpp_runtime.surface import Surface

Slot = Callable[[], AbstractContextManager[object]]
"""Is held for one half of a frame's work. With it, a server shares its time out."""


@dataclass(frozen=True)
class Models:
    """The loaded networks, which streams share. Cropping needs only `hands`."""

    hands: HandModels
    network: Runner | None = None
    known_parts: Collection[Part] = TIPS
    forecaster: Forecaster | None = None
    on_gpu: bool = False
    contact_from_map: bool = False
    sensitivity: float | None = None
    """For a stream whose surface has none of its own."""

    def sensitivity_on(self, surface: Surface | None) -> float:
        choices = surface.sensitivity if surface else None, self.sensitivity, DEFAULT_SENSITIVITY
        return next(choice for choice in choices if choice is not None)


Observer = Callable[[CroppedFrame, Sequence[NetworkOutput], Surface | None], None]


class PreparedFrame(NamedTuple):
    cropped: CroppedFrame
    estimate: Callable[[], Result]
    """Runs the rest of the pipeline. Call these in the order of their frames."""


class Pipeline:
    """All the state of one stream of frames."""

    def __init__(self, models: Models, surface: Surface | None = None) -> None:
        self.surface = surface
        """Any thread can replace it. The next result then lifts the open touches."""
        self.observer: Observer | None = None
        """Gets each frame's crops, the network's answers with logits, and `surface_as_seen`."""
        self.last_request: Request | None = None
        self.stage_ms: dict[str, float] = {}
        """How long each step took for `last_request`, the one that was answered last."""
        self.stage_times = StageTimes(0, 0, 0, 0)
        """The same, as results have it."""
        self.models, self._clock, self._number = models, StreamClock(), -1
        self._hands = (GlassTracker if models.hands.glass else HandTracker)(models.hands)
        self._forecaster, self._touches = StreamForecaster(models.forecaster), TouchTracker()
        self._monitor = AlertMonitor()

    @property
    def surface_as_seen(self) -> Surface | None:
        """Where the surface lay in the last frame, which differs once the camera has moved."""
        return self._monitor.surface

    def prepare(self, request: Request) -> PreparedFrame:
        """Take a frame as far as its crops, and return them with the rest of the way.

        Raises `InvalidFrameError`. The rest raises `SurfaceError` if the surface doesn't fit the
        frame, or is needed and absent, and `BundleError` for a forecast without a forecaster.
        """
        models, options, stopwatch = self.models, request.options, Stopwatch()
        with stopwatch("decode"):
            image, time_ns = decode(request.frame), self._clock.time_of(request.frame)
        with stopwatch("hands"):
            tracked = self._hands.update(image, time_ns)
        with stopwatch("crop"):
            crops = crop_hands(image, tracked)
        with stopwatch("alerts"):
            sample = self._monitor.sample(image, time_ns) if models.network else None
        self._number += 1 + request.dropped_frames
        cropped = CroppedFrame(self._number, time_ns, image.width, image.height, crops)

        def estimate_from_crops() -> Result:
            assert models.network
            surface, observer, monitor = self.surface, self.observer, self._monitor
            with stopwatch("alerts"):
                monitor.update(cropped, sample, surface)
            with stopwatch("network"):
                reading = models.contact_from_map, models.sensitivity_on(surface), bool(observer)
                outputs = run_on_hands(models.network, crops, *reading)
            if observer:
                observer(cropped, outputs, monitor.surface)
            with stopwatch("peaks"):
                result = with_peaks(
                    cropped, outputs, monitor.surface, options.surface_image, monitor.alerts
                )
                result = with_parts(result, crops, models.known_parts) if options.parts else result
            with stopwatch("touches"):
                result = replace(result, dropped_frames=request.dropped_frames)
                result = self._forecaster.update(result, options, monitor.surface)
                result = self._touches.update(result, surface)
            self.last_request, self.stage_ms = request, stopwatch.times_ms
            self.stage_times = summed_times(self.stage_ms, stopwatch.elapsed_ms())
            return replace(
                result if options.maps else result.without_maps(),
                surface_image=result.surface_image,
                stage_times=self.stage_times if options.stage_times else None,
            )

        return PreparedFrame(cropped, estimate_from_crops)

    def run(
        self,
        requests: Iterable[Request],
        hands_slot: Slot = nullcontext,
        network_slot: Slot = nullcontext,
    ) -> Generator[Result, None, None]:
        """Yield a result for each request, and one that lifts any touches left open at the end.

        On a GPU, the next frame's hands are found while the network runs. A CPU has no room.
        """

        def prepare(request: Request) -> PreparedFrame:
            with hands_slot():
                return self.prepare(request)

        def estimate(frame: PreparedFrame) -> Result:
            with network_slot():
                return frame.estimate()

        self._touches.forget()  # An earlier run has lifted its own.
        remaining = iter(requests)
        if not (first := next(remaining, None)):
            return
        # Code that makes frames on the GPU may depend on the calling thread's CUDA context.
        from_gpu = isinstance(require_frame(first.frame).content, DeviceImage)
        prepared: Iterator[PreparedFrame] = map(prepare, itertools.chain(iter([first]), remaining))
        del first  # It can be large, and a stream can be long.
        with ExitStack() as stack:
            if self.models.on_gpu and not from_gpu:
                prepared = stack.enter_context(Prefetcher(prepared))
            yield from with_final_ups(map(estimate, prepared))


def crop_stream(models: HandModels, frames: Iterable[Frame]) -> Iterator[CroppedFrame]:
    """Run the pipeline only as far as the crops, which calibration and training learn from."""
    pipeline = Pipeline(Models(models))
    return (pipeline.prepare(Request(frame)).cropped for frame in frames)
