"""All that export knows about each kind of device. A new one is an entry here, and a backend."""

from collections.abc import Collection
from dataclasses import dataclass

from pvpp import PvppError
from pvpp_export.quantize import Scheme
from pvpp_export.quantize.layers import Layer
from pvpp_runtime.bundle.manifest import Precision


@dataclass(frozen=True)
class Target:
    name: str
    """In the manifest. A backend runs the graphs that have its own `target`."""
    scheme: Scheme
    """Of its INT8 graph."""
    hand_precision: Precision
    is_gpu: bool
    """A GPU's graphs are judged in simulation, must fit FP16's range, end in bins, and come with
    a probe that their engines must reproduce."""


def _input_and_result(layer: Layer) -> list[str]:
    return [layer.input, layer.result]


def _inputs_of_fused_operators(layer: Layer) -> list[str]:
    """TensorRT fuses a convolution with an add whose skip is INT8; a gate reads INT8 too."""
    return [name for name in layer.tensors if name != layer.result or layer.gated]


CPU = Target(
    name="cpu",
    scheme=Scheme(
        label="CPUs",
        tensors_of=_input_and_result,
        symmetric=False,
        half=False,
        headroom=1.1,
        paired_weights=True,
        group_width=16,
        own_scales=True,
    ),
    hand_precision="fp32",
    is_gpu=False,
)

TENSORRT = Target(
    name="tensorrt",
    scheme=Scheme(
        label="TensorRT",
        tensors_of=_inputs_of_fused_operators,
        symmetric=True,
        half=True,
        headroom=1.0,  # After a ReLU, half of the steps go unused already.
        paired_weights=False,
        group_width=32,  # Tensor cores would pad each group to this anyway.
        own_scales=False,
    ),
    hand_precision="fp16",
    is_gpu=True,
)

TARGETS = CPU, TENSORRT


def named_targets(names: Collection[str]) -> tuple[Target, ...]:
    """Return those named, or all if none is. Raises `PvppError`."""
    known = [target.name for target in TARGETS]
    if unknown := set(names) - set(known):
        raise PvppError(f"There is no target {min(unknown)!r}. Give {' or '.join(known)}.")
    return tuple(target for target in TARGETS if target.name in (names or known))
