"""The graphs for TensorRT: the rules that they must keep, and real builds of them."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from pvpp import BackendError
from pvpp_export.bundle.packing import Packer
from pvpp_export.bundle.writer import BundleWriter
from pvpp_export.graphs.graph import Graph
from pvpp_export.graphs.half import to_half
from pvpp_export.graphs.lean import trace
from pvpp_export.graphs.simulator import Simulator
from pvpp_export.graphs.upsampling import with_bins
from pvpp_export.quantize import Quantizer, calibrate
from pvpp_export.targets import CPU, TENSORRT
from pvpp_export.variants import Variant, hand_variants
from pvpp_export.weights.hand_models import load_hand_graphs
from pvpp_runtime.backends.tensorrt.builder import build_engine
from pvpp_runtime.backends.tensorrt.library import find_library
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.probe import Probe
from tests.support import toy, toy_export

SIMULATOR = Simulator()


@pytest.fixture(scope="module")
def fp32(network):
    return trace(network)


@pytest.fixture(scope="module")
def int8(fp32, backend):
    crops = [frame.crops[0].pixels for frame in toy.frames(2)]
    quantizer = Quantizer(calibrate(fp32, crops, backend), TENSORRT.scheme)
    return with_bins(quantizer.graph(quantizer.layers))


def broken_rules(graph):
    """Name the rules that some version of TensorRT enforces, and `graph` breaks."""
    model = onnx.shape_inference.infer_shapes(graph.to_onnx())
    values = (*model.graph.input, *model.graph.value_info, *model.graph.output)
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    rules = [("opset 19 or 20", model.opset_import[0].version in (19, 20))]
    for node in graph.nodes:
        source = types.get(node.tensors[0]) if node.tensors else None
        if node.op in ("QuantizeLinear", "DequantizeLinear"):
            scale, zero = node.constant(1), node.constant(2)
            scale_type = onnx.helper.np_dtype_to_tensor_dtype(scale.dtype)
            rules += [
                ("symmetric int8", zero.dtype == np.int8 and not zero.any()),
                ("positive normal scales", (scale >= np.finfo(scale.dtype).tiny).all()),
                ("scale of the input's type", node.op[0] == "D" or scale_type == source),
                ("activations per tensor", not node.tensors or scale.ndim == 0),
                ("weights per output channel", bool(node.tensors) or node.attributes["axis"] == 0),
            ]
        if node.op == "Conv":
            float_bias = all(node.constant(i).dtype.kind == "f" for i in range(2, len(node.inputs)))
            rules.append(("float biases", float_bias))
        if node.op == "Cast" and node.attributes["to"] == TensorProto.UINT8:
            rules.append(("uint8 from float", source in (TensorProto.FLOAT, TensorProto.FLOAT16)))
        if node.op == "InstanceNormalization":
            rules.append(("GroupNorm in fp32", source == TensorProto.FLOAT))
        rules.append(("uint8 is only cast", source != TensorProto.UINT8 or node.op == "Cast"))
    return {rule for rule, kept in rules if not kept}


def test_the_graphs_keep_the_rules_that_tensorrt_for_rtx_does_not_enforce(fp32, int8):
    hands = [v.graph for v in hand_variants(load_hand_graphs()) if TENSORRT in v.targets]
    for graph in (int8, with_bins(to_half(fp32)), with_bins(fp32), *hands):
        onnx.checker.check_model(graph.to_onnx(), full_check=True)
        assert broken_rules(graph) == set()


def test_the_rules_catch_a_graph_made_for_cpus(backend):
    crops = [frame.crops[0].pixels for frame in toy.frames(2)]
    quantizer = Quantizer(calibrate(toy_export.network(), crops, backend), CPU.scheme)
    assert "symmetric int8" in broken_rules(quantizer.graph(quantizer.layers))


def is_quantized(graph, tensor):
    return isinstance(tensor, str) and graph.producers[tensor].op == "DequantizeLinear"


def test_nine_tenths_of_the_multiply_adds_are_int8(fp32, int8):
    def cost(node):
        return node.constant(1).size * np.prod(fp32.shapes[node.output][2:])

    costs = {node.output: cost(node) for node in fp32.nodes if node.op in ("Conv", "Gemm")}
    convolutions = [node for node in int8.nodes if node.op == "Conv"]
    done = [n.output for n in convolutions if all(is_quantized(int8, x) for x in n.inputs[:2])]
    assert sum(costs[name] for name in done) / sum(costs.values()) >= 0.9


def test_quantizers_stand_where_blocks_can_fuse(int8):
    gates = [n for n in int8.nodes if n.op == "Mul" and len(n.tensors) == 2]
    assert len(gates) == 16
    for gate in gates:
        (add,) = int8.consumers[gate.output]
        assert is_quantized(int8, gate.tensors[0])
        assert is_quantized(int8, add.tensors[1])
    for pool in (
        node for node in int8.nodes if node.op == "ReduceMean" and node.attributes["keepdims"]
    ):
        assert is_quantized(int8, pool.tensors[0])
    for node in int8.nodes:
        if node.output.endswith("skip_conv"):
            (add,) = int8.consumers[node.output]
            assert add.op == "Add"
            assert is_quantized(int8, add.tensors[0])
        if node.op == "Conv" and node.attributes["group"] > 1:
            assert int8.producers[node.tensors[1]].constant(0).shape[1] == 32


@pytest.fixture(scope="module")
def rtx():
    pytest.importorskip("tensorrt_rtx")
    return find_library("tensorrt_rtx")


@pytest.mark.slow
def test_real_engines_build_for_the_whole_network_and_the_hand_models(rtx, fp32, int8, tmp_path):
    networks = {"int8": int8, "fp16": with_bins(to_half(fp32)), "fp32": with_bins(fp32)}
    variants = [Variant("pressure", name, (TENSORRT,), g, fp32) for name, g in networks.items()]
    variants += [v for v in hand_variants(load_hand_graphs()) if TENSORRT in v.targets]
    bundle = Bundle.open(toy_export.write_variants(tmp_path / "b", variants, ["SM_86", "sm120"]))
    sizes = []
    for graph in bundle.manifest.graphs:
        (engine,) = graph.engines
        assert (engine.library, engine.architectures) == (rtx.version, ("sm86", "sm120"))
        sizes.append(len(bundle.read(engine.file)))
    assert 30e6 < sizes[0] < sizes[1] < sizes[2]
    assert min(sizes) > 1e6


def test_a_graph_that_tensorrt_rejects_gives_its_reason(rtx, backend):
    crops = [frame.crops[0].pixels for frame in toy.frames(2)]
    quantizer = Quantizer(calibrate(toy_export.network(), crops, backend), CPU.scheme)
    with pytest.raises(BackendError, match=r"(?i)could not build it: .*zero"):
        build_engine(
            rtx, quantizer.graph(quantizer.layers).to_bytes(), "it", architectures=["sm86"]
        )


def test_a_jetsons_gpu_is_refused_with_the_way_to_build_for_it(rtx, tmp_path):
    with pytest.raises(BackendError, match=r"sm87.*sm86.*pvpp-build"):
        Packer(BundleWriter(tmp_path), ["sm87"])


def with_wrong_scale(graph, which):
    nodes = [node for node in graph.nodes if node.op == "DequantizeLinear" and node.tensors]
    wrong = nodes if which == "all" else [nodes[which]]
    return graph.with_nodes(
        replace(n, inputs=(n.inputs[0], n.constant(1) * np.float16(2), n.inputs[2]))
        if n in wrong
        else n
        for n in graph.nodes
    )


@pytest.mark.slow
def test_the_standins_probes_pass_its_graphs_and_fail_wrong_ones(standin_bundle):
    bundle = Bundle.open(standin_bundle)
    for stored in (graph for graph in bundle.manifest.graphs if graph.probe):
        probe = Probe.of(bundle, stored)
        with SIMULATOR.load(bundle, stored) as runner:
            assert probe.fault(runner) is None
            assert stored.role != "pressure" or runner.run(probe.pictures)["bins"].any()
            assert "off by" in replace(probe, pictures=probe.pictures[..., ::-1]).fault(runner)
    stored = bundle.graph("pressure", "tensorrt", "int8")
    graph = Graph.from_onnx(onnx.load_from_string(bundle.read(stored.file)))
    for which in ("all", 0, 1, 40):
        with SIMULATOR.open(with_wrong_scale(graph, which).to_bytes()) as runner:
            assert Probe.of(bundle, stored).fault(runner), which
