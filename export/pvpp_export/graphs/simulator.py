"""Runs a graph that is meant for TensorRT on the CPU, to judge it and to make its probe."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx

from pvpp_export.graphs.graph import Graph, Node
from pvpp_runtime.backends import Runner
from pvpp_runtime.backends.onnxruntime import OnnxRuntimeBackend


class Simulator(OnnxRuntimeBackend):
    def __init__(self) -> None:
        super().__init__(simulate_int8=True)

    def open(self, graph: bytes) -> Runner:
        parsed = Graph.from_onnx(onnx.load_from_string(graph))
        return super().open(with_single_quantizers(parsed).to_bytes())


def with_single_quantizers(graph: Graph) -> Graph:
    """Quantize FP16 tensors by way of fp32, which gives the same steps.

    onnxruntime 1.23, the last for Python 3.10, gets the steps of an FP16 tensor wrong.
    """
    return graph.with_nodes(part for node in graph.nodes for part in _widened(node))


def _widened(node: Node) -> Iterator[Node]:
    if node.op == "QuantizeLinear" and node.constant(1).dtype == np.float16:
        single = f"{node.output}/single"
        yield Node("Cast", node.inputs[:1], single, {"to": onnx.TensorProto.FLOAT})
        yield replace(node, inputs=(single, node.constant(1).astype(np.float32), node.inputs[2]))
    else:
        yield node
