"""Every rewrite keeps what the network computes."""

import numpy as np
import onnx
import pytest
import torch

from pvpp_export.graphs.half import to_half
from pvpp_export.graphs.lean import trace
from pvpp_export.quantize import calibrate
from pvpp_export.quantize.equalize import equalize
from pvpp_export.quantize.rescaling import with_own_scales
from pvpp_export.weights.hand_models import fetch_hand_models

CROPS = np.random.default_rng(0).integers(0, 256, (2, 448, 448, 3), np.uint8)


def outputs_of(graph, backend, batch=CROPS):
    onnx.checker.check_model(graph.to_onnx(), full_check=True)
    with backend.open(graph.to_bytes()) as runner:
        return runner.run(batch)


@pytest.fixture(
    scope="module", params=[pytest.param("network", marks=pytest.mark.slow), "small_network"]
)
def traced(request):
    network = request.getfixturevalue(request.param)
    return network, trace(network)


def test_the_lean_graph_computes_what_the_network_does(traced, any_backend):
    network, graph = traced
    normalized = (CROPS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        logits, labels = network(torch.from_numpy(normalized).float().permute(0, 3, 1, 2))
    outputs = outputs_of(graph, any_backend)
    assert list(outputs) == ["logits", "contact"]
    upsampled = torch.nn.UpsamplingBilinear2d(scale_factor=4)(torch.from_numpy(outputs["logits"]))
    np.testing.assert_allclose(upsampled, logits, atol=2e-3)
    np.testing.assert_allclose(
        outputs["contact"], np.delete(labels.sigmoid().numpy(), 5, 1), atol=1e-5
    )


@pytest.mark.parametrize("own_scales", [False, True])
def test_equalizing_changes_the_weights_but_not_the_outputs(traced, backend, own_scales):
    _, graph = traced
    calibrated = calibrate(graph, CROPS[:1], backend)
    start = with_own_scales(graph, calibrated.layers) if own_scales else graph
    equalized, _ = equalize(start, calibrated.statistics)
    pairs = [(a, b) for a, b in zip(start.nodes, equalized.nodes, strict=True) if a.op == "Conv"]
    assert np.mean([not np.array_equal(a.constant(1), b.constant(1)) for a, b in pairs]) > 0.6
    before, after = outputs_of(graph, backend), outputs_of(equalized, backend)
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=2e-3)


def test_fp16_is_half_the_size_and_close(traced, backend):
    _, graph = traced
    half = to_half(graph)
    assert len(half.to_bytes()) < 0.51 * len(graph.to_bytes())
    before, after = outputs_of(graph, backend), outputs_of(half, backend)
    assert after["logits"].dtype == np.float32
    np.testing.assert_allclose(after["logits"], before["logits"], atol=0.05)


def test_the_hand_graphs_compute_what_the_tflite_files_do(hand_graphs, backend):
    openvino = pytest.importorskip("openvino")
    graphs = hand_graphs.palm, hand_graphs.landmarks
    for graph, path, size in zip(graphs, fetch_hand_models()[:2], (192, 224), strict=True):
        original = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        batch = CROPS[:, :size, :size]
        expected = original(np.float32(batch[1:] / 255))
        ours = outputs_of(graph, backend, batch).values()
        for name, output in zip(("Identity", "Identity_1", "Identity_2"), ours, strict=False):
            np.testing.assert_allclose(output[1:], expected[name], atol=2e-3)
