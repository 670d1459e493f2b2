"""A scene in which two index fingers tap given places, at a steady pace."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pvpp import Side
from pvpp_train.simulator.activities import working_posture
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.motion import Motion, Stroke
from pvpp_train.simulator.posing import Rig
from pvpp_train.simulator.scene import CENTRE, Plan, Scene, make_scene

_INDEX = (1,)
_LEAD_SECONDS = 0.6
_AIM_MM = 2.0
_RESTING_MM = 75


def typing_scene(taps: Sequence[tuple[float, float]], seconds_apart: float, seed: int) -> Scene:
    """`taps` are in mm from the surface's middle, as on a page. Each hand takes its own half.

    The camera is the paper's, and `seed` chooses the skin, the surface and the light.
    """
    rng = np.random.default_rng(seed)
    plan = Plan(seed, 2 * _LEAD_SECONDS + seconds_apart * len(taps), activity="type", hands=2)
    sides: list[Side] = ["left", "right"]
    strokes: dict[Side, list[Stroke]] = {side: [] for side in sides}
    for number, (x, y) in enumerate(taps):
        start, hover_mm = _LEAD_SECONDS + number * seconds_apart, rng.uniform(6, 15)
        place = np.add(CENTRE, (x, -y)) + rng.normal(0, _AIM_MM, 2)
        for side, outward in zip(sides, (-1, 1), strict=True):
            # The other hand hovers out of the way.
            resting = np.add(CENTRE, (outward * _RESTING_MM, 0))
            own = (x > -10) == (side == "right")
            path, force_n = (place, rng.uniform(1.5, 6)) if own else (resting, 0)
            end = start + rng.uniform(0.35, 0.5) * seconds_apart
            strokes[side].append(Stroke(_INDEX, start, end, (tuple(path),), force_n, hover_mm))
    motions = tuple(
        Motion(Rig(side, 0.95, 0.5), working_posture(strokes[side], rng), strokes[side], rng)
        for side in sides
    )
    camera = aimed_camera(plan.size, np.array([*CENTRE - (0, 50), 20]), span_mm=760)
    return replace(make_scene(plan, seed), motions=motions, camera=camera)
