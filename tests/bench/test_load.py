"""The loads, on work whose least time is known. Only bounds that a busy machine can't break."""

import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import pvpp
from pvpp import Frame, PvppError
from pvpp_bench.speed import load, mlperf
from pvpp_bench.speed.replay import Replay
from pvpp_bench.subject import BLANK_CROP
from tests.support.media import quadrants


def sleeping_client():
    def stream(frames):
        for frame in frames:
            time.sleep(0.05)
            yield frame

    return nullcontext(SimpleNamespace(stream=stream))


def test_a_camera_faster_than_inference_has_its_frames_dropped():
    camera = load.measure_camera(sleeping_client, [Frame.rgb(quadrants())], fps=100, seconds=0.5)
    assert camera.dropped_share > 0.5
    assert camera.age_ms.p50 >= 50
    assert 10 < camera.results_per_second <= 20


def test_a_short_run_does_not_overstate_the_cameras_rate():
    camera = load.measure_camera(sleeping_client, [Frame.rgb(quadrants())], fps=100, seconds=0.06)
    assert camera.results_per_second <= 20


def test_throughput_counts_every_client(address):
    frames = [Frame.rgb(quadrants())]
    run = load.measure_throughput(lambda: pvpp.connect(address), frames, clients=3, seconds=1)
    # Little's law: with no pauses, rate times latency is the number of clients.
    assert run.frames_per_second * run.latency_ms.mean / 1000 == pytest.approx(3, rel=0.3)


def test_mlperfs_scenarios_time_the_network_and_claim_no_percentile_from_few_queries(
    local, monkeypatch
):
    pytest.importorskip("mlperf_loadgen")
    real = local.network.run
    monkeypatch.setattr(
        local.network,
        "run",
        lambda batch, names: time.sleep(0.005 * len(batch)) or real(batch, names),
    )
    runs = mlperf.run_scenarios(local.network, [BLANK_CROP] * 3, expected_ms=5, seconds=0.5)
    assert list(runs) == ["single_stream", "multi_stream", "offline"]
    assert all(0 < run.samples_per_second < 200 for run in runs.values())
    assert runs["single_stream"].latency_ms > 5
    assert (runs["multi_stream"].latency_ms, runs["multi_stream"].valid) == (None, False)


def test_an_error_in_a_scenario_is_raised_and_the_process_lives():
    pytest.importorskip("mlperf_loadgen")

    def fail(*_):
        raise PvppError("lost")

    network = SimpleNamespace(output_names=["bins"], run=fail)
    with pytest.raises(PvppError, match="lost"):
        mlperf.run_scenarios(network, [BLANK_CROP], expected_ms=5, seconds=600)


def test_only_frames_with_a_hand_are_replayed():
    """A hand passes in frames 0 to 2, and stays from 251 to 299."""
    frames = [Frame.rgb(np.full((1, 1, 3), 251 <= n < 300 or n < 3, np.uint8)) for n in range(400)]
    replay = Replay()
    for number, frame in enumerate(frames):
        replay.add(frame, frame.content.pixels.any(), starts_take=not number)
    assert [frame.content.pixels.any() for frame in replay.raw()] == [True] * 49
