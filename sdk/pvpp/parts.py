"""Contact on the hand's own surface."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pvpp.paper import BIN_PRESSURE_KPA

Part = Literal[
    "palm",
    "thumb_base", "thumb_middle", "thumb_tip",
    "index_base", "index_middle", "index_tip",
    "middle_base", "middle_middle", "middle_tip",
    "ring_base", "ring_middle", "ring_tip",
    "pinky_base", "pinky_middle", "pinky_tip",
]  # fmt: skip
PartState = Literal["touching", "not_touching", "unknown"]

PARTS: tuple[Part, ...] = get_args(Part)
TIPS = PARTS[3::3]
UNKNOWN_BIN = 255
"""Stands for a pressure that the weights were never trained to see."""

_KPA = np.full(256, np.nan, np.float32)
_KPA[: len(BIN_PRESSURE_KPA)] = BIN_PRESSURE_KPA


@dataclass(frozen=True, eq=False)
class HandParts:
    part_bins: NDArray[np.uint8]
    """The highest pressure on each of `PARTS`."""
    vertex_bins: NDArray[np.uint8] = field(repr=False)
    """For each vertex of the hand's mesh. A left hand is the right one's mirror image."""

    @property
    def states(self) -> dict[Part, PartState]:
        return {
            part: "unknown" if kpa is None else "touching" if kpa else "not_touching"
            for part, kpa in self.pressure_kpa.items()
        }

    @property
    def pressure_kpa(self) -> dict[Part, float | None]:
        """None where it is unknown."""
        values = _KPA[self.part_bins].tolist()
        return {
            part: None if np.isnan(kpa) else kpa for part, kpa in zip(PARTS, values, strict=True)
        }

    @property
    def vertex_kpa(self) -> NDArray[np.float32]:
        """NaN where it is unknown."""
        return _KPA[self.vertex_bins]

    def to_dict(self) -> dict[str, Any]:
        """Return all but the vertices, as values that JSON can hold."""
        return {"states": self.states, "pressure_kpa": self.pressure_kpa}
