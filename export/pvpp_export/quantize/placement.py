"""Writes a graph whose chosen layers run in INT8, with Q/DQ nodes where a target fuses them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp_export.graphs.graph import Graph, Node
from pvpp_export.graphs.half import to_half
from pvpp_export.graphs.lean import PIXEL_STEP
from pvpp_export.quantize.layers import Layer
from pvpp_export.quantize.rounding import RoundedWeights
from pvpp_export.quantize.schemes import MIN_HALF_SCALE, Scheme
from pvpp_export.quantize.statistics import Range

_Grid = tuple[NDArray[np.float32], NDArray[Any]]
"""A tensor's scale and zero point."""


def place(
    graph: Graph,
    layers: Collection[Layer],
    weights: Mapping[str, RoundedWeights],
    ranges: Mapping[str, Range],
    scheme: Scheme,
) -> Graph:
    """Return `graph` with `layers` in INT8 and all else in float."""
    grids = {
        name: _grid(ranges[name], scheme) for layer in layers for name in scheme.tensors_of(layer)
    }
    for layer in layers:
        if layer.reads_pixels:
            zero = np.array(0, np.int8) if scheme.symmetric else np.array(128, np.uint8)
            grids[layer.input] = np.array(PIXEL_STEP, np.float32), zero
    quantized = {layer.name for layer in layers}
    renames = {name: f"{name}/dq" for name in grids}
    nodes = []
    for node in graph.nodes:
        if node.output in quantized:
            nodes += _convolution(node.reading(renames), weights[node.output], scheme)
        else:
            nodes.append(node.reading(renames))
        if grid := grids.get(node.output):
            nodes.append(Node("QuantizeLinear", (node.output, *grid), f"{node.output}/q"))
            nodes.append(Node("DequantizeLinear", (f"{node.output}/q", *grid), f"{node.output}/dq"))
    return to_half(graph.with_nodes(nodes)) if scheme.half else graph.with_nodes(nodes)


def _grid(extent: Range, scheme: Scheme) -> _Grid:
    """Cover the whole range: contact fills 1% of a crop, so the outliers are the signal."""
    low, high = (
        scheme.headroom * float(extent.low.min()),
        scheme.headroom * float(extent.high.max()),
    )
    if scheme.symmetric:
        scale = max(high / 127, -low / 127, MIN_HALF_SCALE)
        return np.array(scale, np.float32), np.array(0, np.int8)
    scale = max(high - low, 1e-3) / 255
    return np.array(scale, np.float32), np.array(round(-low / scale), np.uint8)


def _convolution(node: Node, weights: RoundedWeights, scheme: Scheme) -> list[Node]:
    steps, groups = _merge_groups(
        weights.steps, node.attributes.get("group", 1), scheme.group_width
    )
    name = f"{node.output}/weight"
    zeros = np.zeros(len(steps), np.int8)
    return [
        Node("DequantizeLinear", (steps, weights.scale, zeros), name, {"axis": 0}),
        replace(
            node,
            inputs=(node.inputs[0], name, weights.bias),
            attributes={**node.attributes, "group": groups},
        ),
    ]


def _merge_groups(steps: NDArray[np.int8], groups: int, width: int) -> tuple[NDArray[np.int8], int]:
    """Join narrow groups into block-diagonal ones, which fill the processor's vectors."""
    outputs, narrow, *kernel = steps.shape
    together = width // narrow
    if narrow == 1 or together < 2 or groups % together:
        return steps, groups
    merged = np.zeros((outputs, together, narrow, *kernel), np.int8)
    rows = np.arange(outputs)
    merged[rows, rows // (outputs // groups) % together] = steps
    return merged.reshape(outputs, together * narrow, *kernel), groups // together
