"""Real engines on a real GPU: the toy bundle, or yours with `pytest -m gpu --bundle=PATH`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pvpp
import pvpp_runtime
from pvpp_bench.speed.sensors import find_sensors
from pvpp_runtime.backends import choose_backend
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.bundle.probe import Probe, relative_error
from tests.support import shared
from tests.support.commands import run, serving
from tests.support.media import encode

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def bundle(request):
    try:
        choose_backend("tensorrt")
    except pvpp.BackendError as error:
        pytest.skip(str(error))
    folder = request.config.getoption("--bundle") or request.getfixturevalue("toy_bundle")
    assert "passed their self-check" in run("pvpp-build", folder, timeout=None).stderr
    return Bundle.open(folder)


@pytest.fixture(scope="module")
def probe(bundle):
    return Probe.of(bundle, bundle.graph("pressure", "tensorrt", "fp32"))


def test_every_engine_reproduces_its_graph_without_a_fallback(bundle, caplog):
    for graph in (graph for graph in bundle.manifest.graphs if "tensorrt" in graph.targets):
        probe = Probe.of(bundle, graph)
        name, expected = next(iter(probe.expected.items()))
        with choose_backend("tensorrt").load(bundle, graph) as runner:
            right, swapped = (
                relative_error(runner.run(pictures)[name], expected)
                for pictures in (probe.pictures, probe.pictures[..., ::-1])
            )
        print(f"{graph.label}: off by {right:.4f} of {probe.tolerance:.4f} allowed")
        assert right <= probe.tolerance < swapped
    assert "without a CUDA graph" not in caplog.text


def test_threads_that_mix_batch_sizes_get_their_own_results(bundle, probe):
    batches = [probe.pictures[:1], probe.pictures, probe.pictures[1:], probe.pictures[::-1]]
    with pvpp_runtime.load(bundle.folder, backend="tensorrt") as estimator:
        alone = [estimator.network.run(batch)["bins"] for batch in batches]
        with ThreadPoolExecutor(8) as pool:
            for index, outputs in enumerate(pool.map(estimator.network.run, batches * 25)):
                np.testing.assert_array_equal(outputs["bins"], alone[index % 4])


def test_a_server_on_the_gpu_gives_fp32s_map_and_stops_cleanly(bundle, probe):
    frame = pvpp.Frame.rgb(probe.pictures[0])
    with (
        serving(bundle.folder, "--backend", "tensorrt", "--precision", "fp32") as server,
        pvpp.connect(server.address) as client,
    ):
        bins = client.estimate_crop(frame).pressure_bins
        assert np.mean(bins == bins_from_logits(probe.expected["logits"][0])) > 0.999
        assert sum(not result.end_of_stream for result in client.stream([frame] * 30)) == 30
        server.terminate()
        assert server.wait(10) == 0


def test_the_pycuda_example_runs(bundle, probe, tmp_path):
    pytest.importorskip("pycuda")
    (tmp_path / "hand.png").write_bytes(encode(probe.pictures[0]))
    example = shared.REPOSITORY / "examples/pycuda_frames.py"
    assert "hand(s)" in run("python", example, bundle.folder, tmp_path / "hand.png").stdout


@pytest.mark.usefixtures("bundle")
def test_the_sensors_give_power_and_a_clock():
    sample = find_sensors(uses_gpu=True).sample()
    assert 0.5 < sample.watts < 1500
    assert 50 < sample.gpu_mhz < 4000
