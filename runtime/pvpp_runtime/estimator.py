"""The estimator that runs in the caller's own process."""

from __future__ import annotations

import itertools
import logging
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import pvpp
from pvpp import Box, CropResult, Estimator, Frame, Info, Result
from pvpp.asked import Asked, Forecasting
from pvpp.frame import MAX_FRAME_PIXELS, DeviceImage, require_frame
from pvpp_runtime import pipeline
from pvpp_runtime.backends import Backend, choose_backend
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.crop import crop
from pvpp_runtime.decoding import decode
from pvpp_runtime.forecast.foresight import Foresight
from pvpp_runtime.forecast.model import Forecaster
from pvpp_runtime.hands import HandModels
from pvpp_runtime.peaks import unnamed_peaks
from pvpp_runtime.pipeline import CroppedFrame
from pvpp_runtime.precision import load_network
from pvpp_runtime.prefetch import OneAhead
from pvpp_runtime.pressure import read_pressure
from pvpp_runtime.surface import Surface
from pvpp_runtime.touch import follow_touches

_log = logging.getLogger(__name__)


def load(
    bundle: str | os.PathLike[str] = DEFAULT_BUNDLE,
    *,
    backend: str = "auto",
    precision: str = "auto",
    surface: str | os.PathLike[str] | Surface | None = None,
    glass: bool = False,
) -> LocalEstimator:
    """Return an estimator that runs `bundle` in this process.

    `backend` is "auto", "tensorrt", "openvino" or "onnxruntime", and `precision` is "auto",
    "int8", "fp16" or "fp32". `info()` says what "auto" chose. TensorRT first builds any engine
    that isn't cached, which can take minutes.

    `surface` is a file from `pvpp-surface`. With `glass`, the hands' reflections are ignored.

    Raises:
        BundleError: the bundle is missing or damaged.
        BackendError: the backend or the precision can't run here.
        SurfaceError: the surface file is missing or damaged.
    """
    opened = surface if surface is None or isinstance(surface, Surface) else Surface.open(surface)
    return LocalEstimator(
        Bundle.open(bundle), choose_backend(backend.lower()), precision.lower(), opened, glass=glass
    )


class LocalEstimator(Estimator):
    def __init__(
        self,
        bundle: Bundle,
        backend: Backend,
        precision: str,
        surface: Surface | None = None,
        *,
        glass: bool = False,
    ) -> None:
        self.surface = surface
        """Can be replaced. A stream keeps the one that it began with."""
        self._glass = glass
        manifest, target = bundle.manifest, backend.target
        self._known_parts, stored = manifest.weights.parts, manifest.forecaster
        self.forecaster = (
            Forecaster.from_bytes(bundle.read(stored.file), stored.name) if stored else None
        )
        with ExitStack() as stack:
            graph, network = load_network(bundle, backend, precision)
            self.network = stack.enter_context(network)
            self.hand_models = HandModels.load(bundle, backend, stack)
            self._runners = stack.pop_all()
        self.overlaps = target == "tensorrt"
        """Whether a stream's next frame is prepared while the network runs: a CPU has no room."""
        self._info = Info(
            version=pvpp.__version__,
            backend=backend.name,
            precision=graph.precision,
            device=backend.device,
            weights=manifest.weights.name,
            weights_sha256=manifest.weights.sha256,
            weights_notice=manifest.weights.notice,
            max_frame_pixels=MAX_FRAME_PIXELS,
            forecaster=stored.name if stored else None,
        )
        _log.info("Running %s", describe(self._info))

    def info(self) -> Info:
        if not (surface := self.surface):
            return self._info
        return replace(
            self._info, surface_width_mm=surface.width_mm, surface_height_mm=surface.height_mm
        )

    def estimate(
        self, frame: Frame, *, maps: bool = True, surface_image: bool = False, parts: bool = False
    ) -> Result:
        return self.read(
            self.cropper().crop(frame), self.surface, Asked(maps, surface_image, parts)
        )

    def stream(
        self,
        frames: Iterable[Frame],
        *,
        maps: bool = True,
        surface_image: bool = False,
        parts: bool = False,
        forecast: Forecasting = False,
        hints: bool = False,
    ) -> Generator[Result, None, None]:
        remaining, surface = iter(frames), self.surface
        first = list(itertools.islice(remaining, 1))
        cropped: Iterator[CroppedFrame] = map(
            self.cropper().crop, itertools.chain(first, remaining)
        )
        # Code that makes frames on the GPU may depend on the calling thread's CUDA context.
        on_gpu = any(isinstance(require_frame(frame).content, DeviceImage) for frame in first)
        with ExitStack() as stack:
            if self.overlaps and not on_gpu:
                cropped = stack.enter_context(OneAhead(cropped))
            foresight, asked = (
                Foresight(self.forecaster),
                Asked(maps, surface_image, parts, hints=hints),
            )
            results = (
                foresight.update(
                    self.read(frame, surface, asked), asked.forecasting(forecast), surface
                )
                for frame in cropped
            )
            yield from follow_touches(results, surface)

    def cropper(self) -> pipeline.Cropper:
        """Return the first half of the pipeline, for one stream."""
        return pipeline.Cropper(self.hand_models, glass=self._glass)

    def read(self, frame: CroppedFrame, surface: Surface | None, asked: Asked) -> Result:
        """Run the second half."""
        return pipeline.estimate(
            self.network,
            frame,
            surface,
            maps=asked.maps,
            surface_image=asked.surface_image,
            parts=self._known_parts if asked.parts else None,
        )

    def estimate_crop(self, frame: Frame) -> CropResult:
        image = decode(frame)
        whole = Box(0, 0, image.width, image.height)
        (reading,) = read_pressure(self.network, [crop(image, whole)])
        return CropResult(reading.contact, unnamed_peaks(reading.bins, whole), reading.bins)

    def close(self) -> None:
        self._runners.close()


def describe(info: Info) -> str:
    running = f"weights {info.weights!r} in {info.precision} with {info.backend} on {info.device}"
    return f"{running} ({info.weights_notice})" if info.weights_notice else running
