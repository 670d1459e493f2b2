"""Rewrites a graph to compute in FP16, with its inputs and outputs as they were."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from pvpp_export.graphs.graph import Graph, Node, Operand

# GroupNorm's sums of squares, over 50,000 values, overflow FP16.
_STAYS_SINGLE = "InstanceNormalization"


def to_half(graph: Graph) -> Graph:
    single_outputs = {
        output.name
        for output in graph.outputs
        if output.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    renames = {name: f"{name}/half" for name in single_outputs}
    nodes: list[Node] = []
    for node in graph.nodes:
        name = node.output
        nodes += _in_half(replace(node.reading(renames), output=renames.get(name, name)))
        if name in single_outputs:
            nodes.append(_cast(renames[name], name, TensorProto.FLOAT))
    return graph.with_nodes(nodes)


def _in_half(node: Node) -> Iterator[Node]:
    if node.op == _STAYS_SINGLE:
        before, after = f"{node.output}/single_in", f"{node.output}/single_out"
        yield _cast(node.tensors[0], before, TensorProto.FLOAT)
        yield replace(node, inputs=(before, *node.inputs[1:]), output=after)
        yield _cast(after, node.output, TensorProto.FLOAT16)
    elif node.op == "Cast" and node.attributes["to"] == TensorProto.FLOAT:
        yield _cast(node.tensors[0], node.output, TensorProto.FLOAT16)
    elif node.op == "Resize":  # ONNX fixes the type of its scales.
        yield node
    else:
        yield replace(node, inputs=tuple(map(_narrowed, node.inputs)))


def _narrowed(operand: Operand) -> Operand:
    if isinstance(operand, str) or operand.dtype != np.float32:
        return operand
    return operand.astype(np.float16)


def _cast(source: str, name: str, to: int) -> Node:
    return Node("Cast", (source,), name, {"to": to})
