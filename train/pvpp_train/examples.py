"""What a network learns from: a crop, its contact label, and perhaps a map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp_bench.data.actions import Label


@dataclass(frozen=True, eq=False)
class Example:
    pixels: NDArray[np.uint8]
    label: Label
    bins: NDArray[np.uint8] | None = None
    """The true bin of each pixel."""
    odds: NDArray[np.float16] | None = None
    """Or a teacher's probability for each bin, 112×112×9."""


def to_odds(logits: NDArray[np.float32]) -> NDArray[np.float16]:
    """Map 9×112×112 logits to 112×112×9 probabilities."""
    odds = np.exp(logits - logits.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).transpose(1, 2, 0), np.float16)
