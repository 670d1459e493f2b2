"""What the graphs of each role take and give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp.paper import CROP_SIZE
from pvpp_runtime.bundle.manifest import Role

PALM_SIZE, LANDMARKS_SIZE = 192, 224
"""The sides of the hand models' pictures."""

Outputs = dict[str, NDArray[Any]]

# For each role, the side of a graph's pictures, and the outputs that the pipeline reads.
SIGNATURES: dict[Role, tuple[int, set[str]]] = {
    "pressure": (CROP_SIZE, {"logits", "contact"}),
    "teacher": (CROP_SIZE, {"logits", "contact"}),
    "palm": (PALM_SIZE, {"offsets", "score_logits"}),
    "landmarks": (LANDMARKS_SIZE, {"landmarks", "presence", "right"}),
}


def pressure_outputs(output_names: Sequence[str]) -> list[str]:
    """Name the map and the labels. A graph for a GPU upsamples, so that only bytes come down."""
    return ["bins" if "bins" in output_names else "logits", "contact"]


def join_outputs(parts: Sequence[Outputs]) -> Outputs:
    """Put the outputs of several batches together."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
