"""An ONNX graph as plain values, so that a rewrite is a function from one graph to another."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 19
"""The first opset with FP16 quantization scales; TensorRT 10.3 stops at 20."""

BATCH = "batch"
"""The name of the one dimension that varies."""

_IR_VERSION = 9

Operand = str | NDArray[Any]
"""A tensor's name, or a constant. The empty name is an optional input that is left out."""


@dataclass(frozen=True, eq=False)
class Node:
    """One operator. It holds its constants itself, so changing them affects no other node."""

    op: str
    inputs: tuple[Operand, ...]
    output: str
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def tensors(self) -> list[str]:
        """The inputs that aren't constants."""
        return [operand for operand in self.inputs if isinstance(operand, str) and operand]

    def constant(self, index: int) -> NDArray[Any]:
        operand = self.inputs[index]
        assert not isinstance(operand, str), f"input {index} of {self.output} isn't constant"
        return operand

    def reading(self, renames: Mapping[str, str]) -> Node:
        """Return this node with some of its input tensors swapped for others."""
        inputs = tuple(renames.get(x, x) if isinstance(x, str) else x for x in self.inputs)
        return replace(self, inputs=inputs)


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in the order that they run, from one input to the outputs."""

    nodes: tuple[Node, ...]
    input: onnx.ValueInfoProto
    outputs: tuple[onnx.ValueInfoProto, ...]

    @classmethod
    def from_onnx(cls, model: onnx.ModelProto) -> Graph:
        """Read a model. A convolution's output is named after its torch module, if it had one."""
        graph = model.graph
        operands: dict[str, Operand] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        taken = {output.name for output in graph.output}
        nodes = []
        for node in graph.node:
            (output,) = node.output
            if node.op_type == "Conv" and output not in taken:
                module = _module_name(node)
                if module and module not in taken:
                    operands[output] = output = module
                    taken.add(module)
            inputs = tuple(operands.get(name, name) for name in node.input)
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            nodes.append(Node(node.op_type, inputs, output, attributes))
        return cls(tuple(nodes), _bare(graph.input[0]), tuple(map(_bare, graph.output)))

    def to_onnx(self) -> onnx.ModelProto:
        model = helper.make_model(
            helper.make_graph([], "pvpp", [self.input], self.outputs),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
            producer_name="pvpp",
        )
        for node in self.nodes:
            names = []
            for index, operand in enumerate(node.inputs):
                name = operand if isinstance(operand, str) else f"{node.output}:{index}"
                if not isinstance(operand, str):
                    model.graph.initializer.append(numpy_helper.from_array(operand, name))
                names.append(name)
            model.graph.node.append(
                helper.make_node(node.op, names, [node.output], node.output, **node.attributes)
            )
        return model

    def to_bytes(self) -> bytes:
        data: bytes = self.to_onnx().SerializeToString()
        return data

    def with_nodes(self, nodes: Iterable[Node]) -> Graph:
        return replace(self, nodes=tuple(nodes))

    def pruned(self) -> Graph:
        """Return the graph without the nodes that no output depends on."""
        needed = {output.name for output in self.outputs}
        for node in reversed(self.nodes):
            if node.output in needed:
                needed.update(node.tensors)
        return self.with_nodes(node for node in self.nodes if node.output in needed)

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {node.output: node for node in self.nodes}

    @cached_property
    def consumers(self) -> dict[str, list[Node]]:
        consumers: dict[str, list[Node]] = {name: [] for name in (self.input.name, *self.producers)}
        for node in self.nodes:
            for name in node.tensors:
                consumers[name].append(node)
        return consumers

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each tensor's shape for a batch of one."""
        model = self.to_onnx()
        for value in (*model.graph.input, *model.graph.output):
            value.type.tensor_type.shape.dim[0].dim_value = 1
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph
        return {
            value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
            for value in (*graph.input, *graph.value_info, *graph.output)
        }


def batched(name: str, dtype: type[np.generic], *shape: int) -> onnx.ValueInfoProto:
    """Describe a graph's input or output, of `shape` for each item in the batch."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, [BATCH, *shape])


def _bare(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
    return helper.make_value_info(value.name, value.type)


def _module_name(node: onnx.NodeProto) -> str | None:
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            return str(ast.literal_eval(entry.value)[-2])
    return None
