import numpy as np
import pytest

import pvpp_runtime
from pvpp import Frame
from pvpp.results import FINGERS
from pvpp_bench.data import LabelledCrop, find_recordings
from pvpp_bench.data.actions import label
from pvpp_bench.metrics.fingers import FingerTally
from pvpp_export.weights.checkpoint import save_checkpoint
from pvpp_export.weights.named import open_checkpoint
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.steps.peaks import finger_peaks
from pvpp_train import record
from pvpp_train.adapt import hold_out
from pvpp_train.prompted_maps import prompted_odds
from tests.support import scenes
from tests.support.commands import invoke
from tests.support.live import NetworkCamera


@pytest.mark.parametrize("fingers", [(), ("index",), ("thumb", "ring"), FINGERS])
def test_a_prompt_gives_a_patch_under_each_finger_that_it_names(local, fingers):
    ((crop,),) = (
        f.crops for f in crop_stream(local.models.hands, scenes.frames(scenes.holding()[:1]))
    )
    blind = np.broadcast_to(-np.arange(9, dtype=np.float32)[:, None, None], (9, 112, 112))
    item = LabelledCrop(crop, label(fingers, True), None)
    odds = prompted_odds(item, blind, in_turn=False).astype(np.float32)
    peaks = finger_peaks(bins_from_logits(odds.transpose(2, 0, 1)), crop.box, crop.hand.landmarks)
    assert tuple(peak.finger for peak in peaks) == fingers
    assert prompted_odds(item, blind, in_turn=True) is None


def test_a_network_that_lights_every_finger_is_not_scored_as_right():
    tally = FingerTally()
    tally.add(label(["index"], True), range(5))
    assert tally.ratios() == {
        "finger_recall": 1,
        "finger_false_positive_rate": 1,
        "finger_f1": 1 / 3,
    }


def test_whole_takes_of_both_kinds_are_held_out(prompted):
    recordings = find_recordings(prompted)
    training, held_out = hold_out(recordings)
    assert sorted(training + held_out, key=recordings.index) == recordings
    assert {"no-contact" in each.folder.name for each in held_out} == {True, False}


def test_it_prompts_and_records_and_weights_that_are_no_better_give_no_bundle(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(record, "USUAL_ACTIONS", record.USUAL_ACTIONS[:7])
    monkeypatch.setattr(record, "SECONDS", 0.5)
    monkeypatch.setattr(record, "READY_SECONDS", 0)
    with NetworkCamera(scenes.holding()) as camera:
        options = ("--source", camera.url, "--checkpoint", "demo", "--steps", 1)
        done = invoke("pvpp-train", "adapt", "desk", *options, status=1, cwd=tmp_path)
    assert len(find_recordings(tmp_path / "desk")) == done.stderr.count("> Recording") == 7
    assert "On held-out takes" in done.stdout
    assert "no better, so keep demo" in done.stderr
    assert not [*tmp_path.glob("adapted*"), *tmp_path.glob("desk/*.safetensors")]


def test_what_would_be_refused_is_refused_before_the_prompts(tmp_path):
    (tmp_path / "adapted-bundle").mkdir()
    assert "--overwrite" in invoke("pvpp-train", "adapt", status=1, cwd=tmp_path).stderr
    options = ("--checkpoint", "demo", "--source", "sample", "-o", "new")
    assert "--no-record" in invoke("pvpp-train", "adapt", *options, status=2, cwd=tmp_path).stderr


@pytest.mark.slow
def test_a_network_that_feels_nothing_learns_from_prompts_and_is_exported(tmp_path):
    numb = open_checkpoint("demo").network
    numb.segmentation_head[0].bias.data[2:] -= 4
    save_checkpoint(tmp_path / "numb.safetensors", numb, simulated=True, contact_from_map=True)
    scenes_options = ("--weak", "--scenes", 24, "--seconds", 1, "--fps", 10, "--size", "960x540")
    invoke("pvpp-train", "simulate", "desk", *scenes_options, "--setting", "studio", cwd=tmp_path)
    options = ("--no-record", "--checkpoint", "numb.safetensors", "--steps", 150)
    invoke("pvpp-train", "adapt", "desk", *options, cwd=tmp_path)
    with pvpp_runtime.load(tmp_path / "adapted-bundle") as estimator:
        (hand,) = estimator.estimate(Frame.rgb(scenes.holding()[0])).hands
    assert [peak.finger for peak in hand.peaks] == ["index"]
