"""Paints the surface that the hands work on."""

import string
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SIDE_MM = 800
"""A painting is this many pixels of 1 mm across. Beyond its edges it repeats, mirrored."""

Painting = NDArray[Any]


def _colour(rng: Generator, vividness: float) -> NDArray[np.float32]:
    shade = rng.uniform(45, 235) * (1 + vividness * rng.random() * rng.uniform(-1, 1, 3))
    return shade.clip(15, 245).astype(np.float32)


def _noise(rng: Generator, columns: int, rows: int | None = None) -> Painting:
    coarse = rng.standard_normal((rows or columns, columns), np.float32)
    return cv2.resize(coarse, (SIDE_MM, SIDE_MM), interpolation=cv2.INTER_CUBIC)


def _tinted(shades: Painting, colour: NDArray[np.float32]) -> Painting:
    return cv2.merge([cv2.convertScaleAbs(shades, alpha=level) for level in colour.tolist()])


def _plain(rng: Generator) -> Painting:
    return _tinted(1 + 0.012 * (_noise(rng, 12) + _noise(rng, 400)), _colour(rng, 0.12))


def _wood(rng: Generator) -> Painting:
    grain = np.sin(5 * _noise(rng, 4, 24)) + _noise(rng, 20, 400)
    brown = rng.uniform(90, 220) * np.array([1, 0.8, 0.6], np.float32) ** rng.uniform(0.6, 1.7)
    return _tinted(1 + rng.uniform(0.03, 0.09) * grain, brown)


def _fabric(rng: Generator) -> Painting:
    weave = _noise(rng, 400, 60) + _noise(rng, 60, 400) + 0.4 * _noise(rng, 15)
    return _tinted(1 + rng.uniform(0.02, 0.08) * weave, _colour(rng, 0.7))


def _stone(rng: Generator) -> Painting:
    veins = np.abs(_noise(rng, 9) + 0.4 * _noise(rng, 40)).clip(max=0.4)
    speckle = rng.uniform(0.01, 0.12) * _noise(rng, 250)
    return _tinted(1 + rng.uniform(0, 0.8) * (veins - 0.4) + speckle, _colour(rng, 0.25))


def _keys(rng: Generator) -> Painting:
    painting, pitch = _plain(rng), int(rng.integers(17, 32))
    ink = (painting[0, 0] + np.uint8(128)).tolist()
    painting[::pitch] = painting[:, ::pitch] = ink
    for x, y in np.ndindex(SIDE_MM // pitch, SIDE_MM // pitch):
        letter = string.ascii_uppercase[(7 * x + 11 * y) % 26]
        origin = x * pitch + pitch // 3, y * pitch + 2 * pitch // 3
        cv2.putText(painting, letter, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.35, ink, 1, cv2.LINE_AA)
    return painting


def _printed(rng: Generator) -> Painting:
    painting = _fabric(rng) if rng.random() < 0.3 else _plain(rng)
    for _ in range(rng.integers(15, 140)):
        colour, size = _colour(rng, 0.9).tolist(), 6 + rng.exponential(35)
        points = (rng.uniform(0, SIDE_MM, 2) + rng.normal(0, size, (4, 2))).astype(np.int32)
        first, second = points[:2].tolist()
        match rng.integers(4):
            case 0:
                cv2.fillPoly(painting, [points], colour, cv2.LINE_AA)
            case 1:
                cv2.circle(painting, first, int(size / 2), colour, cv2.FILLED, cv2.LINE_AA)
            case 2:
                cv2.rectangle(painting, first, second, colour, cv2.FILLED)
            case _:
                cv2.line(painting, first, second, colour, int(rng.integers(1, 6)), cv2.LINE_AA)
    return painting


def paint_interface(rng: Generator) -> Painting:
    """Return what a projector might show: bright panels and labels, on a dark or a light ground."""
    painting = np.full((SIDE_MM, SIDE_MM, 3), _colour(rng, 0.6), np.uint8)
    for _ in range(rng.integers(40, 160)):
        corner, size = rng.integers(0, SIDE_MM, 2), rng.integers(15, 110, 2)
        colour = (255 * rng.beta(0.6, 0.6, 3)).tolist()
        cv2.rectangle(painting, corner.tolist(), (corner + size).tolist(), colour, cv2.FILLED)
        label = "".join(rng.choice(list(string.ascii_letters), size[0] // 12))
        origin, ink = np.add(corner, (3, size[1] // 2)).tolist(), [255 * (colour[1] < 128)] * 3
        cv2.putText(painting, label, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, 1, cv2.LINE_AA)
    return painting


PAINTERS: dict[str, Callable[[Generator], Painting]] = {
    "plain": _plain,
    "wood": _wood,
    "fabric": _fabric,
    "stone": _stone,
    "keys": _keys,
    "printed": _printed,
}
