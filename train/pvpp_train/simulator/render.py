"""Photographs a scene: either renderer's picture, the projector, and then the camera's flaws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pvpp_train.simulator.desk import backdrop, seen_on_surface
from pvpp_train.simulator.fast import draw_fast
from pvpp_train.simulator.lighting import Lamp, Lighting, to_linear, to_pixels
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.posing import PosedHand
from pvpp_train.simulator.scene import CENTRE, Moment, Projector, Scene

_NOISE_MARGIN = 64


@dataclass(frozen=True, eq=False)
class Shot:
    seconds: float
    pixels: NDArray[np.uint8]
    """RGB."""
    hands: list[PosedHand]


def film(scene: Scene, fps: float) -> Iterator[Shot]:
    photographer = Photographer(scene, np.random.default_rng([scene.plan.seed, scene.number, 1]))
    for seconds in (np.arange(max(round(scene.plan.seconds * fps), 1)) / fps).tolist():
        moment = scene.at(seconds)
        yield Shot(seconds, photographer.take(moment), moment.hands)


class Photographer:
    """Holds what stays the same between a scene's frames."""

    def __init__(self, scene: Scene, rng: Generator) -> None:
        camera = scene.camera
        self._scene, self._rng, self._backdrop = scene, rng, backdrop(scene.desk, camera)
        self._draw = draw_fast
        if scene.plan.renderer == "path":
            from pvpp_train.simulator.tracer import path_trace

            self._draw = path_trace
        shape = camera.height + _NOISE_MARGIN, camera.width + _NOISE_MARGIN, 3
        grain = rng.standard_normal(shape, np.float32)
        self._noise = np.rint(camera.noise_levels * grain).astype(np.int8)

    def take(self, moment: Moment) -> NDArray[np.uint8]:
        scene, camera = self._scene, self._scene.camera
        picture = self._draw(scene, self._backdrop, moment)
        if scene.projector:
            picture = self._under_projector(picture, scene.projector, moment)
        x, y = self._rng.integers(_NOISE_MARGIN, size=2)
        noise = self._noise[y : y + camera.height, x : x + camera.width]
        blurred = cv2.GaussianBlur(picture, (0, 0), camera.blur_pixels)
        return np.asarray(cv2.add(blurred, noise, dtype=cv2.CV_8U))

    def _under_projector(
        self, picture: NDArray[np.uint8], projector: Projector, moment: Moment
    ) -> NDArray[np.uint8]:
        """Light adds up, so draw the moment again in the beam alone, and mix the two."""
        scene, sky = self._scene, self._scene.lighting.sky
        towards = unit(scene.camera.position - (*CENTRE, 0) + (60, 0, 60))
        beam = Lamp(towards, np.full(3, scene.lighting.on_surface.mean() / towards[2]), 0.01)
        alone = Lighting(replace(sky, colour=1e-4 * sky.colour), (beam,))
        in_beam = self._draw(replace(scene, lighting=alone), self._backdrop, moment)
        pattern = to_linear(seen_on_surface(projector.picture, scene.camera))
        pattern *= projector.share / to_linear(projector.picture[::8, ::8]).mean()
        return to_pixels((1 - projector.share) * to_linear(picture) + pattern * to_linear(in_beam))
