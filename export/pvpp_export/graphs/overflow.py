"""Finds values that FP16 can't hold. A CPU computes an FP16 graph in fp32, and hides them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from pvpp_export.graphs.graph import Graph, Node, batched
from pvpp_export.graphs.simulator import Simulator

_SAFE_MAGNITUDE = 30_000  # About half of FP16's largest number, since other frames will differ.


def first_overflow(graph: Graph, crops: NDArray[np.uint8]) -> str | None:
    """Return the first tensor that comes near FP16's limit on `crops`, if there is one."""
    watched = [node.output for node in graph.nodes if node.op in ("Conv", "Add", "Mul")]
    nodes = list(graph.nodes)
    for name in watched:
        nodes += [
            Node("Cast", (name,), f"{name}/wide", {"to": TensorProto.FLOAT}),
            Node("Abs", (f"{name}/wide",), f"{name}/size"),
            Node("Flatten", (f"{name}/size",), f"{name}/flat"),
            Node("ReduceMax", (f"{name}/flat", np.array([1], np.int64)), f"{name}/most"),
        ]
    outputs = tuple(batched(f"{name}/most", np.float32, 1) for name in watched)
    with Simulator().open(replace(graph, nodes=tuple(nodes), outputs=outputs).to_bytes()) as runner:
        most = np.max([list(runner.run(crop[None]).values()) for crop in crops], axis=(0, 2, 3))
    return next((n for n, m in zip(watched, most, strict=True) if not m < _SAFE_MAGNITUDE), None)
