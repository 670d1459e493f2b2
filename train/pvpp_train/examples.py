"""What a network learns from: a crop, its contact label, and perhaps a map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp import Box
from pvpp.results import Points
from pvpp_bench.data.actions import Label
from pvpp_runtime.parts.skeleton import FINGERTIPS

HEIGHT_EDGES_MM = (2, 4.5, 7.5, 11, 15, 20, 27, 40)
UNKNOWN_HEIGHT = 255


@dataclass(frozen=True, eq=False)
class Example:
    pixels: NDArray[np.uint8]
    label: Label
    bins: NDArray[np.uint8] | None = None
    """The true bin of each pixel."""
    odds: NDArray[np.float16] | None = None
    """Or a teacher's probability for each bin, 112×112×9."""
    fingertips: NDArray[np.float32] | None = None
    """5×2, as fractions of the crop's side."""
    heights: NDArray[np.uint8] | None = None
    """0 where no hand shows, and from 1 up, which of `HEIGHT_EDGES_MM` the skin there is under."""


def fingertips_in_crop(landmarks: Points, box: Box) -> NDArray[np.float32]:
    return np.asarray((landmarks[FINGERTIPS] - box[:2]) / (box.width, box.height), np.float32)


def to_odds(logits: NDArray[np.float32]) -> NDArray[np.float16]:
    """Map 9×112×112 logits to 112×112×9 probabilities."""
    odds = np.exp(logits - logits.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).transpose(1, 2, 0), np.float16)
