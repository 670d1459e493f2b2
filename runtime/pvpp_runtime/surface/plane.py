"""The geometry of a surface, in frames of one size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Hand, Peak, SurfaceImage
from pvpp.paper import CROP_SIZE
from pvpp.results import Points

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)

_MAX_IMAGE_SIDE = 1000


@dataclass(frozen=True, eq=False)
class Lens:
    """OpenCV's camera matrix and distortion, for pixels counted from the frame's corner."""

    matrix: NDArray[np.float64]
    distortion: NDArray[np.float64]

    def straighten(self, pixels: Points) -> Points:
        """Return where a lens without distortion would show `pixels`."""
        rays = (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        bent = np.hypot(*rays.T)
        radius = bent.copy()
        k1, k2 = self.distortion
        for _ in range(8):  # Newton's method. OpenCV's five fixed-point steps stop short.
            slope = np.maximum(1 + 3 * k1 * radius**2 + 5 * k2 * radius**4, 0.1)
            radius -= (radius * self._gain(radius**2) - bent) / slope
        return self._scaled(pixels, radius / np.maximum(bent, 1e-12))

    def bend(self, pixels: Points) -> Points:
        rays = (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        return self._scaled(pixels, self._gain((rays**2).sum(axis=1)))

    def _gain(self, radius_squared: Points) -> Points:
        k1, k2 = self.distortion
        gain: Points = 1 + k1 * radius_squared + k2 * radius_squared**2
        return gain

    def _scaled(self, pixels: Points, gains: Points) -> Points:
        centre = self.matrix[:2, 2]
        return centre + (pixels - centre) * gains[:, None]


@dataclass(frozen=True, eq=False)
class Plane:
    width_mm: float
    height_mm: float
    homography: NDArray[np.float64]
    """From straightened pixels to millimetres. Its divisor is positive below the horizon."""
    lens: Lens | None = None

    def to_mm(self, pixels: Points) -> Points:
        return project(self.homography, self.lens.straighten(pixels) if self.lens else pixels)

    def to_pixels(self, points_mm: Points) -> Points:
        pixels = project(np.linalg.inv(self.homography), points_mm)
        return self.lens.bend(pixels) if self.lens else pixels

    def shifted(self, x_mm: float, y_mm: float) -> "Plane":
        shift = np.array([[1, 0, x_mm], [0, 1, y_mm], [0, 0, 1]])
        return replace(self, homography=shift @ self.homography)

    def measure(self, peak: Peak, area_pixels: float, kpa_times_pixels: float) -> Peak:
        """Give `peak` its place, area and force. Across one fingertip, the scale barely changes."""
        offsets = np.array([(0, 0), (0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)])
        centre, right, left, below, above = self.to_mm(offsets + np.array([peak.x, peak.y]))
        (a, b), (c, d) = right - left, below - above
        pixel_mm2 = abs(float(a * d - b * c))
        return replace(
            peak,
            x_mm=float(centre[0]),
            y_mm=float(centre[1]),
            area_mm2=area_pixels * pixel_mm2,
            force_n=kpa_times_pixels * pixel_mm2 / 1000,
        )

    def top_down(self, hands: Iterable[Hand]) -> SurfaceImage:
        """Return the hands' maps in cells of 1 mm, or larger ones on a surface over a metre."""
        cell_mm = max(self.width_mm / _MAX_IMAGE_SIDE, self.height_mm / _MAX_IMAGE_SIDE, 1.0)
        sides = (math.ceil(side / cell_mm - 1e-9) for side in (self.height_mm, self.width_mm))
        image = np.zeros(tuple(sides), np.uint8)
        for hand in hands:
            if (bins := hand.pressure_bins) is not None:
                self._paint(image, cell_mm, bins, hand)
        return SurfaceImage(cell_mm, image)

    def _paint(self, image: NDArray[Any], cell_mm: float, bins: NDArray[Any], hand: Hand) -> None:
        origin = np.array(hand.box[:2])
        stretch = np.array([hand.box.width, hand.box.height]) / CROP_SIZE
        outlines, _ = cv2.findContours(bins, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for x, y, width, height in map(cv2.boundingRect, outlines):
            corners = np.array([(x, y), (x + width, y), (x, y + height), (x + width, y + height)])
            cells = self.to_mm(origin + corners * stretch) / cell_mm
            bounds = cells.min(axis=0) - 1, cells.max(axis=0) + 2
            low, high = np.clip(bounds, 0, image.shape[::-1]).astype(int)
            rows, columns = np.mgrid[low[1] : high[1], low[0] : high[0]].reshape(2, -1)
            pixels = self.to_pixels((np.column_stack([columns, rows]) + 0.5) * cell_mm)
            in_crop = (pixels - origin) / stretch
            inside = ((in_crop >= 0) & (in_crop < CROP_SIZE)).all(axis=1)
            across, down = in_crop[inside].astype(int).T
            np.maximum.at(image, (rows[inside], columns[inside]), bins[down, across])


def project(homography: NDArray[Any], points: Points) -> Points:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    # What lies over the horizon goes far away, rather than behind the camera and back in.
    projected: Points = mapped[:, :2] / np.maximum(mapped[:, 2:], 1e-9)
    return projected
