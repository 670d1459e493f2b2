"""What a stream can foresee: each hand's next poses, and touches that are about to land."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvpp.errors import InvalidFrameError

Action = Literal["tap", "press", "drag", "type", "hover"]
ACTIONS: tuple[Action, ...] = get_args(Action)
HORIZONS = (16, 30)
"""The numbers of steps that can be asked for. A step is 1/30 s, whatever the camera's rate."""


@dataclass(frozen=True, eq=False)
class Intent:
    """Asks for forecasts, and says what is known of the future. Places are in frame pixels.

    Raises:
        InvalidFrameError: a value is none of those described.
    """

    steps: int = HORIZONS[0]
    action: Action | None = None
    target: ArrayLike | None = None
    """x and y of the next touch. It applies to the nearest hand."""
    goal: ArrayLike | None = None
    """21×2 landmarks for the nearest hand to reach at the last step."""

    def __post_init__(self) -> None:
        if self.steps not in HORIZONS:
            raise InvalidFrameError(f"A forecast has 16 or 30 steps, not {self.steps!r}.")
        if self.action not in (None, *ACTIONS):
            raise InvalidFrameError(
                f"An action is one of {', '.join(ACTIONS)}, not {self.action!r}."
            )
        object.__setattr__(self, "steps", int(self.steps))
        object.__setattr__(self, "target", _pixels(self.target, "target", (2,)))
        object.__setattr__(self, "goal", _pixels(self.goal, "goal", (21, 2)))


@dataclass(frozen=True, eq=False)
class Forecast:
    """One hand's future. Row k is (k + 1) / 30 s after the frame."""

    landmarks: NDArray[np.float32] = field(repr=False)
    """steps × 21 × 2, in frame pixels."""
    contact: NDArray[np.float32] = field(repr=False)
    """steps × 5: the chance that each finger is in contact, thumb first."""

    def to_dict(self) -> dict[str, Any]:
        return {"landmarks": self.landmarks.tolist(), "contact": self.contact.tolist()}


def _pixels(given: ArrayLike | None, name: str, shape: tuple[int, ...]) -> ArrayLike | None:
    if given is None:
        return None
    with suppress(TypeError, ValueError):
        points = np.array(given, np.float32)
        if points.shape == shape and (np.abs(points) < 1e6).all():
            return points
    raise InvalidFrameError(f"A forecast's {name} is pixel coordinates of shape {shape}.")
