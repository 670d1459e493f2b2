"""One pass over the calibration crops, for all that the later steps need to know about them.

Stock calibrators give ranges alone; rounding also needs the covariance of each layer's input.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pvpp_export.graphs.graph import Graph, Node, batched
from pvpp_export.quantize.layers import Layer
from pvpp_runtime.backends import CpuBackend

_PATCHES_PER_CROP = 196


@dataclass(frozen=True)
class Range:
    """The extremes of each channel of a tensor. Both include zero."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @property
    def reach(self) -> NDArray[np.float32]:
        return np.maximum(self.high, -self.low)


@dataclass(frozen=True)
class Moments:
    """The mean (groups × K) and covariance (groups × K × K) of the K values under a kernel."""

    mean: Tensor
    covariance: Tensor


@dataclass(frozen=True)
class Statistics:
    ranges: dict[str, Range]
    """By tensor name."""
    moments: dict[str, Moments]
    """By layer name."""


def measure(
    graph: Graph,
    layers: Sequence[Layer],
    crops: Iterable[NDArray[np.uint8]],
    real_count: int,
    backend: CpuBackend,
) -> Statistics:
    """Run the fp32 `graph` on `crops`, of which those after `real_count` are made up.

    A range covers every real crop, and the median made-up one. To cover them all would cost more
    in coarser steps than it saves in clipping.
    """
    names = list(dict.fromkeys(name for layer in layers for name in layer.tensors))
    exposed = tuple(batched(name, np.float32, *graph.shapes[name][1:]) for name in names)
    reaches: dict[str, list[Tensor]] = {name: [] for name in names}
    sums = {layer: _MomentSums(graph.producers[layer.name]) for layer in layers}
    generator = torch.Generator().manual_seed(0)
    with backend.open(replace(graph, outputs=exposed).to_bytes()) as runner:
        for crop in crops:
            tensors = {name: torch.from_numpy(a[0]) for name, a in runner.run(crop[None]).items()}
            for name, tensor in tensors.items():
                reaches[name].append(torch.stack([-tensor.amin((1, 2)), tensor.amax((1, 2))]))
            for layer, total in sums.items():
                total.add(tensors[layer.input], generator)
    return Statistics(
        ranges={name: _range(torch.stack(each), real_count) for name, each in reaches.items()},
        moments={layer.name: total.moments() for layer, total in sums.items()},
    )


def _range(reaches: Tensor, real_count: int) -> Range:
    """`reaches` is crops × 2 × channels: how far each channel went below zero, and above."""
    real, made_up = reaches[:real_count], reaches[real_count:]
    typical = [made_up.median(dim=0, keepdim=True).values] if len(made_up) else []
    below, above = torch.cat([real, *typical]).amax(dim=0).clamp(min=0).numpy()
    return Range(-below, above)


class _MomentSums:
    """Sums over patches drawn at random from one convolution's input."""

    def __init__(self, convolution: Node) -> None:
        weight = convolution.constant(1)
        self._kernel = weight.shape[2:]
        groups, size = convolution.attributes.get("group", 1), weight[0].size
        self._count = 0
        self._origin = torch.zeros(groups, size)
        self._first = torch.zeros(groups, size)
        self._second = torch.zeros(groups, size, size)

    def add(self, tensor: Tensor, generator: torch.Generator) -> None:
        windows = tensor.unfold(1, self._kernel[0], 1).unfold(2, self._kernel[1], 1)
        _, rows, columns, _, _ = windows.shape
        places = torch.randperm(rows * columns, generator=generator)[:_PATCHES_PER_CROP]
        chosen = windows[:, places // columns, places % columns]
        patches = chosen.permute(0, 2, 3, 1).reshape(*self._first.shape, -1)
        if not self._count:  # Sums about zero would lose a small variance beside a large mean.
            self._origin = patches.mean(dim=2)
        patches = patches - self._origin[:, :, None]
        self._count += len(places)
        self._first += patches.sum(dim=2)
        self._second.baddbmm_(patches, patches.mT)

    def moments(self) -> Moments:
        mean = self._first / self._count
        covariance = self._second / self._count - mean[:, :, None] * mean[:, None, :]
        return Moments(self._origin + mean, covariance)
