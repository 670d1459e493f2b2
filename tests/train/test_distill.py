import json

import pytest

from pvpp_export.weights.checkpoint import load_checkpoint, save_checkpoint
from pvpp_export.weights.named import open_checkpoint
from pvpp_runtime.bundle import Bundle
from tests.support import scenes, shared
from tests.support.commands import invoke, run
from tests.support.media import quadrants, write_video
from tests.train.test_fit import curves

QUICK = ("--teacher", "demo", "--no-imagenet", "--views", 20, "--steps", 2, "--batch", 2)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "hold.mp4", scenes.holding() * 5)


@pytest.mark.parametrize("hold_out", [0.25, pytest.param(0, marks=pytest.mark.slow)])
def test_a_student_that_has_learnt_too_little_is_set_aside(labelled, tmp_path, hold_out):
    done = invoke(
        "pvpp-train", "distill", labelled, "--hold-out", hold_out, *QUICK, status=1, cwd=tmp_path
    )
    assert "doesn't agree with its teacher" in done.stderr
    assert not (tmp_path / "student.safetensors").exists()
    student = load_checkpoint(tmp_path / "student.run/rejected.safetensors")
    assert student.weights.teacher.sha256 == open_checkpoint("demo").weights.sha256


def test_a_student_that_detects_nothing_is_not_exported_even_in_fp32(clip, tmp_path):
    teacher, student = open_checkpoint("demo"), open_checkpoint("demo").network
    student.segmentation_head[0].bias.data[0] += 100
    save_checkpoint(tmp_path / "s.safetensors", student, simulated=True, teacher=teacher)
    export = ("--fp32", "--checkpoint", "s.safetensors")
    assert "needs footage" in invoke("pvpp-export", *export, status=1, cwd=tmp_path).stderr
    done = invoke("pvpp-export", *export, "--calib", clip, status=1, cwd=tmp_path)
    assert "against the teacher, peak F1 is 0.0000" in done.stderr
    assert not (tmp_path / "pvpp-bundle").exists()


def test_a_distilled_bundle_says_so_and_is_judged_against_its_teacher(labelled, clip, tmp_path):
    teacher, student = open_checkpoint("demo"), open_checkpoint("demo").network
    student.segmentation_head[0].bias.data[0] += 0.7  # It sees the same presses, a little smaller.
    save_checkpoint(tmp_path / "s.safetensors", student, simulated=True, teacher=teacher)
    invoke("pvpp-export", "--fp16", "--checkpoint", "s.safetensors", "--calib", clip, cwd=tmp_path)
    manifest = json.loads((tmp_path / "pvpp-bundle/manifest.json").read_text())
    assert manifest["weights"]["notice"].startswith("Distilled from 'demo'.")
    fp16 = Bundle.open(tmp_path / "pvpp-bundle").graph("pressure", "cpu", "fp16")
    assert 0.55 < fp16.agreement.contact_iou < 0.95 < fp16.fp32_agreement.contact_iou
    bench = ("--quick", "--precision", "fp32", "--data", labelled, "--json", "report.json")
    assert "with the teacher" in run("pvpp-bench", *bench, cwd=tmp_path).stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert 0.55 < report["agreement"]["contact_iou"] < 0.95
    assert report["fp32_agreement_by_precision"]["fp16"]["contact_iou"] > 0.95


def test_footage_without_presses_is_refused(tmp_path):
    clip = write_video(tmp_path / "wall.mp4", [quadrants()] * 9)
    assert (
        "too little" in invoke("pvpp-train", "distill", clip, *QUICK, status=1, cwd=tmp_path).stderr
    )


@pytest.mark.slow
def test_a_student_of_the_standin_finds_its_peaks_in_footage_that_it_never_saw(standin, tmp_path):
    clips = [shared.clip(name) for name in ("desk_cam0", "desk_cam1", "air")]
    settings = ("--teacher", standin, "--hold-out", 0.3334)
    run(
        "pvpp-train",
        "distill",
        *clips,
        shared.data("stills"),
        *settings,
        cwd=tmp_path,
        timeout=7200,
    )
    assert curves(tmp_path / "student")[-1]["held_out_peak_f1"] >= 0.9
