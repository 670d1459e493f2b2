"""Remembers a hand's last moments, and reads them at the forecaster's steps."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp.frame import FRAME_INTERVAL_NS
from pvpp_runtime.steps.forecast.coding import LAGS, Floats, Joints

MAX_GAP_NS = 250_000_000
"""After a longer one, a track begins anew."""

_MOST_FRAMES = 256  # Enough for all the lags at 340 FPS.


class History:
    def __init__(self) -> None:
        self._frames: deque[tuple[int, Joints, Sequence[bool]]] = deque(maxlen=_MOST_FRAMES)

    def add(self, time_ns: int, joints: Joints, pressing: Sequence[bool]) -> None:
        """Times must rise."""
        frames = self._frames
        if frames and time_ns - frames[-1][0] > MAX_GAP_NS:
            frames.clear()
        frames.append((time_ns, joints, pressing))
        while len(frames) > 1 and frames[1][0] < time_ns - int(LAGS[-1]) * FRAME_INTERVAL_NS:
            frames.popleft()

    def past(self) -> tuple[Joints, Floats]:
        """Return the joints and contacts at each lag. Before the first frame, it stands still."""
        times, joints, pressing = map(np.array, zip(*self._frames, strict=True))
        steps = times[-1] - LAGS * FRAME_INTERVAL_NS
        return resample(times, joints, steps), resample(times, pressing.astype(np.float32), steps)


def resample(times: NDArray[Any], rows: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
    """Interpolate `rows`, one for each of the rising `times`, at `steps`."""
    return between_rows(rows, np.interp(steps - times[0], times - times[0], np.arange(len(times))))


def between_rows(rows: NDArray[Any], places: Floats) -> NDArray[Any]:
    """Index `rows` by fractions."""
    before = places.astype(np.intp)
    share = (places - before).astype(np.float32)[..., None]
    mixed: NDArray[Any] = (
        rows[before] * (1 - share) + rows[np.minimum(before + 1, len(rows) - 1)] * share
    )
    return mixed
