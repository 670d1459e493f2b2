"""The estimator that runs in the caller's own process."""

from __future__ import annotations

import logging
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace

import pvpp
from pvpp import Box, CropResult, Estimator, Frame, Info, PvppError, Result
from pvpp.frame import MAX_FRAME_PIXELS
from pvpp.options import Request, ResultOptions
from pvpp_runtime.backends import Backend, choose_backend
from pvpp_runtime.backends.precision import load_network
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.pipeline import Models, Pipeline
from pvpp_runtime.steps.crop import crop
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.steps.hands import HandModels
from pvpp_runtime.steps.network import run_network
from pvpp_runtime.steps.peaks import unnamed_peaks
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.file import SURFACE_FILE

_log = logging.getLogger(__name__)


def load(
    bundle: str | os.PathLike[str] = DEFAULT_BUNDLE,
    *,
    backend: str = "auto",
    precision: str = "auto",
    surface: str | os.PathLike[str] | Surface | None = None,
    glass: bool = False,
    sensitivity: float | None = None,
) -> LocalEstimator:
    """Return an estimator that runs `bundle` in this process.

    `backend` is "auto", "tensorrt", "openvino" or "onnxruntime", and `precision` is "auto",
    "int8", "fp16" or "fp32". `info()` says what "auto" chose. TensorRT first builds any engine
    that isn't cached, which can take minutes.

    `surface` is a file from `pvpp-surface`. With `glass`, the hands' reflections are ignored.
    `sensitivity` is from 0 to 1, and higher finds lighter touches. It is the surface's by default,
    or else 0.5.

    Raises:
        BundleError: the bundle is missing or damaged.
        BackendError: the backend or the precision can't run here.
        SurfaceError: the surface file is missing or damaged.
    """
    opened = surface if surface is None or isinstance(surface, Surface) else Surface.open(surface)
    return LocalEstimator(
        Bundle.open(bundle),
        choose_backend(backend.lower()),
        precision.lower(),
        opened,
        glass=glass,
        sensitivity=sensitivity,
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
        sensitivity: float | None = None,
    ) -> None:
        if sensitivity is not None and not 0 <= sensitivity <= 1:
            raise PvppError(f"The sensitivity must be from 0 to 1, not {sensitivity}.")
        if surface and sensitivity is not None and surface.sensitivity not in (None, sensitivity):
            _log.info(
                "Sensitivity %g takes the place of the surface's %g.",
                sensitivity,
                surface.sensitivity,
            )
            surface = surface.with_sensitivity(sensitivity)
        self.surface = surface
        """Can be replaced. A stream keeps the one that it began with."""
        manifest, stored = bundle.manifest, bundle.manifest.forecaster
        forecaster = (
            Forecaster.from_bytes(bundle.read(stored.file), stored.name) if stored else None
        )
        with ExitStack() as stack:
            graph, network = load_network(bundle, backend, precision)
            self.network = stack.enter_context(network)
            hands = HandModels.load(bundle, backend, stack, glass)
            self._runners = stack.pop_all()
        weights = manifest.weights
        self.models = Models(
            hands,
            network,
            weights.parts,
            forecaster,
            backend.is_gpu,
            weights.contact_from_map,
            sensitivity,
        )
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
            forecaster_notice=forecaster.notice if forecaster else "",
        )
        _log.info("Running %s", describe(self._info))
        if self._info.forecaster_notice:
            _log.info("%s", self._info.forecaster_notice)

    def info(self) -> Info:
        return with_surface(self._info, self.surface)

    def pipeline(self, surface: bool | bytes = True) -> Pipeline:
        """Return the state for a new stream. Raises `SurfaceError` for a damaged surface file."""
        if isinstance(surface, bytes):
            return Pipeline(self.models, SURFACE_FILE.parse(surface, "The frames' surface file"))
        return Pipeline(self.models, self.surface if surface else None)

    def estimate_crop(self, frame: Frame) -> CropResult:
        image = decode(frame)
        whole = Box(0, 0, image.width, image.height)
        (output,) = run_network(self.network, [crop(image, whole)])
        return CropResult(output.contact, unnamed_peaks(output.bins, whole), output.bins)

    def close(self) -> None:
        self._runners.close()

    def _estimate(self, frame: Frame, options: ResultOptions, surface: bool | bytes) -> Result:
        return self.pipeline(surface).prepare(Request(frame, options)).estimate()

    def _stream(
        self, requests: Iterator[Request], surface: bool | bytes
    ) -> Generator[Result, None, None]:
        return self.pipeline(surface).run(requests)


def with_surface(info: Info, surface: Surface | None) -> Info:
    width_mm, height_mm = (surface.width_mm, surface.height_mm) if surface else (None, None)
    return replace(info, surface_width_mm=width_mm, surface_height_mm=height_mm)


def describe(info: Info) -> str:
    running = f"weights {info.weights!r} in {info.precision} with {info.backend} on {info.device}"
    return f"{running} ({info.weights_notice})" if info.weights_notice else running
