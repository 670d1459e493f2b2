"""The interface that the local estimator and the remote one share."""

from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator

from pvpp.closing import Closing
from pvpp.frame import Frame
from pvpp.options import (
    Forecasting,
    Request,
    ResultOptions,
    SurfaceChoice,
    read_surface,
    with_options,
)
from pvpp.results import CropResult, Info, Result


class Estimator(Closing):
    """Turns frames into pressure. Threads may share one; use it in a `with` block.

    A call raises `InvalidFrameError` for a frame that can't be read, and the estimator stays
    usable. With `maps=False`, hands come without their pressure maps. `surface_image=True` adds
    the top-down image, and raises `SurfaceError` if there is no surface. `parts=True` adds each
    hand's contact on its own surface. `surface` names the surface file of these frames' camera,
    in the place of the estimator's own; False is none.
    """

    @abstractmethod
    def info(self) -> Info:
        """Say which weights, backend and precision are running."""

    def estimate(
        self,
        frame: Frame,
        *,
        maps: bool = True,
        surface_image: bool = False,
        parts: bool = False,
        surface: SurfaceChoice = True,
    ) -> Result:
        """Find the hands in one frame and estimate their pressure. Nothing is remembered."""
        return self._estimate(
            frame, ResultOptions(maps, surface_image, parts), read_surface(surface)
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
        stage_times: bool = False,
        surface: SurfaceChoice = True,
    ) -> Generator[Result, None, None]:
        """Track hands and touches over `frames`, and yield one result for each, in order.

        If touches are open when the stream ends or fails, one more result lifts them first.
        `forecast` adds each hand's future, and `hints` the fingers that are about to land. Both
        raise `BundleError` if the bundle has no forecaster. `stage_times` adds the time of each
        stage of the work.
        """
        options = ResultOptions(maps, surface_image, parts, hints, stage_times)
        return self._stream(with_options(frames, options, forecast), read_surface(surface))

    @abstractmethod
    def estimate_crop(self, frame: Frame) -> CropResult:
        """Run the network on a picture of one hand, stretched to 448×448, with no hand search."""

    @abstractmethod
    def _estimate(self, frame: Frame, options: ResultOptions, surface: bool | bytes) -> Result: ...

    @abstractmethod
    def _stream(
        self, requests: Iterator[Request], surface: bool | bytes
    ) -> Generator[Result, None, None]: ...
