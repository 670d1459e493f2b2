"""Measures a picture's light and sharpness, on its thumbnail."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

DARK_LEVEL = 55
"""Of 255, for the brightest half percent of the picture. The tracker loses hands around there."""

# Edges are the Laplacian's strongest answers: fine at 320 pixels across, and coarse at 80.
_BLURRED_RATIO = 0.33  # Of the fine edges to the coarse. A blur of 1/200 of the width is under it.
_BLANK_EDGES = 2.5
_NOISE_PER_MEDIAN, _MAX_NOISE = 4.6, 9  # Any more is a fine texture.
_SAME_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Quality:
    coarse: NDArray[np.float32]
    highlights: float
    fine_edges: float
    coarse_edges: float

    @property
    def is_dark(self) -> bool:
        return self.highlights < DARK_LEVEL

    @property
    def is_blank(self) -> bool:
        """A covered lens is, and so is a plain table with nothing on it."""
        return self.coarse_edges < _BLANK_EDGES

    @property
    def is_defocused(self) -> bool:
        return not self.is_blank and self.fine_edges < _BLURRED_RATIO * self.coarse_edges

    def is_mostly_as(self, other: "Quality") -> bool:
        return (
            self.coarse.shape == other.coarse.shape
            and _quantile(cv2.absdiff(self.coarse, other.coarse), 0.5) < _SAME_LEVELS
        )


def halved(grey: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def measure_quality(half: NDArray[np.uint8]) -> Quality:
    """`half` is a thumbnail, halved."""
    edges = cv2.convertScaleAbs(cv2.Laplacian(half, cv2.CV_16S))
    counts = cv2.calcHist([edges], [0], None, [256], [0, 256]).cumsum()
    median, strongest = np.searchsorted(counts, counts[-1] * np.array([0.5, 0.998])).tolist()
    noise = min(_NOISE_PER_MEDIAN * (median + 0.5), _MAX_NOISE)
    coarse = np.asarray(cv2.pyrDown(cv2.pyrDown(half.astype(np.float32))), np.float32)
    return Quality(
        coarse,
        highlights=_quantile(coarse, 0.995),
        fine_edges=max(strongest**2 - noise**2, 0) ** 0.5,
        coarse_edges=_quantile(np.abs(cv2.Laplacian(coarse, -1)), 0.99),
    )


def _quantile(values: NDArray[Any], share: float) -> float:
    """Ten times as quick as numpy's, which interpolates."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])
