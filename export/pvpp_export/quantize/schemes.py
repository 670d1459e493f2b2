"""What each family of processors needs of an INT8 graph."""

from __future__ import annotations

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
    largest_weight_step: int
    group_width: int
    """Narrower groups of a convolution are merged up to this many channels."""
    own_scales: bool
    """Results that float operators read get their own scales. On a GPU, that breaks fusion."""


def _input_and_result(layer: Layer) -> list[str]:
    return [layer.input, layer.result]


def _inputs_of_fused_operators(layer: Layer) -> list[str]:
    """TensorRT fuses a convolution with an add whose skip is INT8; a gate reads INT8 too."""
    return [name for name in layer.tensors if name != layer.result or layer.gated]


CPU = Scheme(
    label="CPUs",
    tensors_of=_input_and_result,
    symmetric=False,
    half=False,
    headroom=1.1,
    # Without VNNI, x86 adds pairs of products in 16 bits. 2 × 255 × 64 is the most that fits.
    largest_weight_step=64,
    group_width=16,
    own_scales=True,
)

TENSORRT = Scheme(
    label="TensorRT",
    tensors_of=_inputs_of_fused_operators,
    symmetric=True,
    half=True,
    headroom=1.0,  # After a ReLU, half of the steps go unused already.
    largest_weight_step=127,
    group_width=32,  # Tensor cores would pad each group to this anyway.
    own_scales=False,
)
