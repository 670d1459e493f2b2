"""Gives a convolution's result scales of its own, where a float operator reads it anyway.

A multiplication by one for each channel is put after it, and equalization then moves gains into
that. A CPU does it in passing. Otherwise the tensor shares its gains with a whole residual stream,
or, ahead of a GroupNorm, can have none; most of INT8's error arose there.

After a gate, it also leads OpenVINO to add the skip from its bytes, rather than from a float copy.
"""

from collections.abc import Sequence

import numpy as np

from pvpp_export.graphs.graph import Graph, Node
from pvpp_export.quantize.layers import Layer


def with_own_scales(graph: Graph, layers: Sequence[Layer]) -> Graph:
    """Return a graph with the same outputs, and the same names for the tensors of `layers`."""
    results = {layer.name for layer in layers}
    gated = {graph.consumers[layer.name][0].output for layer in layers if layer.gated}
    projected = {layer.skip for layer in layers if layer.gated and layer.skip in results}
    normalized = {name for name in results if graph.consumers[name][0].op == "Reshape"}
    renames = {name: f"{name}/scaled" for name in gated | projected | normalized if name}
    nodes = []
    for node in graph.nodes:
        nodes.append(node.reading(renames))
        if node.output in renames:
            ones = np.ones((graph.shapes[node.output][1], 1, 1), np.float32)
            nodes.append(Node("Mul", (node.output, ones), renames[node.output]))
    return graph.with_nodes(nodes)
