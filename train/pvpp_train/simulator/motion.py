"""Turns a list of strokes into a hand's pose at any moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.posing import Pose, PosedHand, Rig, rotation

MIN_GAP_SECONDS = 0.14
"""What a hand needs between two strokes."""

_APPROACH_SECONDS = 0.065
_RAMP_SECONDS = 0.03


@dataclass(frozen=True)
class Stroke:
    """Fingers come down, stay while the first of them follows `path`, and lift."""

    fingers: tuple[int, ...]
    start: float
    end: float
    path: tuple[tuple[float, float], ...]
    force_n: float
    """Of each finger. At 0 they stop short, at `hover_mm`."""
    hover_mm: float
    """Their height just before and after."""


@dataclass(frozen=True, eq=False)
class Posture:
    """How a hand is held. Every part of it drifts, by `restlessness` radians or so."""

    turn: Array
    bends: Array
    spreads: Array
    free: Array
    lift_mm: float
    restlessness: float


class Motion:
    """`strokes` are in order, and at least MIN_GAP_SECONDS apart."""

    def __init__(
        self, rig: Rig, posture: Posture, strokes: Sequence[Stroke], rng: np.random.Generator
    ) -> None:
        self.strokes = strokes
        self._rig, self._posture = rig, posture
        self._paces, self._phases = rng.uniform(0.6, 2.4, 19), rng.uniform(0, 7, 19)
        self._levels = [_levels(finger, strokes, rng) for finger in range(5)]
        times, wrists = [], []
        for stroke in strokes:
            path = stroke.path * 2 if len(stroke.path) == 1 else stroke.path
            times += (moments := np.linspace(stroke.start, stroke.end, len(path)).tolist())
            middle = rig.pose(self._pose((stroke.start + stroke.end) / 2))
            for moment, point in zip(moments, path, strict=True):
                posed = middle if stroke.end - stroke.start < 0.3 else rig.pose(self._pose(moment))
                pads = middle.landmarks[[9] * 5] if posture.free.all() else posed.pads
                wrists.append(point - pads[stroke.fingers[0], :2])
        self._wrist = _track(times, wrists)

    def at(self, seconds: float) -> PosedHand:
        return self._rig.pose(self._pose(seconds)).moved(*self._wrist(seconds))

    def velocity(self, seconds: float) -> Array:
        """Return the wrist's, in mm a second."""
        return np.array([*self._wrist(seconds, 1), 0])

    def _pose(self, seconds: float) -> Pose:
        posture = self._posture
        drift = np.sin(self._paces * seconds + self._phases)
        sway = posture.restlessness * drift
        levels = np.array([level(seconds) for level in self._levels])
        curls = np.outer(sway[3:8], (1, 2, 1.2))
        return Pose(
            turn=posture.turn @ rotation(sway[:3] * (0.5, 0.7, 1), 1),
            bends=(posture.bends + curls).clip(min=-0.15),
            spreads=posture.spreads + 0.3 * sway[8:13].clip(-0.3, 0.3),
            lift_mm=posture.lift_mm + 3 * drift[13] + max(levels.min() - 8, 0),
            heights_mm=levels.clip(min=0),
            forces_n=(-levels).clip(min=0) * (1 + 0.2 * drift[14:]),
            free=posture.free,
        )


def _levels(finger: int, strokes: Sequence[Stroke], rng: np.random.Generator) -> Any:
    """Return a finger's height in mm over time, or where negative, its force in newtons."""
    keys: list[tuple[float, float]] = []
    for stroke in strokes:
        start, end, hover = stroke.start, stroke.end, stroke.hover_mm
        if finger not in stroke.fingers:
            idle = hover + rng.uniform(0.5, 16)
            keys += [(start, idle), (end, idle)]
            continue
        keys.append((start - _APPROACH_SECONDS, hover))
        if stroke.force_n:
            ramp, force = min(_RAMP_SECONDS, (end - start) / 4), stroke.force_n
            held = [(start + ramp, -0.7 * force), ((start + end) / 2, -force)]
            keys += [(start, 0), *held, (end - ramp, -0.7 * force), (end, 0)]
        keys.append((end + _APPROACH_SECONDS, hover))
    return _track(*zip(*keys, strict=True))


def _track(times: Sequence[float], values: Sequence[Any]) -> Any:
    """Return a smooth curve through the points that never overshoots, and rests at both ends."""
    return PchipInterpolator(
        [times[0] - 1e3, *times, times[-1] + 1e3], [values[0], *values, values[-1]]
    )
