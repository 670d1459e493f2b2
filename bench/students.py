"""Times candidate students in INT8, in turn, and counts what TensorRT couldn't fuse in each.

Weights are random, since time doesn't depend on them. Each goes through pvpp's own quantizer, and
through stock NNCF, which knows more kinds of layer; the faster of the two counts.

python bench/students.py
"""

from __future__ import annotations

import os

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import nncf
import numpy as np
import openvino
import timm

from pvpp.paper import CROP_SIZE
from pvpp_bench import latency
from pvpp_export.compact import CompactNetwork
from pvpp_export.graph import Graph
from pvpp_export.lean import trace
from pvpp_export.network import PressureNetwork
from pvpp_export.quantize import CPU, Quantizer, calibrate
from pvpp_runtime.backends import cpu_backend

FLOAT_ONLY = ("InstanceNormalization", "HardSwish", "HardSigmoid", "Sigmoid")


def compact_on(encoder: str) -> CompactNetwork:
    stages = timm.create_model(encoder, features_only=True, out_indices=(0, 1, 2, 3))
    return CompactNetwork(encoder=stages)


def unfused(graph: Graph) -> int:
    """Count depthwise convolutions, norms and gates: each breaks a run of tensor-core kernels."""
    return sum(
        node.op in FLOAT_ONLY or node.attributes.get("group", 1) > 1
        for node in graph.nodes
        if node.output != "contact"
    )


def main() -> None:
    candidates = {
        "paper's decoder, ResNet-18": PressureNetwork("resnet18"),
        "paper's decoder, MobileNetV3": PressureNetwork("tu-mobilenetv3_large_100"),
        "thin decoder, half size, MobileNetV3": compact_on("mobilenetv3_large_100"),
        "thin decoder, half size, ResNet-18": compact_on("resnet18"),
        "compact": CompactNetwork(),
    }
    crops = np.random.default_rng(0).integers(0, 256, (4, CROP_SIZE, CROP_SIZE, 3), np.uint8)
    backend, core = cpu_backend("openvino"), openvino.Core()
    graphs, work = {name: trace(network) for name, network in candidates.items()}, {}
    for name, graph in graphs.items():
        quantizer = Quantizer(calibrate(graph, list(crops), backend), CPU)
        work[f"pvpp {name}"] = backend.open(quantizer.graph(quantizer.layers).to_bytes()).run
        model = core.read_model(graph.to_bytes())
        model.reshape([1, CROP_SIZE, CROP_SIZE, 3])
        model = nncf.quantize(model, nncf.Dataset(crops[:, None]), subset_size=len(crops))
        work[f"nncf {name}"] = core.compile_model(model, "CPU").create_infer_request().infer
    times = latency.time_in_turn(work, [crops[:1]] * 60)
    print(f"\n{backend.device}\n{'':38} INT8 ms  (pvpp, NNCF)  unfused layers")
    for name, graph in graphs.items():
        ours, theirs = times[f"pvpp {name}"].p50, times[f"nncf {name}"].p50
        print(f"{name:38} {min(ours, theirs):7.1f}  ({ours:.1f}, {theirs:.1f}) {unfused(graph):10}")


if __name__ == "__main__":
    main()
