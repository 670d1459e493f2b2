"""The One Euro filter (Casiez et al., CHI 2012): strong at rest, and all but off in motion."""

import math

_VELOCITY_HZ = 2.5


class OneEuro:
    """Gives the smoothing factor for a signal. Its cutoff is `min_cutoff_hz` at rest.

    The cutoff doubles at `knee_speed`. It grows with the square of the speed, where the original's
    is linear, so jitter barely raises it, and motion raises it sooner.
    """

    def __init__(self, min_cutoff_hz: float, knee_speed: float) -> None:
        self._min_cutoff_hz, self._knee_speed = min_cutoff_hz, knee_speed
        self._velocity = 0j

    def alpha(self, step: complex, seconds: float) -> float:
        """Return the share to take of `step`, from the filtered value to the newest one."""
        self._velocity += _alpha(_VELOCITY_HZ, seconds) * (step / seconds - self._velocity)
        speed = abs(self._velocity / self._knee_speed)
        return _alpha(self._min_cutoff_hz * (1 + speed**2), seconds)


def _alpha(cutoff_hz: float, seconds: float) -> float:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * seconds))
