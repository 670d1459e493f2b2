import hashlib
import json
import os
import pty
import resource
import time

import numpy as np
import pytest

import pvpp_runtime
from pvpp import Frame
from pvpp_bench.data.footage import SourceFootage
from pvpp_bench.data.sampling import sample_frames
from pvpp_bench.metrics.agreement import compare, predict
from pvpp_export.errors import GateError
from pvpp_export.graphs.simulator import Simulator
from pvpp_export.keeping import kept_if_refused
from pvpp_export.weights.named import DEMO_WEIGHTS
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.sources import open_source
from tests.support import scenes, shared
from tests.support.commands import invoke, run
from tests.support.media import quadrants, write_video


@pytest.mark.slow
def test_the_manifest_says_which_weights_which_footage_and_how_well(standin_bundle, standin):
    manifest = Bundle.open(standin_bundle).manifest
    assert manifest.weights.sha256 == hashlib.sha256(standin.read_bytes()).hexdigest()
    assert manifest.calibration.sources == ("desk.mp4",)
    for target in ("cpu", "tensorrt"):
        int8, fp16, fp32 = Bundle.open(standin_bundle).graphs("pressure", target)
        assert (int8.precision, fp16.precision, fp32.precision) == ("int8", "fp16", "fp32")
        assert 0.95 <= int8.agreement.contact_iou < fp16.agreement.contact_iou
    names = {file.name for file in manifest.files()} | {"manifest.json"}
    assert {path.name for path in standin_bundle.iterdir()} == names


@pytest.fixture(scope="session")
def fp32_bundle(standin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fp32") / "my bundle 手"
    invoke("pvpp-export", "--fp32", "--checkpoint", standin, "-o", folder)
    return folder


def test_fp32_matches_the_authors_code(fp32_bundle, any_backend):
    with pvpp_runtime.load(fp32_bundle, backend=any_backend.name, precision="fp32") as estimator:
        for golden in shared.golden_crops():
            result = estimator.estimate_crop(Frame.rgb(golden["pixels"]))
            assert np.mean(result.pressure_bins == golden["bins"]) >= 0.9999
            expected = np.delete(golden["label"], 5)
            np.testing.assert_allclose(list(vars(result.contact).values()), expected, atol=1e-3)


INT8_AGAINST_GOLDEN = """
import sys, numpy as np, pvpp, pvpp_runtime
from tests.support.shared import golden_crops
estimator = pvpp_runtime.load(sys.argv[1], backend=sys.argv[2], precision="int8")
maps = [estimator.estimate_crop(pvpp.Frame.rgb(g["pixels"])).pressure_bins for g in golden_crops()]
ours, theirs = np.greater(maps, 1), np.greater([g["bins"] for g in golden_crops()], 1)
print((ours & theirs).sum() / (ours | theirs).sum())
"""


@pytest.mark.parametrize(
    ("backend_name", "isa"), [("openvino", "ALL"), ("openvino", "AVX2"), ("onnxruntime", "ALL")]
)
@pytest.mark.slow
def test_one_int8_graph_is_right_with_and_without_vnni(standin_bundle, backend_name, isa):
    pytest.importorskip(backend_name)
    where = {"env": os.environ | {"ONEDNN_MAX_CPU_ISA": isa}, "cwd": shared.REPOSITORY}
    done = run("python", "-c", INT8_AGAINST_GOLDEN, standin_bundle, backend_name, **where)
    assert float(done.stdout) >= 0.98


def test_at_a_terminal_a_guided_capture_supplies_the_footage(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    clip = write_video(tmp_path / "desk.mp4", scenes.holding() * 5)
    arguments = ("--fp16", "--checkpoint", DEMO_WEIGHTS, "--camera", clip, "--target", "CPU")
    done = run("pvpp-export", *arguments, stdin=terminal, cwd=tmp_path)
    assert "> Hold your hand just above the surface" in done.stderr
    manifest = Bundle.open(tmp_path / "pvpp-bundle").manifest
    assert manifest.calibration.sources == ("guided capture from desk.mp4",)
    assert {graph.precision for graph in manifest.graphs} == {"fp32", "fp16"}
    assert {graph.targets for graph in manifest.graphs} == {("cpu",)}
    assert not list(tmp_path.glob("*.mjpg"))


def test_a_capture_is_kept_if_the_gate_refuses_it(tmp_path):
    clip = open_source(write_video(tmp_path / "desk.mp4", [quadrants()] * 9))
    capture = SourceFootage(clip, guided=True)

    def export():
        with kept_if_refused([capture], tmp_path / "bundle") as (footage,):
            raise GateError(sum(1 for take in footage.takes() for _ in take.frames))

    for number in (1, 2):
        with pytest.raises(GateError, match="9"):
            export()
        assert len(list(open_source(tmp_path / f"bundle-capture-{number}.mjpg").frames())) == 9


def test_away_from_a_terminal_it_says_what_to_record(tmp_path):
    done = invoke("pvpp-export", "--checkpoint", __file__, status=1, cwd=tmp_path)
    assert "Record about 30 seconds" in done.stderr
    done = invoke("pvpp-export", "--checkpoint", "Demo", status=1, cwd=tmp_path)
    assert "no checkpoint at Demo" in done.stderr
    assert not list(tmp_path.iterdir())


def test_footage_without_hands_gives_no_bundle(standin, tmp_path):
    clip = write_video(tmp_path / "wall.mp4", [quadrants()] * 9)
    done = invoke("pvpp-export", "--checkpoint", standin, "--calib", clip, status=1, cwd=tmp_path)
    assert "too little contact" in done.stderr
    assert list(tmp_path.iterdir()) == [clip]


@pytest.mark.slow
def test_a_full_export_agrees_with_fp32_on_unseen_clips_within_its_budget(standin, tmp_path):
    start = time.monotonic()
    footage = ("--calib", shared.clip("desk_cam0"), "--calib", shared.data("stills"))
    run("pvpp-export", "--int8", "--checkpoint", standin, *footage, cwd=tmp_path)
    assert time.monotonic() - start < 600
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 < 6e9
    unseen = ("--data", shared.clip("desk_cam1"), "--data", shared.clip("air"))
    run("pvpp-bench", *unseen, "--precision", "int8", "--json", "report.json", cwd=tmp_path)
    agreement = json.loads((tmp_path / "report.json").read_text())["agreement"]
    for found in (agreement, simulated_tensorrt_agreement(tmp_path / "pvpp-bundle")):
        assert found["contact_iou"] >= 0.98
        assert found["volumetric_iou"] >= 0.97
        assert found["peak_f1"] >= 0.98


def simulated_tensorrt_agreement(folder):
    bundle, simulator = Bundle.open(folder), Simulator()
    takes = (t for name in ("desk_cam1", "air") for t in open_source(shared.clip(name)).takes())
    with (
        pvpp_runtime.load(folder, precision="fp32") as fp32,
        simulator.load(bundle, bundle.graph("pressure", "tensorrt", "int8")) as int8,
    ):
        frames = sample_frames(fp32.hand_models, takes, 300)
        found = compare(*([predict(n, frame) for frame in frames] for n in (fp32.network, int8)))
    print(f"INT8 for TensorRT, simulated: {found}")
    return found.model_dump()
