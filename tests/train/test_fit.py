import csv
import subprocess

import pytest
import torch

from pvpp_bench.data import find_recordings
from pvpp_bench.metrics.accuracy import AccuracyTally
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_export.weights.named import open_checkpoint
from pvpp_runtime.pipeline import crop_stream
from pvpp_train import trainer
from pvpp_train.devices import Worker
from pvpp_train.errors import TrainingError
from pvpp_train.fit import Data, fit
from pvpp_train.inference import TorchRunner
from pvpp_train.recipe import Recipe
from pvpp_train.start import new_network
from tests.support.commands import command_line, invoke


def curves(output):
    with (output.with_suffix(".run") / "curves.csv").open() as file:
        return [{name: float(v) for name, v in row.items() if v} for row in csv.DictReader(file)]


def fresh(encoder="compact"):
    return new_network(encoder, imagenet=False, seed=0)


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    return tmp_path_factory.mktemp("crops") / "crops.db"


@pytest.mark.slow
def test_from_scratch_all_three_losses_run_and_the_result_exports(labelled, prompted, tmp_path):
    options = ("--encoder", "compact", "--no-imagenet", "--steps", 30, "--batch", 3)
    invoke("pvpp-train", "fit", labelled, prompted, *options, cwd=tmp_path)
    rows = curves(tmp_path / "fitted")
    assert list(rows[0]) == ["step", "pressure_loss", "label_loss", "domain_loss"]
    assert sum(r["label_loss"] for r in rows[-10:]) < sum(r["label_loss"] for r in rows[:10])
    kept = sorted(path.name for path in (tmp_path / "fitted.run").iterdir())
    assert kept == ["curves.csv", "curves.png"]
    exported = invoke("pvpp-export", "--fp32", "--checkpoint", "fitted.safetensors", cwd=tmp_path)
    assert "Trained on simulation" in exported.stderr
    assert "--overwrite" in invoke("pvpp-train", "fit", labelled, status=1, cwd=tmp_path).stderr


def test_the_papers_decoder_trains_too(labelled, prompted, crops, tmp_path):
    network, output = fresh("resnet18"), tmp_path / "w.safetensors"
    before = network.decoder.p5.weight.clone()
    data = Data(find_recordings(labelled) + find_recordings(prompted), crops=crops)
    fit(network, data, Recipe(steps=2, batch=2), output)
    assert not torch.equal(load_checkpoint(output).network.decoder.p5.weight, before)


def test_a_run_that_is_stopped_resumes_to_the_very_same_weights(
    labelled, crops, tmp_path, monkeypatch
):
    data, recipe = Data(find_recordings(labelled), crops=crops), Recipe(steps=6, batch=2)
    whole, stopped = tmp_path / "whole.safetensors", tmp_path / "stopped.safetensors"
    fit(fresh(), data, recipe, whole)
    rate_at, progresses = Recipe.rate_at, []

    def failing_once(self, progress):
        progresses.append(progress)
        if len(progresses) == 4:
            raise KeyboardInterrupt
        return rate_at(self, progress)

    monkeypatch.setattr(Recipe, "rate_at", failing_once)
    monkeypatch.setattr(trainer, "_SAVE_EVERY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(fresh(), data, recipe, stopped)
    with pytest.raises(TrainingError, match=r"other settings \(steps\)"):
        fit(fresh(), data, Recipe(steps=7, batch=2), stopped)
    fit(fresh(), data, recipe, stopped)
    assert [round(6 * progress) for progress in progresses] == [0, 1, 2, 3, 3, 4, 5]
    weights = (load_checkpoint(path).network.state_dict() for path in (whole, stopped))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.slow
def test_with_weak_labels_alone_it_does_not_forget_pressure(labelled, prompted, local, tmp_path):
    invoke(
        "pvpp-train",
        "fit",
        prompted,
        "--checkpoint",
        "demo",
        "--steps",
        40,
        "--batch",
        4,
        cwd=tmp_path,
    )
    tuned, demo = load_checkpoint(tmp_path / "fitted.safetensors"), open_checkpoint("demo")
    runners = (TorchRunner(each.network, Worker(torch.device("cpu"))) for each in (tuned, demo))
    tally = AccuracyTally(*runners)
    for recording in find_recordings(labelled):
        list(map(tally.scorer(recording), crop_stream(local.models.hands, recording.frames())))
    accuracy = tally.accuracy()
    assert accuracy.fp32.volumetric_iou > 0.3
    assert accuracy.kept["volumetric_iou"] > 0.85
    assert accuracy.kept["volumetric_iou"] != 1
    assert tuned.weights.simulated


def test_weak_labels_that_could_only_make_it_forget_are_refused(prompted, tmp_path):
    assert "--checkpoint" in invoke("pvpp-train", "fit", prompted, status=1, cwd=tmp_path).stderr
    hovering = [r for r in find_recordings(prompted) if "no-contact" in r.folder.name]
    with pytest.raises(TrainingError, match="forget pressure"):
        fit(open_checkpoint("demo"), Data(hovering), Recipe(), tmp_path / "w.safetensors")


@pytest.mark.slow
def test_torchrun_trains_on_two_processes(labelled, prompted, tmp_path):
    launch = (
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        2,
        "-m",
        "pvpp_train",
    )
    options = ("--checkpoint", "demo", "--steps", 3, "--batch", 2, "--every", 4)
    line = command_line("torchrun", *launch, "fit", labelled, prompted, *options)
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Wrote fitted.safetensors") == 1
    assert [row["step"] for row in curves(tmp_path / "fitted")] == [1, 2, 3]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU that torch can use")
def test_on_a_gpu_it_trains_in_mixed_precision(labelled, prompted, tmp_path):
    options = ("--checkpoint", "demo", "--steps", 50)
    done = invoke("pvpp-train", "fit", labelled, prompted, *options, cwd=tmp_path)
    assert "Training on cuda:0 in " in done.stderr
    assert "float32" not in done.stderr
    assert curves(tmp_path / "fitted")[-1]["pressure_loss"] < 1.7
