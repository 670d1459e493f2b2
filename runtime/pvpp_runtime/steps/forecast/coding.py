"""Puts a hand's track into the forecaster's terms, and its answer back into frame pixels.

Points are complex numbers here, x + iy. Every array has a leading axis for the batch.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pvpp.forecast import ACTIONS, HORIZONS
from pvpp_runtime.parts.skeleton import KNUCKLES, WRIST

Joints: TypeAlias = "NDArray[np.complexfloating[Any, Any]]"
Floats: TypeAlias = "NDArray[np.floating[Any]]"

LAGS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22])
"""How many steps ago each pose that the forecaster reads was."""
STEPS = max(HORIZONS)
KNOTS = np.array([1, 2, 3, 5, 7, 10, 13, 16, 22, STEPS])
"""The steps that it foresees, between which paths are straight. The horizons are among them."""
BETWEEN_KNOTS = np.array(
    [np.interp(np.arange(1, STEPS + 1), [0, *KNOTS], [0, *hat]) for hat in np.eye(len(KNOTS))]
).T
"""STEPS×KNOTS: each knot's share in each step."""

_TYPICAL_STEP = 0.01  # In palm sizes.


def as_complex(points: Floats) -> Joints:
    joints: Joints = points[..., 0] + 1j * points[..., 1]
    return joints


def as_points(joints: Joints) -> NDArray[np.float32]:
    return np.stack([joints.real, joints.imag], axis=-1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class HandSpace:
    """Coordinates in which each hand is a right one that points up, with a palm of size 1."""

    origin: Joints
    unit: Joints
    left: NDArray[np.bool_]

    @classmethod
    def of(cls, now: Joints, left: NDArray[np.bool_]) -> HandSpace:
        """`now` is N×21."""
        knuckles = now[:, KNUCKLES].mean(axis=1)
        # The joints' spread, unlike the palm's length, holds up when a hand points at the camera.
        size = 2.2 * now.std(axis=1) + 1e-6
        heading = np.exp(1j * np.angle(knuckles - now[:, WRIST]))
        return cls(
            knuckles[:, None, None], (1j * size * heading)[:, None, None], left[:, None, None]
        )

    def inward(self, joints: Joints) -> Joints:
        """`joints` is N×T×J."""
        return self._mirrored((joints - self.origin) / self.unit)

    def outward(self, joints: Joints) -> Joints:
        return self._mirrored(joints) * self.unit + self.origin

    def _mirrored(self, joints: Joints) -> Joints:
        return np.where(self.left, -joints.conj(), joints)


@dataclass(frozen=True, eq=False)
class Conditions:
    """What is known of the future. NaN, or an action of -1, says nothing."""

    action: NDArray[np.intp]
    target: Joints
    """N: where the next touch lands."""
    goal: Joints
    """N×21: the pose at step `goal_step`."""
    goal_step: NDArray[np.intp]


def features(
    space: HandSpace, past: Joints, contacts: Floats, given: Conditions
) -> NDArray[np.float32]:
    """`past` is N×LAGS×21, the newest first, and `contacts` N×LAGS×5."""
    count, past = len(past), space.inward(past)
    steps = (past[:, :-1] - past[:, 1:]) / (np.diff(LAGS)[:, None] * _TYPICAL_STEP)
    shared = steps[:, :, [WRIST, *KNUCKLES]].mean(axis=2, keepdims=True)
    # The palm's motion, and each joint's beside it, squashed: their sizes span three decades.
    motion = np.arcsinh(as_points(np.concatenate([shared, 3 * (steps - shared)], axis=2)))
    down = space.inward(space.origin + 1j * np.abs(space.unit))
    target = space.inward(given.target[:, None, None])
    to_goal = space.inward(given.goal[:, None]) - past[:, :1]
    has_goal = ~np.isnan(given.goal[:, :1])
    parts = (
        2 * as_points(past[:, 0]),
        motion,
        contacts,
        as_points(down),
        given.action[:, None] == np.arange(len(ACTIONS)),
        ~np.isnan(target),
        2 * as_points(np.nan_to_num(target)),
        has_goal & (given.goal_step[:, None] == HORIZONS),
        np.arcsinh(5 * as_points(np.nan_to_num(to_goal))),
    )
    return np.concatenate([part.reshape(count, -1) for part in parts], axis=1, dtype=np.float32)
