"""The paper's augmentation: flips, rotation, scale, shift, colour, blur and sharpening."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.paper import CROP_SIZE
from pvpp_train.examples import Example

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

    def apply(self, example: Example, rng: np.random.Generator, size: int = CROP_SIZE) -> Example:
        """Return a changed copy, whose pixels are `size` × `size`."""
        moved = self._move(example, rng)
        pixels: NDArray[Any] = cv2.resize(moved.pixels, (size, size), interpolation=cv2.INTER_AREA)
        pixels = self._refocus(cv2.transform(pixels, self._colour_matrix(pixels, rng)), rng)
        return replace(moved, pixels=pixels)

    def _move(self, example: Example, rng: np.random.Generator) -> Example:
        is_warped = self.warp_chance == 1 or rng.random() < self.warp_chance
        angle, zoom, *shift = rng.uniform(-1, 1, 4) * is_warped
        # In units of the crop's side, so that it holds for a map of any size.
        matrix = cv2.getRotationMatrix2D((0.5, 0.5), angle * self.degrees, 1 + zoom * self.scale)
        matrix[:, 2] += self.shift * np.array(shift)
        if self.flip and rng.random() < 0.5:
            matrix[0] = (0, 0, 1) - matrix[0]

        def warp(picture: NDArray[Any], flags: int = cv2.INTER_LINEAR) -> NDArray[Any]:
            side = len(picture)
            scaled = matrix * (1, 1, side - 1)
            border = cv2.BORDER_REPLICATE
            return cv2.warpAffine(picture, scaled, (side, side), flags=flags, borderMode=border)

        bins, odds = example.bins, example.odds
        if odds is not None:
            thirds = np.split(odds.astype(np.float32), 3, axis=2)
            odds = np.dstack([warp(third) for third in thirds])
        bins = None if bins is None else warp(bins, cv2.INTER_NEAREST)
        return Example(warp(example.pixels), example.label, bins, odds)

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
