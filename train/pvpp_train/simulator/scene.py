"""A scene: everything that a clip is drawn from, chosen by a seed and a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator

from pvpp import Side
from pvpp_runtime.parts.glb import Array
from pvpp_runtime.parts.skeleton import FINGERTIPS
from pvpp_train.simulator import activities, wide
from pvpp_train.simulator.activities import Activity
from pvpp_train.simulator.assets import load_assets
from pvpp_train.simulator.camera import Camera, random_camera
from pvpp_train.simulator.contact import SURFACE_MM
from pvpp_train.simulator.desk import Desk, wide_desk
from pvpp_train.simulator.lighting import Lighting, random_lighting
from pvpp_train.simulator.mesh import hand_mesh, unit
from pvpp_train.simulator.motion import Motion
from pvpp_train.simulator.posing import PosedHand, Rig, random_build
from pvpp_train.simulator.skin import SKIN_TONES, Skin, random_skin, varied_skin
from pvpp_train.simulator.surfaces import PAINTERS, Painting, paint_interface

Setting = Literal["any", "studio", "wild", "wide"]
Renderer = Literal["fast", "path"]

# Seven, so that each meets all six skin tones in turn.
_ROUND: tuple[Activity, ...] = ("press", "tap", "drag", "hover", "type", "press", "air")
_PROMPTED = ("index", "thumb", "middle", "ring", "pinky", "index-and-thumb", "fingers")
_CAMERAS_TRIED = 3
_NEAR_MM = 15
_PROJECTOR_CHANCE = 0.1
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
    """A studio has plain surfaces under white light, and the wild has patterned ones under tinted
    light. Any is either. The wide world adds all that wide.py and desk.py do."""
    weak: bool = False
    """Whether one hand follows a prompt throughout, as in a recording."""
    bearing_degrees: float | None = 0
    """How far round the table the camera stands, from facing the person."""
    projected: float | None = None
    """A projected interface's share of the light. It varies only in the wide world."""
    assets: tuple[str, ...] = ()
    """Folders with more hands and pictures, for the wide world."""
    renderer: Renderer = "fast"


@dataclass(frozen=True, eq=False)
class Moment:
    seconds: float
    hands: list[PosedHand]
    velocities: list[Array]


@dataclass(frozen=True, eq=False)
class Projector:
    """It stands beside the camera, and gives `share` of the light."""

    picture: Painting
    share: float


@dataclass(frozen=True, eq=False)
class Scene:
    plan: Plan
    number: int
    action: str
    skin_tone: int
    surface: str
    desk: Desk
    camera: Camera
    lighting: Lighting
    skin: Skin
    motions: tuple[Motion, ...]
    projector: Projector | None = None

    def at(self, seconds: float) -> Moment:
        hands = [motion.at(seconds) for motion in self.motions]
        return Moment(seconds, hands, [motion.velocity(seconds) for motion in self.motions])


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
    is_wide, assets = plan.setting == "wide", load_assets(plan.assets)
    mesh = assets.hands[rng.integers(len(assets.hands))] if is_wide else hand_mesh()
    camera = _camera(plan, activity, count, rng)
    size, girth_mm = random_build(rng)
    girth_mm += rng.uniform(0, 0.9) if is_wide else 0
    action, motions = str(activity), []
    for side in sides:
        outward = 1 if side == "right" else -1
        home = CENTRE + np.array([outward * 110 * (count - 1), 0])
        reach = np.array([outward * (75 if count == 1 else 25), 35])
        strokes = activities.make_strokes(activity, plan.seconds, home, reach, rng)
        if plan.weak:
            action = _random_prompt(rng)
            strokes = activities.prompted_strokes(action, plan.seconds, home, reach, rng)
        elif is_wide:
            strokes = wide.lighter_strokes(strokes, rng)
        if activity == "air" and not plan.weak:
            towards_camera = unit(camera.position - _target(activity)) * (outward, 1, 1)
            posture = activities.raised_posture(towards_camera, rng)
        else:
            posture = (wide.wide_posture if is_wide else activities.working_posture)(strokes, rng)
        motions.append(Motion(Rig(side, size, girth_mm, mesh), posture, strokes, rng))
    if activity != "air":
        others = (_camera(plan, activity, count, rng) for _ in range(_CAMERAS_TRIED))
        camera = min([camera, *others], key=partial(_hidden_fingertips, _presses(motions)))
    lighting, skin = random_lighting(rng, studio=studio), random_skin(mesh, tone, rng)
    desk = Desk(PAINTERS[surface](rng))
    if is_wide:
        desk, skin = wide_desk(desk.painting, assets, rng), varied_skin(skin, mesh, rng)
        lighting = _lighting(plan, desk, skin, rng)
    parts = desk, camera, lighting, skin, tuple(motions), _projector(plan, rng)
    return Scene(plan, number, action, tone, surface, *parts)


def another_view(scene: Scene, hand: PosedHand, rng: Generator) -> Scene:
    """Return the same hands and desk in other light, for another camera that sees `hand` well."""
    plan, heights_mm = scene.plan, hand.pads[:, 2]
    tips = [(hand, finger) for finger, height in enumerate(heights_mm) if height < _NEAR_MM]
    cameras = (_camera(plan, scene.action, len(scene.motions), rng) for _ in range(_CAMERAS_TRIED))
    camera = min(cameras, key=partial(_hidden_fingertips, tips))
    return replace(scene, camera=camera, lighting=_lighting(plan, scene.desk, scene.skin, rng))


def _target(activity: str) -> Array:
    return np.array([*CENTRE, 130] if activity == "air" else [*CENTRE - (0, 50), 20])


def _camera(plan: Plan, activity: str, hands: int, rng: Generator) -> Camera:
    if plan.setting == "wide":
        return wide.wide_camera(plan.size, _target(activity), hands, rng)
    bearing = rng.uniform(0, 360) if plan.bearing_degrees is None else plan.bearing_degrees
    return random_camera(plan.size, _target(activity), hands, rng, bearing)


def _lighting(plan: Plan, desk: Desk, skin: Skin, rng: Generator) -> Lighting:
    if plan.setting != "wide":
        return random_lighting(rng, studio=plan.setting == "studio")
    return wide.wide_lighting(float(desk.reflectance.mean() + skin.colours[::50].mean()) / 2, rng)


def _projector(plan: Plan, rng: Generator) -> Projector | None:
    share = plan.projected
    if share is None and plan.setting == "wide" and rng.random() < _PROJECTOR_CHANCE:
        share = rng.uniform(0.15, 0.6)
    return Projector(paint_interface(rng), share) if share else None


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


def _random_prompt(rng: Generator) -> str:
    manner = rng.choice(["no-contact", "press_low", "press_high"], p=[0.4, 0.3, 0.3])
    return f"{rng.choice(_PROMPTED)}_{manner}"
