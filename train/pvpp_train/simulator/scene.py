"""A scene: everything that a clip is drawn from, chosen by a seed and a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator

from pvpp import Side
from pvpp.results import FINGERS
from pvpp_bench.data.actions import PRESSING
from pvpp_runtime.parts.glb import Array
from pvpp_runtime.parts.skeleton import FINGERTIPS
from pvpp_train.simulator import activities
from pvpp_train.simulator.activities import Activity
from pvpp_train.simulator.camera import Camera, random_camera
from pvpp_train.simulator.contact import SURFACE_MM
from pvpp_train.simulator.lighting import Lighting, random_lighting
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.motion import Motion, Stroke
from pvpp_train.simulator.posing import PosedHand, Rig, random_build
from pvpp_train.simulator.skin import SKIN_TONES, Skin, random_skin
from pvpp_train.simulator.surfaces import PAINTERS, Painting

Setting = Literal["any", "studio", "wild"]

# Seven, so that each meets all six skin tones in turn.
_ROUND: tuple[Activity, ...] = ("press", "tap", "drag", "hover", "type", "press", "air")
_PROMPTED = ("index", "thumb", "middle", "ring", "pinky", "index-and-thumb", "fingers")
_CAMERAS_TRIED = 3
CENTRE = np.array([SURFACE_MM[0] / 2, -SURFACE_MM[1] / 2])


@dataclass(frozen=True)
class Plan:
    """What scenes have in common. Where a field is None, it varies between them."""

    seed: int = 0
    seconds: float = 4
    size: tuple[int, int] = (1280, 720)
    activity: Activity | None = None
    hands: int | None = None
    setting: Setting = "any"
    """A studio has plain surfaces under white light, and the wild has everything else."""
    weak: bool = False
    """Whether one hand follows a prompt throughout, as in a recording."""


@dataclass(frozen=True, eq=False)
class Scene:
    plan: Plan
    number: int
    action: str
    skin_tone: int
    surface: str
    painting: Painting
    camera: Camera
    lighting: Lighting
    skin: Skin
    motions: tuple[Motion, ...]


def make_scene(plan: Plan, number: int) -> Scene:
    rng = np.random.default_rng([plan.seed, number])
    activity = plan.activity or _ROUND[number % len(_ROUND)]
    tone = number % SKIN_TONES + 1
    two_hands = rng.random() < (0.7 if activity == "type" else 0.15)
    count = 1 if plan.weak else plan.hands or 1 + two_hands
    sides: list[Side] = ["left", "right"]
    sides = sides if count == 2 else [sides[int(rng.random() < 0.65)]]
    studio = plan.setting == "studio"
    kinds = ["plain"] if studio else list(PAINTERS)[plan.setting == "wild" :]
    surface = kinds[rng.integers(len(kinds))]
    target = np.array(
        [*CENTRE - (0, 0 if activity == "air" else 50), 130 if activity == "air" else 20]
    )
    camera = random_camera(plan.size, target, count, rng)
    size, girth_mm = random_build(rng)
    action, motions = str(activity), []
    for side in sides:
        outward = 1 if side == "right" else -1
        home = CENTRE + np.array([outward * 110 * (count - 1), 0])
        reach = np.array([outward * (75 if count == 1 else 25), 35])
        strokes = activities.make_strokes(activity, plan.seconds, home, reach, rng)
        if plan.weak:
            action, strokes = _prompted(plan.seconds, home, reach, rng)
        if activity == "air" and not plan.weak:
            posture = activities.raised_posture(
                unit(camera.position - target) * (outward, 1, 1), rng
            )
        else:
            posture = activities.working_posture(strokes, rng)
        motions.append(Motion(Rig(side, size, girth_mm), posture, strokes, rng))
    if activity != "air":
        others = (random_camera(plan.size, target, count, rng) for _ in range(_CAMERAS_TRIED))
        camera = min([camera, *others], key=partial(_hidden_fingertips, _presses(motions)))
    lighting, skin = random_lighting(rng, studio=studio), random_skin(tone, rng)
    painting = PAINTERS[surface](rng)
    return Scene(plan, number, action, tone, surface, painting, camera, lighting, skin, (*motions,))


def _presses(motions: Sequence[Motion]) -> list[tuple[PosedHand, int]]:
    """Return each finger that the strokes use, with the hand in one of its strokes."""
    return [
        (motion.at((stroke.start + stroke.end) / 2), finger)
        for motion in motions
        for finger, stroke in {f: each for each in motion.strokes for f in each.fingers}.items()
    ]


def _hidden_fingertips(presses: Sequence[tuple[PosedHand, int]], camera: Camera) -> int:
    """Count those behind the hand. People set a camera up so that it sees their fingertips."""
    hidden = 0
    for hand, finger in presses:
        tip, points = (
            camera.project(hand.landmarks[FINGERTIPS[finger]]),
            camera.project(hand.vertices),
        )
        in_line = np.abs(points[:, :2] - tip[:2]).max(axis=1) < 4 * camera.pixels_per_mm
        hidden += bool((points[in_line, 2] < tip[2] - 20).any())
    return hidden


def _prompted(
    seconds: float, home: Array, reach: Array, rng: Generator
) -> tuple[str, list[Stroke]]:
    """Return a prompt's name, and a stroke that follows it from the first frame to the last."""
    name = _PROMPTED[rng.integers(len(_PROMPTED))]
    fingers = tuple(FINGERS.index(finger) for finger in PRESSING[name])
    path = tuple(map(tuple, home + 0.7 * reach * rng.uniform(-1, 1, (2 + int(seconds), 2))))
    hovering = Stroke(fingers, -0.2, seconds + 0.2, path, 0, rng.uniform(1.5, 8))
    if rng.random() < 0.4:
        return f"{name}_no-contact", [hovering]
    high = rng.random() < 0.5
    pressing = replace(hovering, force_n=activities.prompted_force_n(len(fingers), high, rng))
    return f"{name}_press_{'high' if high else 'low'}", [pressing]
