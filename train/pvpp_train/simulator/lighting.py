"""Lamps, and the soft shadows that they cast on the surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.camera import Camera
from pvpp_train.simulator.posing import PosedHand

GAMMA = 2.2

_LEVELS = 6
_FINEST_MM = 1.3
_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** np.float32(GAMMA)


@dataclass(frozen=True, eq=False)
class Lamp:
    direction: Array
    """Towards it."""
    colour: Array
    softness: float
    """How much its shadows blur, for each mm that they fall."""


@dataclass(frozen=True, eq=False)
class Lighting:
    sky: Lamp
    """The light from all around, as a very wide lamp overhead."""
    lamps: tuple[Lamp, ...]

    @property
    def on_surface(self) -> Array:
        """The light on the surface, where no shadow falls."""
        return sum((lamp.colour * lamp.direction[2] for lamp in self.lamps), self.sky.colour)


def to_linear(pixels: NDArray[np.uint8]) -> Array:
    return np.asarray(cv2.LUT(pixels, _LINEAR), np.float32)


def to_pixels(linear: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(cv2.pow(linear.clip(1e-6), 1 / GAMMA), alpha=255))


def lamp_direction(lean: float, bearing: float) -> Array:
    """`lean` is from straight overhead. Both are in radians."""
    level = np.sin(lean)
    return np.array([level * np.cos(bearing), level * np.sin(bearing), np.cos(lean)])


def random_tint(spreads: tuple[float, float], rng: Generator) -> Array:
    """Return a colour near white. `spreads` are towards warm or cool, and green or magenta."""
    warmth, green = rng.normal(0, spreads)
    return np.exp([warmth, green, -1.3 * warmth])


def random_lighting(rng: Generator, *, studio: bool) -> Lighting:
    """A studio's light is white, soft and from above. Elsewhere it is tinted, and may be harsh."""
    tint = partial(random_tint, (0.02, 0.01) if studio else (0.13, 0.04), rng)
    brightness = tint() * (rng.uniform(0.9, 1.1) if studio else rng.uniform(0.55, 1.2))
    shares = rng.dirichlet((7, 6, 2.5)[: rng.integers(2, 4)])
    lamps = []
    for share in shares[1:]:
        lean, bearing = rng.uniform(0.1, 0.5 if studio else 0.95), rng.uniform(0, 2 * np.pi)
        direction = lamp_direction(lean, bearing)
        colour = share * brightness * np.sqrt(tint() / direction[2])
        lamps.append(Lamp(direction, colour, rng.uniform(0.15 if studio else 0.04, 0.3)))
    return Lighting(Lamp(np.array([0.0, 0, 1]), shares[0] * brightness, 0.65), tuple(lamps))


def surface_light(lighting: Lighting, camera: Camera, hands: Sequence[PosedHand]) -> Array:
    """Return the light on the surface at each pixel, in gamma-encoded RGB, under some hands."""
    lamps = (lighting.sky, *lighting.lamps)
    cell = max(_FINEST_MM * camera.pixels_per_mm, 2)
    # Whole cells at every level of the pyramid.
    columns, rows = (
        int(np.ceil(side / cell / 2**_LEVELS)) * 2**_LEVELS
        for side in (camera.width, camera.height)
    )
    shadows = [_shadow(lamp, camera, hands, cell, (rows, columns)) for lamp in lamps]
    falling = np.array([lamp.colour * lamp.direction[2] for lamp in lamps]).T
    mixing = np.column_stack([-0.93 * falling, falling.sum(axis=1)])
    light = cv2.pow(cv2.transform(cv2.merge(shadows), mixing), 1 / GAMMA)
    shown = light[: int(camera.height / cell) + 2, : int(camera.width / cell) + 2]
    enlarged = cv2.resize(shown, None, fx=cell, fy=cell)
    return np.asarray(enlarged[: camera.height, : camera.width], np.float32)


def _shadow(
    lamp: Lamp, camera: Camera, hands: Sequence[PosedHand], cell: float, shape: tuple[int, int]
) -> Array:
    """Drop each lit face's area into a pyramid of grids: the farther it falls, the coarser."""
    drops = []
    for hand in hands:
        vertices, faces = hand.vertices, hand.mesh.faces.T
        fall = vertices[:, 2:].clip(min=0) / np.float32(lamp.direction[2])
        landed = camera.project(vertices - fall * lamp.direction.astype(np.float32))
        landed[:, 2:] = fall
        a, b, c = landed.take(faces, axis=0)
        area = (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]
        # The faces that turn one way cover the shadow once, and so do those that turn the other.
        kept = np.flatnonzero(area > 0)
        drops.append(np.column_stack([(a[kept] + b[kept] + c[kept]) / 3, area[kept] / 2]))
    x, y, fall, area = np.concatenate(drops).T
    spread = np.maximum(lamp.softness * fall * camera.pixels_per_mm, 0.8 * np.sqrt(area))
    level = np.log2(spread / (0.7 * cell) + 1e-6).clip(0, _LEVELS - 1)
    shadow = np.zeros((shape[0] >> _LEVELS, shape[1] >> _LEVELS), np.float32)
    for index in reversed(range(_LEVELS)):
        shadow = np.asarray(cv2.pyrUp(shadow))
        near = np.flatnonzero(np.abs(level - index) < 1)
        side = cell * 2**index
        amounts = (1 - np.abs(level[near] - index)) * area[near] / side**2
        # pyrUp keeps the first cell's centre in place.
        _splat(shadow, (x[near] - cell / 2) / side, (y[near] - cell / 2) / side, amounts)
    return np.minimum(cv2.GaussianBlur(shadow, (3, 3), 0.6), 1)


def _splat(grid: Array, x: Array, y: Array, amounts: Array) -> None:
    rows, columns = grid.shape
    inside = (x >= 0) & (x < columns - 1) & (y >= 0) & (y < rows - 1)
    (right, column), (down, row) = np.modf(x[inside]), np.modf(y[inside])
    first = row.astype(np.intp) * columns + column.astype(np.intp)
    shares = np.array([1 - down, down])[:, None] * np.array([1 - right, right]) * amounts[inside]
    places = first + np.array([[[0], [1]], [[columns], [columns + 1]]])
    np.add.at(grid.reshape(-1), places.ravel(), shares.ravel().astype(np.float32))
