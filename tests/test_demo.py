"""The packaged weights and clip, and what `make demo` does with them."""

import json
import subprocess

import av
import pytest

import pvpp_runtime
from pvpp_bench.data import find_recordings
from pvpp_bench.metrics.touches import score_touches
from pvpp_runtime.sources import open_source
from tests.support import shared
from tests.support.commands import run

NOTICE = "no measurement of pressure"


def test_the_demo_leaves_a_video_with_touches_and_a_report_that_passed(demo_run):
    folder, said = demo_run
    lines = [json.loads(line) for line in (folder / "demo.jsonl").read_text().splitlines()]
    with av.open(folder / "demo.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == open_source("sample").count_frames()
    assert sum(t["phase"] == "down" for line in lines for t in line["touches"]) > 15
    report = json.loads((folder / "report.json").read_text())
    assert (report["passed"], report["data"], "accuracy" in report) == (True, ["sample"], False)
    for text in (said, report["weights"]["notice"], (folder / "bundle/manifest.json").read_text()):
        assert NOTICE in text
    assert NOTICE in (folder / "serve.log").read_text()


def test_the_demos_desk_gives_touches_in_millimetres(demo_run):
    folder, said = demo_run
    assert f"--surface {folder}/desk.json" in said
    with pvpp_runtime.load(folder / "bundle", surface=folder / "desk.json") as estimator:
        results = estimator.stream(open_source(folder / "desk.mp4").frames(), maps=False)
        downs = [touch for result in results for touch in result.touches if touch.phase == "down"]
    assert len(downs) >= 3
    assert all(touch.force_n > 0 for touch in downs)


def test_the_packaged_files_are_within_their_sizes(toy_export):
    from pvpp_export.weights.named import DEMO_WEIGHTS

    assert DEMO_WEIGHTS.stat().st_size <= 10e6
    assert open_source("sample").files[0].stat().st_size <= 2e6


def test_on_a_jetson_make_demo_says_how_to_bring_a_bundle_and_installs_nothing(tmp_path):
    python = tmp_path / "python"
    as_a_jetson = "import platform, runpy, sys; platform.release = lambda: '5.15-tegra'; "
    code = as_a_jetson + "runpy.run_path(sys.argv[2], run_name='__main__')"
    python.write_text(f'#!/bin/sh\nexec python3 -c "{code}" "$@"\n')
    python.chmod(0o755)
    line = ["make", "--always-make", "demo", f"PYTHON={python}"]
    done = subprocess.run(line, cwd=shared.REPOSITORY, capture_output=True, text=True)
    assert (done.returncode, "scp -r pvpp-bundle" in done.stderr, "venv" in done.stdout) == (
        2,
        True,
        False,
    )


def test_a_real_hand_in_the_air_touches_nothing(demo_bundle):
    with pvpp_runtime.load(demo_bundle, precision="int8") as estimator:
        results = list(estimator.stream(open_source(shared.clip("air")).frames(), maps=False))
    assert all(result.hands for result in results[:300])
    assert sum(any(hand.peaks for hand in result.hands) for result in results) <= 0.05 * 300


@pytest.mark.slow
def test_the_demo_reaches_its_targets_on_the_recipes_test_sets(demo_bundle, tmp_path):
    simulate = ("pvpp-train", "simulate")
    run(*simulate, tmp_path / "test", "--seed", 1000, "--scenes", 84, "--seconds", 3, "--fps", 10)
    judged = ("--precision", "int8", "--data", "test", "--json", "report.json")
    run("pvpp-bench", demo_bundle, *judged, cwd=tmp_path)
    accuracy = json.loads((tmp_path / "report.json").read_text())["accuracy"]
    assert accuracy["contact_accuracy"] >= 0.95
    assert accuracy["contact_iou"] >= 0.5
    assert min(accuracy["kept"]["contact_accuracy"], accuracy["kept"]["contact_iou"]) >= 0.99
    run(*simulate, tmp_path / "touches", "--seed", 1001, "--scenes", 42)
    with pvpp_runtime.load(demo_bundle, precision="int8") as estimator:
        scores = score_touches(estimator, find_recordings(tmp_path / "touches"))
    assert scores.f1 >= 0.95
    assert scores.right_finger >= 0.96
    assert scores.mean_error_mm <= 3
