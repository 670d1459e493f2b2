import json

import numpy as np
import pytest

import pvpp_runtime
from pvpp.parts import PARTS, TIPS
from pvpp_bench.data import find_recordings, open_footage
from pvpp_bench.metrics.forecasts import judge_forecaster, score_forecasts
from pvpp_bench.metrics.parts import part_f1
from pvpp_export.weights.named import DEMO_FORECASTER
from pvpp_runtime.sources import CameraSettings
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_train.forecast import training
from pvpp_train.forecast.windows import Moments
from pvpp_train.progress import RunFolder
from pvpp_train.simulator.tracks import simulate_tracks
from tests.support import shared
from tests.support.commands import invoke, run


@pytest.fixture(scope="module")
def tracks():
    """Each activity once, from a seed that the demo forecaster never saw."""
    return [each for number in range(9) for each in simulate_tracks(77, number)]


@pytest.fixture(scope="module")
def demo(demo_bundle):
    with pvpp_runtime.load(demo_bundle, precision="int8") as estimator:
        yield estimator


@pytest.fixture(scope="module")
def presses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("presses")
    invoke(
        "pvpp-train",
        "simulate",
        folder,
        "--scenes",
        2,
        "--seconds",
        1.5,
        "--size",
        "960x540",
        "--seed",
        78,
    )
    return folder


def gain(scores):
    return 1 - scores.mpjpe.model / min(scores.mpjpe.still, scores.mpjpe.constant_velocity)


def test_the_demo_forecaster_is_small_and_beats_both_baselines_on_unseen_motion(demo, tracks):
    assert DEMO_FORECASTER.stat().st_size <= 3e6
    assert gain(score_forecasts(demo.models.forecaster, tracks[::3])) > 0.2


def test_on_real_footage_it_is_no_worse_than_the_better_baseline(demo):
    report = judge_forecaster(demo, [open_footage(str(shared.clip("air")), CameraSettings())])
    assert report.truth == "tracker"
    assert gain(report) >= 0


def test_given_true_maps_part_contact_has_an_f1_of_085(demo, presses):
    assert min(part_f1(demo.models.hands, find_recordings(presses), TIPS, PARTS)) >= 0.85


def test_training_learns_and_a_stopped_run_resumes_to_the_same_weights(
    tracks, tmp_path, monkeypatch
):
    moments, settings = Moments(tracks), {"data": "same"}
    monkeypatch.setattr(training, "_CODEBOOK_WINDOWS", 500)
    whole = training.train_forecaster(moments, 40, 0, RunFolder.beside(tmp_path / "a"), settings)
    learnt = Forecaster({name: tensor.numpy() for name, tensor in whole.items()}, True)
    assert gain(score_forecasts(learnt, tracks[::6])) > 0.03

    def stopping(steps, _):
        yield from steps[:3]
        raise KeyboardInterrupt

    folder = RunFolder.beside(tmp_path / "b")
    with monkeypatch.context() as patch:
        patch.setattr(training, "_SAVE_EVERY_SECONDS", 0)
        patch.setattr(training, "track", stopping)
        with pytest.raises(KeyboardInterrupt):
            training.train_forecaster(moments, 40, 0, folder, settings)
    assert folder.resume(settings)["done"] == 3
    resumed = training.train_forecaster(moments, 40, 0, folder, settings)
    for name, tensor in whole.items():
        np.testing.assert_array_equal(resumed[name], tensor)


@pytest.mark.slow
def test_a_forecaster_goes_from_recordings_through_export_to_the_benchmark(presses, tmp_path):
    invoke(
        "pvpp-train",
        "forecast",
        presses,
        "--simulate",
        0,
        "--steps",
        5,
        "-o",
        "mine.npz",
        cwd=tmp_path,
    )
    invoke(
        "pvpp-export", "--fp32", "--checkpoint", "demo", "--forecaster", "mine.npz", cwd=tmp_path
    )
    run("pvpp-bench", "--forecast", "--quick", "--data", presses, "--json", "r.json", cwd=tmp_path)
    manifest = json.loads((tmp_path / "pvpp-bundle/manifest.json").read_text())
    assert (manifest["forecaster"]["name"], manifest["weights"]["parts"]) == (
        "mine.npz",
        list(TIPS),
    )
    forecast = json.loads((tmp_path / "r.json").read_text())["forecast"]
    assert list(forecast["mpjpe"]) == ["model", "still", "constant_velocity"]
    assert (forecast["truth"], forecast["through_tracker"]["forecasts"] > 0) == ("simulator", True)
    assert "simulated" in forecast["notice"]
