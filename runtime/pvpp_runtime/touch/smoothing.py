"""The One Euro filter (Casiez et al., CHI 2012): strong at rest, and all but off in motion."""

from __future__ import annotations

import math


class OneEuro:
    """Says how far to follow a signal. Its cutoff is `rest_hz`, plus `hz_per_speed` × its speed."""

    def __init__(self, rest_hz: float, hz_per_speed: float) -> None:
        self._rest_hz, self._hz_per_speed = rest_hz, hz_per_speed
        self._velocity = 0j

    def share(self, step: complex, seconds: float) -> float:
        """Return the share to take of `step`, from the filtered value to the newest one."""
        self._velocity += _share(_VELOCITY_HZ, seconds) * (step / seconds - self._velocity)
        return _share(self._rest_hz + self._hz_per_speed * abs(self._velocity), seconds)


_VELOCITY_HZ = 2.5


def _share(cutoff_hz: float, seconds: float) -> float:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * seconds))
