"""The turned squares of a frame that the hand models look at."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.steps.decode import as_rgb


@dataclass(frozen=True)
class Region:
    """A square in frame pixels, turned clockwise by `angle` radians about its centre."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def view(self, image: Image, size: int, border: int) -> NDArray[np.uint8]:
        """Return the region as an upright RGB picture of `size` × `size`."""
        matrix = self._to_frame(size)
        # OpenCV counts from the centre of the first pixel, and we count from its corner.
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(image.pixels, matrix, (size, size), flags=flags, borderMode=border)
        return as_rgb(view, image)

    def to_frame(self, points_in_view: Points, size: int) -> Points:
        """Map positions in a view of `size` × `size` back to frame pixels."""
        matrix = self._to_frame(size)
        return points_in_view @ matrix[:, :2].T + matrix[:, 2]

    def around(self, scale: float, forward: float) -> Region:
        """Return the region moved towards its top by `forward` sides, and then scaled."""
        step = forward * self.side
        x, y = self.x + step * math.sin(self.angle), self.y - step * math.cos(self.angle)
        return Region(x, y, self.side * scale, self.angle)

    def _to_frame(self, size: int) -> NDArray[np.float64]:
        turn = rotation(self.angle) * self.side / size
        return np.column_stack([turn, (self.x, self.y) - turn.sum(axis=1) * size / 2])


def rotation(angle: float) -> NDArray[np.float64]:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def pointing_angle(wrist: Points, knuckle: Points) -> float:
    """Return the angle of a region in which the hand points straight up."""
    return math.atan2(knuckle[0] - wrist[0], wrist[1] - knuckle[1])
