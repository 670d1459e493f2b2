"""Checks one hand's forecasts against what followed, and damps them where they do harm.

On motion unlike any that it learnt from, the forecaster can be further off than holding still.
"""

import math
from collections import deque

import numpy as np

from pvpp.frame import FRAME_INTERVAL_NS
from pvpp_runtime.steps.forecast.coding import Joints

_GAINS = np.linspace(0, 1, 5)
_CHECKED_STEP = 8
_MEMORY_NS = 2_000_000_000
_GAIN_PRIOR = 0.3 * (1 - _GAINS) ** 2  # In summed palm sizes of error.


class ForecastDamper:
    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Joints, Joints]] = deque()
        self._errors = np.zeros(len(_GAINS))
        self._time_ns = 0

    def damped(self, time_ns: int, joints: Joints, path: Joints, palm_pixels: float) -> Joints:
        """Return `path`, which starts from `joints`, as far as would have served best of late."""
        self._errors *= math.exp((self._time_ns - time_ns) / _MEMORY_NS)
        self._time_ns = time_ns
        while self._waiting and (late_ns := time_ns - self._waiting[0][0]) >= 0:
            _, start, move = self._waiting.popleft()
            if late_ns < _CHECKED_STEP // 2 * FRAME_INTERVAL_NS:
                misses = np.abs(start + _GAINS[:, None] * move - joints)
                self._errors += misses.mean(axis=1) / palm_pixels
        due_ns = time_ns + _CHECKED_STEP * FRAME_INTERVAL_NS - FRAME_INTERVAL_NS // 2
        self._waiting.append((due_ns, joints, path[_CHECKED_STEP - 1] - joints))
        damped: Joints = joints + _GAINS[np.argmin(self._errors + _GAIN_PRIOR)] * (path - joints)
        return damped
