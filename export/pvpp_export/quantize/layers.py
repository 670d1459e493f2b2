"""Finds the convolutions that are worth running in INT8."""

import math
from dataclasses import dataclass

from pvpp_export.graphs.graph import Graph

# Gates and class heads: they cost nothing in float, and their errors reach the output undiluted.
_MIN_OUTPUT_CHANNELS = 16


@dataclass(frozen=True)
class Layer:
    """A convolution, named by its output tensor, and the tensors around it."""

    name: str
    input: str
    result: str
    """Its output after any ReLU."""
    gated: bool
    """Whether a squeeze-excite gate multiplies its output."""
    skip: str | None
    """What a residual add adds to its output, after any gate."""
    multiply_adds: int
    reads_pixels: bool

    @property
    def tensors(self) -> list[str]:
        return [self.input, self.result, *([self.skip] if self.skip else [])]


def find_layers(graph: Graph) -> list[Layer]:
    """Return the layers of `graph` to quantize, in the order that they run."""
    convolutions = [node for node in graph.nodes if node.op == "Conv"]
    layers = []
    for node in convolutions:
        _, channels, *size = graph.shapes[node.output]
        if channels < _MIN_OUTPUT_CHANNELS or math.prod(size) == 1:
            continue
        readers = graph.consumers[node.output]
        activated = [reader.op for reader in readers] == ["Relu"]
        gate = next((r for r in readers if r.op == "Mul" and len(r.tensors) == 2), None)
        layers.append(
            Layer(
                name=node.output,
                input=node.tensors[0],
                result=readers[0].output if activated else node.output,
                gated=gate is not None,
                skip=_skip(graph, (gate or node).output),
                multiply_adds=node.constant(1).size * math.prod(size),
                reads_pixels=node is convolutions[0],
            )
        )
    return layers


def _skip(graph: Graph, branch: str) -> str | None:
    """Return what is added to `branch`. Where two branches meet, the second is the skip."""
    readers = graph.consumers[branch]
    if len(readers) != 1 or readers[0].op != "Add" or len(readers[0].tensors) != 2:
        return None
    first, second = readers[0].tensors
    if branch == first:
        return second
    is_branch = graph.producers[first].op in ("Conv", "Mul") and len(graph.consumers[first]) == 1
    return None if is_branch else first
