"""The field cases that a command's arguments can reach, through each such command."""

import json
import os
import pickle
import re
import socket

import numpy as np
import pytest
import safetensors.torch
import torch

import pvpp
from pvpp_bench.data import find_recordings
from pvpp_export.weights.named import open_checkpoint
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.sources import guided as capture
from pvpp_runtime.storage.files import write_whole
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.board import board_picture
from pvpp_train.simulator.output import write_scene
from tests.support import devices, scenes
from tests.support.commands import invoke, run, serving
from tests.support.live import PASSWORD, NetworkCamera, events
from tests.support.media import assert_shows, png_declaring, write_video

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Image size")

# Spaces, an accent, Chinese, a byte that isn't UTF-8, markup, a line break and a terminal's escape.
ODD = os.fsdecode("Zoë 手 <b>[red]%s\nPASSED\x1b[2J".encode() + b"\xe9")
SHOWN = r"Zoë 手 <b>[red]%s\nPASSED\x1b[2J\udce9"


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("album") / ODD
    return devices.write_album(folder, [scenes.holding()[5]] * len(devices.PICTURES))


@pytest.fixture(params=["bundle", "server"])
def target(request, demo_bundle, server, demo):
    server.start(demo)
    return (demo_bundle if request.param == "bundle" else server.address), "--precision", "int8"


def test_run_finds_the_same_press_in_every_picture_of_an_album(target, album, tmp_path):
    drawn = ("--overlay", tmp_path / f"{ODD}.mp4", "--jsonl", "-")
    lines = lines_of(invoke("pvpp-run", *target, album[0].parent, *drawn))
    assert [line["source"] for line in lines] == list(map(str, album))
    peaks = [(peak["x"], peak["y"]) for line in lines for peak in line["hands"][0]["peaks"]]
    assert len(peaks) == len(album)
    assert np.ptp(peaks, axis=0).max() < 2


def test_run_gives_one_right_hands_press_from_a_mirrored_portrait_video(target, tmp_path):
    stored = [np.ascontiguousarray(np.rot90(p[:, ::-1], -1)) for p in scenes.holding()]
    part = write_video(tmp_path / "part.h264", stored).read_bytes()
    clip = write_video(tmp_path / "phone.mov", stored, rotation=90)
    (tmp_path / "no times.h264").write_bytes(2 * part)
    for arguments in ([clip, "--mirror"], [tmp_path / "no times.h264", "--mirror", "--rotate", 90]):
        lines = lines_of(invoke("pvpp-run", *target, *arguments))
        assert {hand["side"] for line in lines for hand in line["hands"]} == {"right"}
        assert {touch["id"] for line in lines for touch in line["touches"]} == {0}


@pytest.mark.parametrize("times_ms", [[5] * 30, [*range(0, -990, -33)], [0, 33, 66] * 10])
def test_two_taps_are_heard_whatever_the_clock_does(either, times_ms):
    timed = zip(scenes.tapping(), times_ms, strict=True)
    frames = [pvpp.Frame.rgb(pixels, capture_time_ns=10**6 * ms) for pixels, ms in timed]
    assert [phase for _, phase in events(either.stream(frames))] == ["down", "up"] * 2


def test_a_tap_that_one_frame_in_six_shows_is_heard(either):
    timed = list(enumerate(scenes.tapping()))[1::6]
    frames = [pvpp.Frame.rgb(pixels, capture_time_ns=n * 10**9 // 30) for n, pixels in timed]
    assert [phase for _, phase in events(either.stream(frames))] == ["down", "up"] * 2


def test_a_server_plays_an_album_and_tells_its_name(demo_bundle, album):
    options = ("--source", album[0].parent, "--precision", "int8")
    with serving(demo_bundle, *options) as server, pvpp.connect(server.address) as client:
        assert client.info().source.endswith(SHOWN)
        assert next(result for result in client.subscribe() if result.touches).width == 960


def test_an_album_is_recorded_upright(album, tmp_path):
    options = ("--source", album[0].parent, "--action", "index_press_low")
    invoke("pvpp-train", "record", tmp_path / ODD, *options)
    frames = list(find_recordings(tmp_path)[0].frames())
    assert len(frames) == len(album)
    for frame in frames:
        assert_shows(frame, scenes.holding()[5], tolerance=3)


def test_run_gives_the_same_touches_on_a_cpu_without_vnni(demo_bundle, held):
    line = ("pvpp-run", demo_bundle, held, "--precision", "int8")
    done = (run(*line, env=os.environ | {"ONEDNN_MAX_CPU_ISA": isa}) for isa in ("ALL", "AVX2"))
    usual, older = (
        [(t["x"], t["y"], t["pressure_kpa"]) for each in lines_of(d) for t in each["touches"]]
        for d in done
    )
    assert len(usual) == 10
    assert np.array(older) == pytest.approx(np.array(usual), abs=0.5)


def board():
    return np.pad(board_picture(60), 60, constant_values=255)[..., None].repeat(3, axis=2)


def test_a_phones_picture_of_the_board_calibrates_upright(tmp_path):
    (picture := tmp_path / f"{ODD}.JPG").write_bytes(
        devices.PICTURES["IMG_1 portrait.JPG"](board())
    )
    invoke("pvpp-surface", "calibrate", picture, "-o", tmp_path / f"{ODD}.json")
    plane = Surface.open(tmp_path / f"{ODD}.json").plane(720, 540)
    assert plane.to_mm(np.array([(120, 60)])) == pytest.approx(np.array([(25, 0)]), abs=0.3)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """FP16 from an oddly named, prefixed state dict, judged on a camera with a password."""
    folder = tmp_path_factory.mktemp("exported")
    state = open_checkpoint("demo").network.state_dict(prefix="module.")
    write_whole(folder / ODD, safetensors.torch.save(state, {"encoder": "compact"}))
    with NetworkCamera(scenes.holding(), 200) as camera, pytest.MonkeyPatch.context() as patch:
        patch.setattr(capture.prompted, "__defaults__", ([capture.Prompt("Press", 2)],))
        options = ("--checkpoint", folder / ODD, "--calib", camera.url, "--forecaster", "none")
        said = invoke("pvpp-export", "--fp16", *options, "-o", folder / f"b {ODD}").stderr
        reports = ("--json", folder / "r.json", "--html", folder / "r.html")
        done = invoke("pvpp-bench", folder / f"b {ODD}", "--quick", "--data", camera.url, *reports)
    return folder, said + done.stderr, done.stdout


def test_a_files_name_stays_text_in_the_manifest_the_report_and_the_log(exported):
    folder, log, table = exported
    assert Bundle.open(folder / f"b {ODD}").manifest.weights.name == SHOWN
    assert json.loads((folder / "r.json").read_text())["weights"]["name"] == SHOWN
    assert "<b>" not in (folder / "r.html").read_text()
    assert "\x1b" not in log + table
    assert re.findall("^PASSED.*", log + table, re.MULTILINE) == ["PASSED"]
    assert "<b>[red]%s" in table


def test_a_cameras_password_is_in_nothing_that_a_command_writes(exported, demo_bundle, tmp_path):
    folder, *said = exported
    with NetworkCamera([board()], 200) as camera:
        said.append(invoke("pvpp-surface", "calibrate", camera.url, "-o", tmp_path / "s").stderr)
        brief = ("--action", "index_press_low", "--seconds", 0.2, "--ready", 0)
        record = ("pvpp-train", "record", tmp_path, "--source", camera.url, *brief)
        said.append(invoke(*record, status=1).stderr)  # It shows no hand.
        camera.state = "unplugged"
        said.append(invoke("pvpp-run", demo_bundle, camera.url, status=1).stderr)
    files = [path for path in (*folder.rglob("*"), *tmp_path.rglob("*")) if path.is_file()]
    assert "127.0.0.1" in (folder / "r.json").read_text()
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
    assert PASSWORD not in "".join(said)


TAKING_WEIGHTS = {
    "export": ("pvpp-export", "--fp32", "--checkpoint"),
    "fit": ("pvpp-train", "fit", "index_press", "--checkpoint"),
    "distill": ("pvpp-train", "distill", "index_press", "--teacher"),
}


@pytest.fixture
def beside_a_recording(tmp_path, monkeypatch):
    write_scene(tmp_path / "index_press", scenes.scripted(0.1, [scenes.press(-1, 1)]), 10)
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Call:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("command", TAKING_WEIGHTS)
def test_what_is_no_checkpoint_is_named_and_runs_nothing(command, beside_a_recording):
    (beside_a_recording / "page.pth").write_text("<!doctype html><title>Sign in</title>")
    torch.save({"weights": Call()}, "call.pth")
    assert "HTML page" in invoke(*TAKING_WEIGHTS[command], "page.pth", status=1).stderr
    assert "call.pth" in invoke(*TAKING_WEIGHTS[command], "call.pth", status=1).stderr
    assert not (beside_a_recording / "ran").exists()


def test_a_force_file_that_calls_a_function_stops_training(beside_a_recording):
    (png := beside_a_recording / "index_press/force/00000.png").unlink()
    png.with_suffix(".pkl").write_bytes(pickle.dumps(Call()))
    assert "runs no code" in invoke(*TAKING_WEIGHTS["fit"], "demo", status=1).stderr
    assert not (beside_a_recording / "ran").exists()


def taking_a_source(bundle):
    return [
        ("pvpp-run", bundle),
        ("pvpp-serve", bundle, "--listen", "127.0.0.1:0", "--source"),
        ("pvpp-surface", "calibrate"),
        ("pvpp-export", "--checkpoint", "demo", "--calib"),
        ("pvpp-train", "record", "--action", "index_press_low", "--source"),
        ("pvpp-train", "distill", "--teacher", "demo", "--no-imagenet"),
        ("pvpp-bench", bundle, "--data"),
    ]


def test_every_command_refuses_a_huge_picture_by_name(toy_bundle, beside_a_recording):
    (beside_a_recording / "huge.png").write_bytes(png_declaring(60_000, 60_000))
    for line in taking_a_source(toy_bundle):
        assert "huge.png: The frame is too large" in invoke(*line, "huge.png", status=1).stderr


def test_every_command_names_a_bundles_damaged_file(bundle_copy):
    (damaged,) = bundle_copy.glob("palm-fp32-cpu.*")
    damaged.write_bytes(b"half")
    for line in taking_a_source(bundle_copy):
        assert bundle_copy not in line or damaged.name in invoke(*line, "sample", status=1).stderr


@pytest.mark.parametrize("option", ["--listen", "--web", "--metrics", "--health"])
def test_a_port_that_another_server_would_share_is_refused(option):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as first:
        taken = f"127.0.0.1:{first.getsockname()[1]}"
        done = invoke("pvpp-serve", "absent", "--listen", "127.0.0.1:0", option, taken, status=1)
    assert "in use" in done.stderr


@pytest.mark.parametrize("option", ["--min-peak-f1", "--max-p99-ms", "--exposure"])
def test_nan_is_no_value_for_an_option(option):
    assert option in invoke("pvpp-bench", option, "nan", status=2).stderr
