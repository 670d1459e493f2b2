"""The One Euro filter (Casiez et al., CHI 2012): strong at rest, and all but off in motion."""

from __future__ import annotations

import math

_VELOCITY_HZ = 2.5


class OneEuro:
    """Says how far to follow a signal. Its cutoff is `rest_hz`, and doubles at `brisk` speed.

    The cutoff grows with the square of the speed, where the original's is linear. Jitter then
    barely raises it, and motion raises it sooner.
    """

    def __init__(self, rest_hz: float, brisk: float) -> None:
        self._rest_hz, self._brisk = rest_hz, brisk
        self._velocity = 0j

    def share(self, step: complex, seconds: float) -> float:
        """Return the share to take of `step`, from the filtered value to the newest one."""
        self._velocity += _share(_VELOCITY_HZ, seconds) * (step / seconds - self._velocity)
        return _share(self._rest_hz * (1 + abs(self._velocity / self._brisk) ** 2), seconds)


def _share(cutoff_hz: float, seconds: float) -> float:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * seconds))
