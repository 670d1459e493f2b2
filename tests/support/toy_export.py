"""A small network with the real one's inputs and outputs, and bundles that hold it."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

import pvpp
from pvpp_export.bundle.packing import Packer
from pvpp_export.bundle.writer import BundleWriter
from pvpp_export.graphs.graph import Graph, Node, batched
from pvpp_export.graphs.lean import PIXEL_STEP
from pvpp_export.holdout import Split
from pvpp_export.targets import CPU
from pvpp_export.variants import Variant, hand_variants, reduced_variants, reference_variant
from pvpp_export.weights.hand_models import load_hand_graphs
from pvpp_runtime.backends import cpu_backend
from pvpp_runtime.bundle import manifest
from tests.support import toy

CHANNELS = 16


def network(*, fragile=False, gain=8.0):
    """With `fragile`, the layer "second" hides the signal under an offset that INT8 can't hold."""
    rng = np.random.default_rng(0)
    stem = rng.normal(0, 0.02, (CHANNELS, 3, 4, 4))
    stem[0] = np.array([1, -0.5, -0.5])[:, None, None] / 16
    passing = np.eye(CHANNELS)[:, :, None, None]
    offset = np.zeros(CHANNELS)
    offset[0] = 300 * fragile
    # Bin k scores k·s − k²/2, which is highest for the k nearest to s.
    head, bins = np.zeros((9, CHANNELS, 1, 1)), np.arange(9)
    head[:, 0, 0, 0] = gain * bins
    single = np.float32
    nodes = (
        Node("Cast", ("crops",), "float", {"to": TensorProto.FLOAT}),
        Node("Sub", ("float", np.array(128, single)), "centred"),
        Node("Mul", ("centred", np.array(PIXEL_STEP, single)), "scaled"),
        Node("Transpose", ("scaled",), "planes", {"perm": (0, 3, 1, 2)}),
        Node("Conv", ("planes", single(stem)), "stem", {"strides": (4, 4)}),
        Node("Relu", ("stem",), "stem_relu"),
        Node("Conv", ("stem_relu", single(passing)), "first"),
        Node("Relu", ("first",), "first_relu"),
        Node("Conv", ("first_relu", single(passing), single(offset)), "second"),
        Node("Sub", ("second", single(offset)[:, None, None]), "signal"),
        Node("Conv", ("signal", single(passing)), "third"),
        Node("Relu", ("third",), "features"),
        Node("Conv", ("features", single(head), single(-(bins**2) / 2)), "logits"),
        Node("ReduceMean", ("features", np.array([2, 3])), "pooled", {"keepdims": 0}),
        Node("Gemm", ("pooled", single(rng.normal(0, 4, (CHANNELS, 6)))), "labels"),
        Node("Sigmoid", ("labels",), "contact"),
    )
    outputs = batched("logits", np.float32, 9, 112, 112), batched("contact", np.float32, 6)
    return Graph(nodes, batched("crops", np.uint8, 448, 448, 3), outputs)


def write_bundle(folder, rewrite=lambda graph: graph):
    """Put the toy network through the real quantizer and gate, beside the real hand models."""
    fp32 = network()
    split = Split([frame.crops[0].pixels for frame in toy.frames(16, seed=1)], toy.frames(12))
    reduced, _ = reduced_variants(fp32, "int8", split, manifest.Floor(), cpu_backend())
    variants = [*hand_variants(load_hand_graphs()), *reduced, reference_variant(fp32)]
    return write_variants(folder, [replace(v, graph=rewrite(v.graph)) for v in variants])


def write_ungated(folder, **graphs):
    """Write `graphs`, by precision, for CPUs and whatever they compute."""
    hands = [v for v in hand_variants(load_hand_graphs()) if v.targets == (CPU,)]
    networks = [Variant("pressure", name, (CPU,), g, g) for name, g in graphs.items()]
    return write_variants(folder, hands + networks)


def write_variants(folder, variants, architectures=(), licence=b"licence"):
    writer = BundleWriter(folder)
    writer.commit(
        manifest.Manifest(
            format=manifest.FORMAT,
            format_version=manifest.FORMAT_VERSION,
            pvpp_version=pvpp.__version__,
            weights=manifest.Weights(name="toy", sha256="0" * 64),
            calibration=None,
            floor=manifest.Floor(),
            hand_models_licence=writer.add("licence.txt", licence),
            graphs=tuple(map(Packer(writer, architectures).pack, variants)),
        )
    )
    return folder
