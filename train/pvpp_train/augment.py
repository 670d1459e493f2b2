"""Changes crops at random: the paper's flips, warps, colour and focus, and a camera's faults."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pvpp.paper import CROP_SIZE
from pvpp_bench.data.actions import NO_LABEL
from pvpp_train.examples import Example

_FINGERTIP_CHANCE = 0.9
_LUMA = np.array([0.299, 0.587, 0.114])
_CROSS_WITH_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)


@dataclass(frozen=True)
class Augmentation:
    """The most that each change can be. Scale, shift and colour are fractions."""

    flip: bool = True
    warp_chance: float = 0.2
    """Of being turned, scaled and shifted."""
    degrees: float = 10
    scale: float = 0.1
    shift: float = 0.06
    colour: float = 0.3
    blur_chance: float = 0.2
    """And the same chance of sharpening."""
    stretch: float = 0
    quarter_turn_chance: float = 0
    fault_chance: float = 0
    """Of each of these: another tone curve, motion blur, noise, and JPEG compression."""
    window: float = 1
    """The share of the crop's side that is kept, mostly around a fingertip."""

    def apply(self, example: Example, rng: np.random.Generator, size: int = CROP_SIZE) -> Example:
        """Return a changed copy, at the scale of a crop of `size` × `size`."""
        matrix, side = self._placement(example, rng), round(size * self.window)

        def warp(picture: NDArray[Any], full: int, flags: int = cv2.INTER_LINEAR) -> NDArray[Any]:
            scaled = (full - 1) * matrix / (len(picture) - 1, len(picture) - 1, 1)
            shape, border = (round(full * self.window),) * 2, cv2.BORDER_REPLICATE
            return cv2.warpAffine(picture, scaled, shape, flags=flags, borderMode=border)

        pixels = warp(example.pixels, size * max(round(len(example.pixels) / size), 1))
        pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        pixels = self._refocus(cv2.transform(pixels, self._colour_matrix(pixels, rng)), rng)
        for fault in _FAULTS if self.fault_chance else ():
            pixels = fault(pixels, rng) if rng.random() < self.fault_chance else pixels
        bins, odds = example.bins, example.odds
        if odds is not None:
            thirds = np.split(odds.astype(np.float32), 3, axis=2)
            odds = np.dstack([warp(third, len(third)) for third in thirds])
        bins = None if bins is None else warp(bins, CROP_SIZE, cv2.INTER_NEAREST)
        heights = example.heights
        heights = None if heights is None else warp(heights, len(heights), cv2.INTER_NEAREST)
        label = example.label if self.window == 1 else NO_LABEL
        return Example(pixels, label, bins, odds, heights=heights)

    def _placement(self, example: Example, rng: np.random.Generator) -> NDArray[Any]:
        """Return a 2×3 matrix in units of the crop's side, so that it holds for any map."""
        is_warped = self.warp_chance == 1 or rng.random() < self.warp_chance
        angle, zoom, *shift = rng.uniform(-1, 1, 4) * is_warped
        angle *= self.degrees
        if self.quarter_turn_chance and rng.random() < self.quarter_turn_chance:
            angle += 90 * rng.integers(1, 4)
        matrix: NDArray[Any] = cv2.getRotationMatrix2D((0.5, 0.5), angle, 1 + zoom * self.scale)
        if self.stretch:
            widening = np.exp(self.stretch * rng.uniform(-0.5, 0.5) * np.array([[1], [-1]]))
            matrix = (matrix - (0, 0, 0.5)) * widening + (0, 0, 0.5)
        matrix[:, 2] += self.shift * np.array(shift)
        if self.flip and rng.random() < 0.5:
            matrix[0] = (0, 0, 1) - matrix[0]
        if self.window < 1:
            middle = rng.uniform(0.2, 0.8, 2)
            if example.fingertips is not None and rng.random() < _FINGERTIP_CHANCE:
                # Between two tips, a window holds more of them.
                tip, other = rng.choice(example.fingertips, 2)
                middle = matrix @ (*(0.7 * tip + 0.3 * other), 1)
            matrix[:, 2] -= middle - self.window * rng.uniform(0.3, 0.7, 2)
        return matrix

    def _colour_matrix(self, pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        """Brightness, contrast, saturation, hue and white balance, as one 3×4 matrix."""
        amounts = self.colour * rng.random() * rng.uniform(-1, 1, 7)
        brightness, contrast, saturation = 1 + amounts[:3]
        mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
        mixing = (np.eye(3) + amounts[3] * _CROSS_WITH_GREY) @ mixing
        gains = brightness * (1 + amounts[4:, None] / 3)
        grey = _LUMA @ cv2.mean(pixels)[:3]
        return np.hstack([gains * contrast * mixing, gains * (1 - contrast) * grey])

    def _refocus(self, pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        choice = rng.random()
        if choice >= 2 * self.blur_chance:
            return pixels
        blurred = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.7, 1.6) * len(pixels) / CROP_SIZE)
        return blurred if choice < self.blur_chance else cv2.addWeighted(pixels, 2, blurred, -1, 0)


PAPER_AUGMENTATION = Augmentation()
STRONG_AUGMENTATION = Augmentation(
    warp_chance=1,
    degrees=20,
    scale=0.15,
    colour=0.4,
    stretch=0.3,
    quarter_turn_chance=0.2,
    fault_chance=0.3,
)
"""For simulated crops, which real cameras differ from in more ways than the paper's do."""


def _bend_tones(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    levels = np.linspace(0, 1, 256) ** rng.lognormal(0.1, 0.2)
    levels += rng.uniform(-0.2, 1) * (levels**2 * (3 - 2 * levels) - levels)
    return cv2.LUT(pixels, (255 * levels).round().astype(np.uint8))


def _smear(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    streak = np.zeros((5, 5), np.float32)
    x, y = rng.integers(-1, 2, 2).tolist()
    streak[2, 2] = 1
    streak[2 + y, 2 + x] = streak[2 - y, 2 - x] = rng.uniform(0.2, 1)
    return cv2.filter2D(pixels, -1, streak / streak.sum())


def _add_noise(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    most = int(rng.integers(2, 9))
    return cv2.add(pixels, rng.integers(-most, most + 1, pixels.shape, np.int8), dtype=cv2.CV_8U)


def _compress(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    jpeg = simplejpeg.encode_jpeg(pixels, int(rng.integers(45, 95)), colorsubsampling="420")
    return np.asarray(simplejpeg.decode_jpeg(jpeg))


_FAULTS = _bend_tones, _smear, _add_noise, _compress
