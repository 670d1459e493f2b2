"""Simulated scenes with a script of the test's own, under the paper's camera."""

from dataclasses import replace
from functools import cache

import numpy as np

from pvpp import Frame
from pvpp_train.simulator.activities import working_posture
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.motion import Motion, Stroke
from pvpp_train.simulator.posing import Rig
from pvpp_train.simulator.render import film
from pvpp_train.simulator.scene import Plan, make_scene
from pvpp_train.simulator.truth import true_surface

SIZE = (960, 540)
MIDDLE = np.array([300.0, -270, 0])
INDEX_AT = (290, -215)


def press(start, end, at=INDEX_AT, fingers=(1,), force_n=10):
    return Stroke(fingers, start, end, (at,), force_n, hover_mm=12)


def scripted(seconds, right=(), left=(), size=SIZE, target=MIDDLE, **camera):
    rng = np.random.default_rng(1)
    open_hand = working_posture([press(0, 1, fingers=range(5))], rng)
    motions = tuple(
        Motion(Rig(side, 0.95, 0.5), open_hand, strokes, rng)
        for side, strokes in (("right", right), ("left", left))
        if strokes
    )
    scene = make_scene(Plan(seed=5, seconds=1, size=size, setting="studio"), 1)
    return replace(
        scene,
        plan=replace(scene.plan, seconds=seconds),
        motions=motions,
        camera=aimed_camera(size, target, **{"span_mm": 620} | camera),
    )


def pictures(scene, fps=30):
    return [shot.pixels for shot in film(scene, fps)]


def pad_mm(scene, hand=0, finger=1):
    """Where a finger really is in the middle of a scene, as on a page. It sways off its aim."""
    return scene.motions[hand].at(scene.plan.seconds / 2).pads[finger, :2] * (1, -1)


def holding_scene():
    """A third of a second of the right index finger pressing near INDEX_AT."""
    return scripted(1 / 3, [press(-1, 2)])


@cache
def holding():
    return pictures(holding_scene())


@cache
def tapping():
    """A second with two taps of the right index finger, which ends in the air."""
    return pictures(scripted(1, [press(0.15, 0.35), press(0.6, 0.8)]))


def frames(pixels):
    return [Frame.rgb(each) for each in pixels]


def surface_of(camera, left=0, top=0, width=600, height=450):
    """A rectangle of the simulated table, in millimetres as on a page."""
    return true_surface(camera, (left, top), (width, height))
