"""The fast renderer: the desk, the shadows on it, and then each hand."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator import skin
from pvpp_train.simulator.desk import Backdrop
from pvpp_train.simulator.lighting import GAMMA, surface_light
from pvpp_train.simulator.posing import PosedHand
from pvpp_train.simulator.raster import rasterize
from pvpp_train.simulator.scene import Moment, Scene

_MAX_SMEAR_PIXELS = 20


def draw_fast(scene: Scene, backdrop: Backdrop, moment: Moment) -> NDArray[np.uint8]:
    """Return the RGB picture of `moment`. Fingers don't shade each other in it."""
    camera = scene.camera
    light = surface_light(scene.lighting, camera, moment.hands)
    if backdrop.is_room is not None:
        light[backdrop.is_room] = scene.lighting.on_surface ** (1 / GAMMA)
    picture = np.asarray(cv2.multiply(backdrop.pixels, light, dtype=cv2.CV_8U), np.uint8)
    bounce = (np.array(cv2.mean(backdrop.pixels)[:3]) / 255) ** GAMMA
    moving = zip(moment.hands, moment.velocities, strict=True)
    for hand, velocity in sorted(moving, key=lambda pair: -camera.project(pair[0].landmarks)[9, 2]):
        travel = np.outer((0, camera.exposure_seconds), velocity)
        start, end = camera.project(hand.landmarks[9] + travel)[:, :2]
        _draw_hand(picture, scene, hand, bounce, end - start)
    return picture


def _draw_hand(
    picture: NDArray[Any], scene: Scene, hand: PosedHand, bounce: Array, smear: Array
) -> None:
    camera = scene.camera
    covered = rasterize(camera.project(hand.vertices), hand.faces, camera.width, camera.height)
    if not len(covered.rows):
        return
    shaded = skin.shade(scene.skin, hand, scene.lighting, camera.position, bounce)
    colours = skin.colour(covered.blend @ shaded).clip(0, 255).astype(np.uint8)
    length = min(float(np.hypot(*smear)), _MAX_SMEAR_PIXELS)
    if length < 1:
        picture[covered.rows, covered.columns] = colours
        return
    reach = int(length / 2) + 1
    top, left = (max(int(v.min()) - reach, 0) for v in (covered.rows, covered.columns))
    window = picture[top : covered.rows.max() + reach, left : covered.columns.max() + reach]
    layer = np.zeros((*window.shape[:2], 4), np.uint8)
    layer[covered.rows - top, covered.columns - left] = np.insert(colours, 3, 255, axis=1)
    streak = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    stops = reach + np.outer(np.linspace(-0.5, 0.5, 32), smear * length / np.hypot(*smear))
    np.add.at(streak, tuple(stops.round().astype(int).T[::-1]), 1 / len(stops))
    *planes, cover = cv2.split(cv2.filter2D(layer, -1, streak))
    behind = cv2.multiply(window, cv2.merge([cv2.bitwise_not(cover)] * 3), scale=1 / 255)
    window[:] = cv2.add(behind, cv2.merge(planes))
