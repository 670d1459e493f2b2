"""Motion without pictures: hands' joints as cameras would see them, for the forecaster."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from pvpp.forecast import ACTIONS
from pvpp_bench.data.tracks import Track
from pvpp_runtime.parts.glb import Array
from pvpp_runtime.steps.forecast.coding import as_complex
from pvpp_train.simulator import activities
from pvpp_train.simulator.activities import Activity
from pvpp_train.simulator.camera import random_camera
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.motion import Motion
from pvpp_train.simulator.posing import Pose, Rig, random_build

_ROUND: tuple[Activity, ...] = (
    "tap",
    "press",
    "type",
    "drag",
    "tap",
    "hover",
    "tour",
    "type",
    "air",
)
_SECONDS = 4
_TIMES = np.arange(30 * _SECONDS) / 30
_VIEWS, _GESTURES = 4, 2
_TARGET = np.array([0.0, -50, 20])


def simulate_tracks(seed: int, number: int) -> list[Track]:
    """Return one hand's activity from several cameras, and some free gestures of the same hand."""
    rng = np.random.default_rng([seed, number, 2])
    activity = _ROUND[number % len(_ROUND)]
    rig = Rig("right", *random_build(rng))
    reach = np.array([rng.choice([75, 25]), 35])
    strokes = activities.make_strokes(activity, _SECONDS, np.zeros(2), reach, rng)
    posture = (
        activities.raised_posture(unit(np.array([0.0, 1, 1])), rng)
        if activity == "air"
        else activities.working_posture(strokes, rng)
    )
    poses = list(map(Motion(rig, posture, strokes, rng).at, _TIMES.tolist()))
    joints, contacts = (
        np.array([p.landmarks for p in poses]),
        np.array([p.forces_n > 0 for p in poses]),
    )
    action = next((name for name in ACTIONS if name == activity), None)
    return [
        *(Track("right", _seen(joints, rng), contacts, action) for _ in range(_VIEWS)),
        *(Track("right", _seen(free, rng), _stray_contacts(rng)) for free in _gestures(rig, rng)),
    ]


def _seen(joints: Array, rng: Generator) -> Any:
    camera = random_camera((1280, 720), _TARGET, 1, rng)
    pixels = camera.project(joints.reshape(-1, 3))[:, :2].reshape(len(joints), -1, 2)
    return as_complex(pixels).astype(np.complex64)


def _gestures(rig: Rig, rng: Generator) -> Iterator[Array]:
    """Yield a hand that reaches, turns and changes its shape at any pace, as in real footage."""
    shapes = np.array([_shape(rig, rng) for _ in range(4)])
    for _ in range(_GESTURES):
        shape = _wander(rng.dirichlet(np.full(len(shapes), 0.3), 40), rng)
        joints = np.einsum("ts,sjc->tjc", shape / shape.sum(axis=1, keepdims=True), shapes)
        turns = Rotation.from_rotvec(_wander(rng.normal(0, rng.uniform(0, 0.35), (40, 3)), rng))
        turn = (turns * Rotation.from_rotvec(rng.normal(0, 0.7, 3))).as_matrix()
        places = _wander(rng.normal(0, np.exp(rng.uniform(1, 4.3)), (40, 3)), rng)
        yield joints @ turn.swapaxes(1, 2) + places[:, None] + _TARGET


def _shape(rig: Rig, rng: Generator) -> Array:
    held = activities.raised_posture(np.array([0.0, 0, 1]), rng)
    bends = held.bends + rng.uniform(0, 1, (5, 1)) ** 3 * (0.6, 0.9, 0.5)
    zeros = np.zeros(5)
    landmarks = rig.pose(
        Pose(np.eye(3), bends, held.spreads, 200, zeros, zeros, held.free)
    ).landmarks
    return np.asarray(landmarks - landmarks[0])


def _wander(values: Array, rng: Generator) -> Array:
    """Pass through `values` smoothly at an uneven pace, and rest at some."""
    times = np.cumsum(np.exp(rng.uniform(-1, 0.5) + rng.normal(0, 0.45, len(values))).clip(0.15))
    held = np.maximum.accumulate(
        np.arange(len(values)) * (rng.random(len(values)) > rng.uniform(0, 0.6))
    )
    path = PchipInterpolator(times - times[1], values[held])(_TIMES)
    return np.asarray(gaussian_filter1d(path, rng.uniform(0.3, 2.5), axis=0, mode="nearest"))


def _stray_contacts(rng: Generator) -> Any:
    """Contacts that don't follow the motion, or none: a hand may be holding something."""
    waves = gaussian_filter1d(rng.normal(size=(len(_TIMES), 5)), rng.uniform(3, 20), axis=0)
    return waves / waves.std() > (rng.normal(0, 1) if rng.random() < 0.5 else np.inf)
