"""Draws training crops directly: only the pixels around a hand, from many cameras and lights."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pvpp_bench.data.labelled import label_of_touches, onto_crop
from pvpp_runtime.bundle.bins import LOGITS_SIZE, to_bins
from pvpp_runtime.parts.skeleton import FINGERTIPS, palm_size
from pvpp_runtime.steps.crop import crop_box
from pvpp_train.examples import HEIGHT_EDGES_MM, Example, fingertips_in_crop
from pvpp_train.simulator import truth
from pvpp_train.simulator.camera import Camera
from pvpp_train.simulator.contact import sensor_kpa
from pvpp_train.simulator.posing import PosedHand
from pvpp_train.simulator.raster import rasterize
from pvpp_train.simulator.render import Photographer
from pvpp_train.simulator.scene import Moment, Scene, another_view

MOMENTS, VIEWS = 4, 2
"""Of each scene, and of each moment. Posing and preparing a hand is a good part of the work."""

_SIDE = 256
_TRACED_SIDE = 320  # The path tracer has one path for a pixel, so its edges need shrinking.
_LANDMARK_ERROR_PALMS = 0.04
_PRESS_CHANCE = 0.6


def draw_crops(scene: Scene) -> Iterator[Example]:
    rng = np.random.default_rng([scene.plan.seed, scene.number, 3])
    for number in range(MOMENTS):
        which = rng.integers(len(scene.motions))
        seconds = (number + rng.random()) / MOMENTS * scene.plan.seconds
        if rng.random() < _PRESS_CHANCE:  # Taps are short, so few moments would fall in one.
            stroke = min(scene.motions[which].strokes, key=lambda each: abs(each.end - seconds))
            seconds = rng.uniform(stroke.start, stroke.end)
        moment = scene.at(seconds)
        hand = moment.hands[which]
        for _ in range(VIEWS):
            yield from _crop(another_view(scene, hand, rng), moment, hand, rng)


def _crop(scene: Scene, moment: Moment, hand: PosedHand, rng: Generator) -> Iterator[Example]:
    """Yield `hand` as the runtime would crop it, unless most of it is out of the frame."""
    camera = scene.camera
    landmarks = camera.project(hand.landmarks)[:, :2]
    tracked = landmarks + rng.normal(0, _LANDMARK_ERROR_PALMS * palm_size(landmarks), (21, 2))
    if scene.plan.setting == "wide":  # On real hands, the tracker often draws the wrist in.
        middle = tracked[FINGERTIPS].mean(axis=0)
        tracked = middle + rng.uniform(0.72, 1) * (tracked - middle)
    box = crop_box(tracked, camera.width, camera.height)
    if 2 * min(box.width, box.height) < max(box.width, box.height, 100):
        return
    side = _TRACED_SIDE if scene.plan.renderer == "path" else max(box.width, box.height)
    pixels = Photographer(replace(scene, camera=camera.cropped(box, side)), rng).take(moment)
    homography = truth.sensor_pose(camera).homography
    assert homography
    yield Example(
        np.asarray(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)),
        label_of_touches(truth.true_hand(hand, camera).touches),
        to_bins(onto_crop(sensor_kpa(moment.hands), homography, box))[::2, ::2],
        fingertips=fingertips_in_crop(landmarks, box),
        heights=_heights(moment, camera.cropped(box, LOGITS_SIZE)),
    )


def _heights(moment: Moment, camera: Camera) -> NDArray[np.uint8]:
    classes = np.zeros((camera.height, camera.width), np.uint8)
    for hand in sorted(moment.hands, key=lambda hand: -camera.project(hand.landmarks)[9, 2]):
        seen = rasterize(camera.project(hand.vertices), hand.faces, camera.width, camera.height)
        heights_mm = seen.blend @ hand.vertices[:, 2]
        classes[seen.rows, seen.columns] = 1 + np.digitize(heights_mm, HEIGHT_EDGES_MM)
    return classes
