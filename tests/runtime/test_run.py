import functools
import json
import shutil
import signal
import subprocess

import av
import cv2
import numpy as np
import pytest

from pvpp import Frame
from tests.support import shared
from tests.support.commands import command_line, run, serving
from tests.support.media import encode, quadrants, write_video


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.slow
def test_the_standins_touches_are_drawn_on_a_video_through_a_server(standin_bundle, tmp_path):
    pictures = shared.clip_pixels("air", 0, 10)
    clip, jsonl, drawn = (tmp_path / name for name in ("in.mp4", "out/手.jsonl", "out/drawn.mp4"))
    with serving(standin_bundle) as server:
        write_video(clip, pictures)
        run("pvpp-run", server.address, clip, "--jsonl", jsonl, "--overlay", drawn)
    *lines, lifting = lines_of(jsonl.read_text())
    assert {touch["phase"] for touch in lifting["touches"]} == {"up"}
    with av.open(drawn) as video:
        frames = list(video.decode(video=0))
    assert [line["frame_number"] for line in lines] == list(range(10))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 30, abs=1e-3)
    for line, frame, picture in zip(lines, frames, pictures, strict=True):
        change = np.abs(frame.to_ndarray(format="rgb24").astype(int) - picture).max(axis=2)
        assert np.median(change) < 6
        assert len(peaks := line["hands"][0]["peaks"]) >= 3
        assert all(change[int(peak["y"]), int(peak["x"]) + 5] > 20 for peak in peaks)


def test_a_picture_gives_the_sdks_result_and_a_picture(toy_bundle, local, tmp_path):
    picture = shared.data("stills/pv1_headline.jpg")
    outputs = ("--overlay", tmp_path / "o.png", "--jsonl", "-")
    done = run("pvpp-run", toy_bundle, picture, "--precision", "int8", *outputs)
    expected = local.estimate(Frame.open(picture))
    assert lines_of(done.stdout) == [{"source": str(picture), **expected.to_dict()}]
    assert cv2.imread(str(tmp_path / "o.png")).shape == (expected.height, expected.width, 3)


@pytest.mark.parametrize("overlay", ["drawn.mp4", "drawn"])
def test_a_folder_of_mixed_sizes_is_numbered_through_and_drawn(address, tmp_path, overlay):
    for name, size in {"a.png": (63, 95), "b.png": (200, 20)}.items():
        (tmp_path / name).write_bytes(encode(np.zeros((*size, 3), np.uint8)))
    done = run("pvpp-run", address, ".", "--overlay", overlay, "--jsonl", "-", cwd=tmp_path)
    lines = [
        (line["source"], line["frame_number"], line["width"]) for line in lines_of(done.stdout)
    ]
    assert lines == [("a.png", 0, 95), ("b.png", 1, 20)]
    drawn = lines_of(run("pvpp-run", address, overlay, cwd=tmp_path).stdout)
    assert len(drawn) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clip.mp4", "--overlay", "clip.mp4"], "overwritten"),
        (["broken.mp4", "--jsonl", "clip.mp4"], "writes text"),
        ([""], "no file or folder"),
        (["clip.mp4", "--jsonl", "surface.json"], "would overwrite"),
        (["bundle"], "Name it first"),
        (["clip.mp4", "--overlay", "one.png"], "Name a video"),
        (["clip.mp4", "--overlay", "."], "isn't empty"),
        (["clip.mp4", "--jsonl", "earlier.jsonl", "--precision", "fp16"], "pvpp-serve"),
        (["broken.mp4", "--jsonl", "earlier.jsonl"], "broken.mp4"),
    ],
)
def test_a_mistake_is_explained_and_costs_no_file(address, tmp_path, arguments, cause):
    write_video(tmp_path / "clip.mp4", [quadrants()] * 2)
    (tmp_path / "earlier.jsonl").write_text("kept")
    (tmp_path / "broken.mp4").write_text("no video")
    shutil.copy(shared.REPOSITORY / "tests/product/stored/surface.json", tmp_path)
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/manifest.json").touch()
    before = contents(tmp_path)
    assert cause in run("pvpp-run", address, *arguments, status=1, cwd=tmp_path).stderr
    assert contents(tmp_path) == before


def test_a_port_alone_is_told_its_host():
    assert "127.0.0.1:50051" in run("pvpp-run", "50051", "sample", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_leaves_a_whole_video_of_what_was_done(toy_bundle, tmp_path, number):
    clip, drawn = write_video(tmp_path / "in.mp4", [quadrants()] * 3000), tmp_path / "out.mp4"
    line = command_line("pvpp-run", toy_bundle, clip, "--overlay", drawn, "--jsonl", "-")
    # A shell starts a job in the background with SIGINT ignored.
    heed = functools.partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(line, stdout=subprocess.PIPE, preexec_fn=heed) as process:
        process.stdout.readline()
        process.send_signal(number)
        count = 1 + len(process.stdout.readlines())
    with av.open(drawn) as video:
        assert len(list(video.decode(video=0))) == count < 3000
    assert process.returncode == 130


def test_a_private_output_stays_private_when_it_is_replaced(address, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(quadrants()))
    (tmp_path / "out.jsonl").touch(mode=0o600)
    run("pvpp-run", address, "a.png", "--jsonl", "out.jsonl", cwd=tmp_path)
    status = (tmp_path / "out.jsonl").stat()
    assert (status.st_mode & 0o777, status.st_size > 0) == (0o600, True)
