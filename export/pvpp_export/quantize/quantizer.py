"""The steps of quantization, in order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp_export.graphs.graph import Graph
from pvpp_export.quantize.equalize import equalize
from pvpp_export.quantize.layers import Layer, find_layers
from pvpp_export.quantize.placement import place
from pvpp_export.quantize.rescaling import with_own_scales
from pvpp_export.quantize.rounding import round_weights
from pvpp_export.quantize.schemes import Scheme
from pvpp_export.quantize.statistics import Statistics, measure
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.commands.terminal import track


@dataclass(frozen=True)
class Calibrated:
    """A float graph, and what was measured in it."""

    graph: Graph
    layers: list[Layer]
    statistics: Statistics


def calibrate(
    graph: Graph,
    crops: Sequence[NDArray[np.uint8]],
    backend: CpuBackend,
    varied: Sequence[NDArray[np.uint8]] = (),
) -> Calibrated:
    layers, views = find_layers(graph), track([*crops, *varied], "Calibrating")
    return Calibrated(graph, layers, measure(graph, layers, views, len(crops), backend))


class Quantizer:
    """Rounds every layer's weights once, and then makes a graph for any choice of INT8 layers."""

    def __init__(self, calibrated: Calibrated, scheme: Scheme) -> None:
        self.layers, self.scheme = calibrated.layers, scheme
        graph = calibrated.graph
        if scheme.own_scales:
            graph = with_own_scales(graph, self.layers)
        self._graph, statistics = equalize(graph, calibrated.statistics)
        self._ranges = statistics.ranges
        self._weights = {
            layer.name: round_weights(
                self._graph.producers[layer.name], statistics.moments[layer.name], scheme
            )
            for layer in track(self.layers, "Rounding weights")
        }

    def graph(self, int8_layers: Collection[Layer]) -> Graph:
        return place(self._graph, int8_layers, self._weights, self._ranges, self.scheme)
