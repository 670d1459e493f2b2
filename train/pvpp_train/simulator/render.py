"""Draws a scene's frames: the surface, the shadows, the hands, and then the camera's flaws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator import skin
from pvpp_train.simulator.lighting import GAMMA, surface_light
from pvpp_train.simulator.mesh import hand_mesh
from pvpp_train.simulator.posing import PosedHand
from pvpp_train.simulator.raster import rasterize
from pvpp_train.simulator.scene import Scene
from pvpp_train.simulator.surfaces import SIDE_MM

_NOISE_MARGIN = 64
_MAX_SMEAR_PIXELS = 20


@dataclass(frozen=True, eq=False)
class Shot:
    seconds: float
    pixels: NDArray[np.uint8]
    """RGB."""
    hands: list[PosedHand]


def film(scene: Scene, fps: float) -> Iterator[Shot]:
    camera, rng = scene.camera, np.random.default_rng([scene.plan.seed, scene.number, 1])
    width, height = camera.width, camera.height
    # The painting's middle lies under the hands, and its rows run towards the person.
    from_painting = np.array([[1, 0, -SIDE_MM / 8], [0, -1, SIDE_MM / 4], [0, 0, 1]])
    to_pixels = camera.surface_to_pixels @ from_painting
    surface = cv2.warpPerspective(
        scene.painting, to_pixels, (width, height), borderMode=cv2.BORDER_REFLECT
    )
    bounce = (np.array(cv2.mean(surface)[:3]) / 255) ** GAMMA
    grain = rng.standard_normal((height + _NOISE_MARGIN, width + _NOISE_MARGIN, 3), np.float32)
    noise = np.rint(camera.noise_levels * grain).astype(np.int8)
    for seconds in (np.arange(max(round(scene.plan.seconds * fps), 1)) / fps).tolist():
        hands = {motion: motion.at(seconds) for motion in scene.motions}
        light = surface_light(scene.lighting, camera, [hand.vertices for hand in hands.values()])
        picture = cv2.multiply(surface, light, dtype=cv2.CV_8U)
        for motion in sorted(hands, key=lambda m: -camera.project(hands[m].landmarks)[9, 2]):
            hand = hands[motion]
            travel = np.outer((0, camera.exposure_seconds), motion.velocity(seconds))
            start, end = camera.project(hand.landmarks[9] + travel)[:, :2]
            _draw_hand(picture, scene, hand, bounce, end - start)
        x, y = rng.integers(_NOISE_MARGIN, size=2)
        blurred = cv2.GaussianBlur(picture, (0, 0), camera.blur_pixels)
        noisy = cv2.add(blurred, noise[y : y + height, x : x + width], dtype=cv2.CV_8U)
        yield Shot(seconds, np.asarray(noisy), list(hands.values()))


def _draw_hand(
    picture: NDArray[Any], scene: Scene, hand: PosedHand, bounce: Array, smear: Array
) -> None:
    camera, faces = scene.camera, hand_mesh().faces
    faces = faces if hand.side == "right" else faces[:, ::-1]
    covered = rasterize(camera.project(hand.vertices), faces, camera.width, camera.height)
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
