"""Makes up what a hand does in a scene, and how it is held."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from pvpp.results import FINGERS
from pvpp_bench.data.actions import HIGH_FORCE_N, LOW_FORCE_N, is_in_turn, named_fingers
from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.motion import MIN_GAP_SECONDS, Posture, Stroke
from pvpp_train.simulator.posing import rotation

Activity = Literal["hover", "tap", "press", "drag", "type", "air", "tour"]

_KEY_MM = 19
_CHORDS = (
    (1,),
    (1,),
    (0,),
    (2,),
    (3,),
    (4,),
    (1, 0),
    (1, 2),
    (2, 3),
    (1, 2, 3, 4),
    (1, 0, 2, 3, 4),
)
_TUCKED = (1.1, 1.6, 0.8)


def make_strokes(
    activity: Activity, seconds: float, home: Array, reach: Array, rng: Generator
) -> list[Stroke]:
    """Fill `seconds` with strokes within `reach` of `home`. A tour has some of each kind."""
    pointing = activity != "tour" and rng.random() < 0.25
    return list(_strokes(activity, seconds, home, reach, pointing, rng))


def _strokes(
    activity: Activity, seconds: float, home: Array, reach: Array, pointing: bool, rng: Generator
) -> Iterator[Stroke]:
    tour: Sequence[Activity] = ("press", "tap", "tap", "drag", "hover", "press", "type", "type")
    start, place, count = rng.uniform(-0.4, 0.4), rng.uniform(-0.6, 0.6, 2), 0
    while start < seconds or not count:
        kind = tour[count % len(tour)] if activity == "tour" else activity
        chord = (1,) if pointing else _CHORDS[rng.integers(len(_CHORDS))]
        hover = rng.uniform(1.5, 5) if rng.random() < 0.85 else rng.uniform(5, 25)
        duration, gap, stops, force = rng.uniform(0.7, 1.6), rng.uniform(0.2, 0.5), 1, 0.0
        if kind in ("tap", "type"):
            chord, force = chord[:1], rng.uniform(1.5, 6)
            duration, gap = rng.uniform(0.11, 0.26), MIN_GAP_SECONDS + rng.uniform(0, 0.12)
        elif kind == "press":
            force = prompted_force_n(len(chord), rng.random() < 0.5, rng)
        elif kind == "drag":
            chord, stops, force = chord[:2], 4, rng.uniform(1.5, 8)
        else:
            stops = 2
        places = []
        for _ in range(stops):
            place = (place + rng.normal(0, 0.2 if kind == "tap" else 0.35, 2)).clip(-1, 1)
            # The hand keeps its place when another finger takes over.
            beside = np.array([np.sign(reach[0]) * 24 * (chord[0] - 2), -45 * (chord[0] == 0)])
            point = home + place * reach + beside
            places.append((point / _KEY_MM).round() * _KEY_MM if kind == "type" else point)
        yield Stroke(chord, start, start + duration, tuple(map(tuple, places)), force, hover)
        start, count = start + duration + gap, count + 1


def prompted_strokes(
    action: str, seconds: float, home: Array, reach: Array, rng: Generator
) -> list[Stroke]:
    """Follow a prompt, such as `index_press_high`, from the first frame to the last."""
    fingers = tuple(FINGERS.index(finger) for finger in named_fingers(action))
    path = tuple(map(tuple, home + 0.7 * reach * rng.uniform(-1, 1, (2 + int(seconds), 2))))
    hovering = Stroke(fingers, -0.2, seconds + 0.2, path, 0, rng.uniform(1.5, 8))
    if "no-contact" in action:
        return [hovering]
    if not is_in_turn(action):
        return [replace(hovering, force_n=prompted_force_n(len(fingers), "high" in action, rng))]
    turn = max(seconds / len(fingers), 2 * MIN_GAP_SECONDS)
    return [
        Stroke((finger,), n * turn, (n + 1) * turn - MIN_GAP_SECONDS, path[:1], LOW_FORCE_N, 8)
        for n, finger in enumerate(fingers)
    ]


def prompted_force_n(fingers: int, high: bool, rng: Generator) -> float:
    """Return the force of each of so many fingers, for a prompt of "low" or "high"."""
    total = (HIGH_FORCE_N if high else LOW_FORCE_N) * rng.lognormal(0, 0.3)
    return max(total / float(np.sqrt(fingers)), 1.2)


def working_posture(strokes: Sequence[Stroke], rng: Generator) -> Posture:
    """Return a hand over the surface. Fingers that no stroke uses may be tucked in."""
    used = np.isin(range(5), [finger for stroke in strokes for finger in stroke.fingers])
    curl = rng.uniform(0.1, 0.85)
    bends = curl * np.array([0.4, 0.6, 0.3]) + rng.normal(0, 0.05, (5, 3)) + (0.1, 0.05, 0.05)
    bends[0] = rng.uniform((-0.1, 0, -0.1), (0.2, 0.35, 0.3))
    free = np.array([not used[0], 0, 0, 0, 0], float)
    pitch = 0.25 - 0.2 * curl + rng.normal(0, 0.07)
    if not used[[0, 2, 3, 4]].any() and rng.random() < 0.6:
        bends[2:], free[2:], pitch = _TUCKED * rng.uniform(0.8, 1, (3, 1)), 1, rng.uniform(-0.2, 0)
        bends[:2] = (0.3, 0.4, 0.3), (0.5, rng.uniform(0.05, 0.35), 0.1)
    turn = rotation((0, 0, 1), rng.normal(0.15, 0.2)) @ rotation((1, 0, 0), pitch)
    turn = turn @ rotation((0, 1, 0), rng.normal(-0.03, 0.07))
    return Posture(turn, bends, _spreads(rng), free, lift_mm=0, restlessness=0.05)


def raised_posture(towards_camera: Array, rng: Generator) -> Posture:
    """Return a hand that gestures in the air, with its palm or its back to the camera."""
    back = unit(towards_camera + rng.normal(0, 0.3, 3)) * rng.choice([1, -1], p=[0.35, 0.65])
    across = unit(np.cross(rng.normal((0, 0.5, 1), 0.6), back))
    turn = np.column_stack([across, np.cross(back, across), back])
    curls = np.where(rng.random((5, 1)) < 0.25, rng.uniform(0.4, 0.9), rng.uniform(0, 0.2))
    bends = curls * np.array([(0.4, 0.6, 0.6), *[_TUCKED] * 4])
    return Posture(turn, bends, _spreads(rng), np.ones(5), rng.uniform(40, 110), restlessness=0.2)


def _spreads(rng: Generator) -> Array:
    fan: Array = rng.uniform(0, 1) * np.array([0, -0.2, -0.06, 0.06, 0.22])
    return fan + rng.normal((-0.08, -0.03, -0.02, -0.02, 0), (0.12, 0.02, 0.02, 0.02, 0.03))
