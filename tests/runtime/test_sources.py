import functools
import http.server
import threading

import numpy as np
import pytest
from PIL import Image

from pvpp import Frame, SourceError
from pvpp_runtime.sources import CameraSettings, open_source
from pvpp_runtime.sources.guided import Prompt, prompted
from tests.support.media import assert_shows, encode, quadrants, write_video


def read(spec, **settings):
    takes = open_source(spec, CameraSettings(**settings)).takes()
    return [frame for take in takes for frame in take.frames]


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    for name in ("frame10.JPG", "frame2.png", "Frame3.jpeg", "é 手.png"):
        (tmp_path / name).write_bytes(encode(quadrants()))
    for name in (".DS_Store", "Thumbs.db", "._frame2.png", "notes.txt"):
        (tmp_path / name).write_bytes(b"clutter")
    names = [path.name for path in open_source(tmp_path).files]
    assert names == ["frame2.png", "Frame3.jpeg", "frame10.JPG", "é 手.png"]
    assert len(read(tmp_path)) == 4


def test_a_video_gives_its_own_times(tmp_path):
    frames = read(write_video(tmp_path / "take 12:30 手.mp4", [quadrants()] * 4))
    assert [f.capture_time_ns for f in frames] == [0, 33_333_333, 66_666_667, 100_000_000]
    assert_shows(frames[0], quadrants())


@pytest.mark.parametrize("degrees", [90, -90, 180])
def test_a_portrait_video_is_upright(tmp_path, degrees):
    stored = np.ascontiguousarray(np.rot90(quadrants(), -degrees // 90))
    (frame,) = read(write_video(tmp_path / "phone.mov", [stored], rotation=degrees))
    assert_shows(frame, quadrants())


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_video_that_asks_to_be_mirrored_is(tmp_path, degrees):
    (frame,) = read(write_video(tmp_path / "v.mp4", [quadrants()], rotation=degrees, mirrored=True))
    assert_shows(frame, np.rot90(quadrants(), degrees // 90)[:, ::-1])


@pytest.mark.parametrize("name", ["download", "photo.jfif"])
def test_a_picture_is_upright_whatever_its_name(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / name).write_bytes(encode(np.rot90(quadrants()), "JPEG", exif=exif))
    assert_shows(read(tmp_path / name)[0], quadrants())


def test_a_video_that_is_cut_short_gives_its_frames_and_a_warning(tmp_path, caplog):
    noise = np.random.default_rng(0).integers(0, 256, (30, 64, 64, 3), np.uint8)
    path = write_video(tmp_path / "take.mkv", noise)
    assert (len(read(path)), caplog.text) == (30, "")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(read(path)) < 20
    assert "cut short" in caplog.text


def test_frames_are_mirrored_and_then_turned_clockwise(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(quadrants()))
    (frame,) = read(tmp_path / "a.png", mirror=True, rotate=90)
    assert_shows(frame, np.rot90(quadrants()[:, ::-1], -1))


@pytest.mark.parametrize("name", ["broken.mp4", "broken.jpg", "phone.HEIC"])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"not what its name says")
    with pytest.raises(SourceError, match=name):
        read(tmp_path)


def test_a_missing_file_an_empty_folder_and_an_absent_camera_say_so(tmp_path):
    for spec, cause in [(tmp_path / "x", "There is no"), (tmp_path, "holds no"), ("97", "plugged")]:
        with pytest.raises(SourceError, match=cause):
            read(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "rtsp://me:hunter2/x@camera.invalid/live",
        "http://camera.invalid/v?user=a@b.c&pwd=hunter2",
        "gst:rtsp://me:hunter2@camera.invalid ! decodebin",
    ],
)
def test_no_password_is_in_a_sources_name(spec):
    assert "hunter2" not in open_source(spec).name


def test_no_password_is_in_the_complaint_about_a_mistyped_url():
    with pytest.raises(SourceError, match="no file") as failure:
        open_source("rtsp:/me:hunter2@camera.invalid")
    assert "hunter2" not in str(failure.value)


def test_a_stream_is_read_and_its_password_is_never_shown(tmp_path):
    write_video(tmp_path / "live.mkv", [quadrants()] * 3)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        root = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        try:
            assert len(read(f"{root}/live.mkv")) == 3
            with pytest.raises(SourceError) as failure:
                read(f"{root}/absent?key=hunter2")
        finally:
            server.shutdown()
    assert "hunter2" not in str(failure.value) + repr(open_source(root))


def test_guided_capture_follows_the_frames_clock_and_stops_after_the_last_prompt():
    frames = (Frame.encoded(b"x", capture_time_ns=n * 10**8) for n in range(1000))
    log = []
    for moment in prompted(frames, log.append, [Prompt("a", 0.2), Prompt("b", 0.1)]):
        log.append(moment.frame.capture_time_ns // 10**8)
    assert log == [Prompt("a", 0.2), 0, 1, 2, Prompt("b", 0.1), 3, 4]
