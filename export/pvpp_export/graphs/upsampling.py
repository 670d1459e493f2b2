"""Ends a graph with the last upsampling and the arg max, which a GPU does for next to nothing."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from pvpp.paper import CROP_SIZE
from pvpp_export.graphs.graph import Graph, Node, batched


def with_bins(graph: Graph) -> Graph:
    """Add the output `bins`, N×448×448 uint8, computed from `logits`."""
    bilinear = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    tail = (
        Node("Resize", ("logits", "", np.array([1, 1, 4, 4], np.float32)), "bins/logits", bilinear),
        Node("ArgMax", ("bins/logits",), "bins/index", {"axis": 1, "keepdims": 0}),
        # TensorRT casts to uint8 from a float only.
        Node("Cast", ("bins/index",), "bins/float", {"to": TensorProto.FLOAT}),
        Node("Cast", ("bins/float",), "bins", {"to": TensorProto.UINT8}),
    )
    bins = batched("bins", np.uint8, CROP_SIZE, CROP_SIZE)
    return replace(graph, nodes=graph.nodes + tail, outputs=(*graph.outputs, bins))
