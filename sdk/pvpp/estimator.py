"""The interface that the local estimator and the remote one share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Generator, Iterable

from pvpp.asked import Forecasting
from pvpp.closing import Closing
from pvpp.frame import Frame
from pvpp.results import CropResult, Info, Result


class Estimator(Closing):
    """Turns frames into pressure. Threads may share one; use it in a `with` block.

    A call raises `InvalidFrameError` for a frame that can't be read, and the estimator stays
    usable. With `maps=False`, hands come without their pressure maps. `surface_image=True` adds
    the top-down image, and raises `SurfaceError` if there is no surface. `parts=True` adds each
    hand's contact on its own surface.
    """

    @abstractmethod
    def info(self) -> Info:
        """Say which weights, backend and precision are running."""

    @abstractmethod
    def estimate(
        self, frame: Frame, *, maps: bool = True, surface_image: bool = False, parts: bool = False
    ) -> Result:
        """Find the hands in one frame and estimate their pressure. Nothing is remembered."""

    @abstractmethod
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
        """Track hands and touches over `frames`, and yield one result for each, in order.

        If touches are open when the stream ends or fails, one more result lifts them first.
        `forecast` adds each hand's future, and `hints` the fingers that are about to land. Both
        raise `BundleError` if the bundle has no forecaster.
        """

    @abstractmethod
    def estimate_crop(self, frame: Frame) -> CropResult:
        """Run the network on a picture of one hand, stretched to 448×448, with no hand search."""
