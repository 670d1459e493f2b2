"""The ways in which INT8 graphs for different processors differ."""

from collections.abc import Callable
from dataclasses import dataclass

from pvpp_export.quantize.layers import Layer

MIN_HALF_SCALE = 2.0**-14
"""FP16's least normal number. A GPU may take a smaller scale for zero."""


@dataclass(frozen=True)
class Scheme:
    label: str
    tensors_of: Callable[[Layer], list[str]]
    """The tensors to quantize, so that a layer fuses into one INT8 kernel."""
    symmetric: bool
    """Activations are int8 about zero, rather than uint8 with a zero point."""
    half: bool
    """All that isn't INT8 is FP16, scales included."""
    headroom: float
    """A range over the calibration's: room for other footage, at the price of coarser steps."""
    paired_weights: bool
    """Without VNNI, x86 adds each two neighbouring products in 16 bits, so the two weights must
    share one weight's range. That costs less than the usual cure of 7 bits for each."""
    group_width: int
    """Narrower groups of a convolution are merged up to this many channels."""
    own_scales: bool
    """Results that float operators read get their own scales. On a GPU, that breaks fusion."""
