import functools
import http.server
import platform
import threading
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from pvpp import Frame, SourceError
from pvpp_runtime.sources import CameraSettings, open_source
from pvpp_runtime.sources.camera import camera_frames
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


B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}


def write_shades(path, codec, options=None, fps=15, kind=None):
    """Fourteen frames, each lighter than the last."""
    with av.open(path, "w", kind) as file:
        stream = file.add_stream(codec, fps, options)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = (
            96,
            64,
            "yuvj420p" if codec == "mjpeg" else "yuv420p",
        )
        for number in range(14):
            file.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.full((64, 96, 3), 15 * number, np.uint8))
                )
            )
        file.mux(stream.encode(None))
    return path


def shades(frames):
    return [round(frame.content.pixels.mean() / 15) for frame in frames]


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        (suffix, "libx264", B_FRAMES)
        for suffix in ("mp4", "avi", "asf", "flv", "mkv", "ts", "mpg", "h264")
    ]
    + [
        ("avi", "mpeg4", {"bf": "2"}),
        ("avi", "mjpeg", {}),
        ("wmv", "wmv2", {}),
        ("y4m", "rawvideo", {}),
    ],
)
def test_every_container_gives_times_from_0_at_its_true_rate(tmp_path, suffix, codec, options):
    frames = read(write_shades(tmp_path / f"take.{suffix}", codec, options))
    assert shades(frames) == list(range(14))
    assert [f.capture_time_ns for f in frames] == pytest.approx(np.arange(14) * 1e9 / 15, abs=5e6)


def test_recordings_that_were_joined_end_to_end_keep_rising_times(tmp_path):
    part = write_shades(tmp_path / "part.ts", "libx264").read_bytes()
    (tmp_path / "both.ts").write_bytes(part * 2)
    assert [f.capture_time_ns for f in read(tmp_path / "both.ts")] == pytest.approx(
        np.arange(28) * 1e9 / 15, abs=5e6
    )


@pytest.mark.parametrize("name", ["take.mjpg", "take.jpg", "take"])
def test_motion_jpeg_is_a_video_whatever_its_name_at_the_rate_that_is_given(tmp_path, name):
    write_shades(tmp_path / name, "mjpeg", kind="mjpeg")
    for spec in (tmp_path / name, tmp_path):
        frames = read(spec, fps=10)
        assert (shades(frames), frames[1].capture_time_ns) == (list(range(14)), 10**8)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tiff"])
def test_an_animation_gives_all_its_frames(tmp_path, name):
    first, *others = (Image.new("RGB", (96, 64), (15 * n,) * 3) for n in range(4))
    first.save(tmp_path / name, save_all=True, append_images=others, duration=100)
    frames = read(tmp_path, fps=10)
    assert (shades(frames), frames[-1].capture_time_ns) == ([0, 1, 2, 3], 3 * 10**8)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_thumbnail_track_is_not_taken_for_the_film(tmp_path, suffix):
    with av.open(tmp_path / f"take.{suffix}", "w") as file:
        tracks = [
            (file.add_stream("libx264", 30), quadrants(*size), count)
            for size, count in (((16, 24), 1), ((64, 96), 8))
        ]
        for stream, pixels, _ in tracks:
            stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
        for stream, pixels, count in tracks:
            for frame in [av.VideoFrame.from_ndarray(pixels) for _ in range(count)] + [None]:
                file.mux(stream.encode(frame))
    assert [frame.content.width for frame in read(tmp_path)] == [96] * 8


def test_a_folder_says_what_it_leaves_out_and_reads_videos_that_only_ffmpeg_knows(tmp_path, caplog):
    write_shades(tmp_path / "take.y4m", "rawvideo")
    (tmp_path / "notes.txt").write_text("Second take.\n" * 200)
    (tmp_path / "more").mkdir()
    assert len(read(tmp_path)) == 14
    assert "more, notes.txt" in caplog.text


def test_numbered_frames_are_one_take_in_which_a_missing_one_was_dropped(tmp_path):
    for name in ("f008.png", "f009.png", "f011.png", "f12.png", "g010.png"):
        (tmp_path / name).write_bytes(encode(quadrants()))
    (take,) = open_source(tmp_path / "f%03d.png", CameraSettings(fps=10)).takes()
    assert [frame.capture_time_ns for frame in take.frames] == [0, 10**8, 3 * 10**8]


def test_on_windows_a_fixed_focus_and_exposure_are_handed_back_to_the_camera(monkeypatch):
    class MediaFoundation:
        """As OpenCV's: any mode but 0 is automatic, a value is manual, and modes read as 0."""

        automatic = {"focus": True, "exposure": True}  # noqa: RUF012
        isOpened = release = lambda _: True

        def get(self, _):
            return 0

        def set(self, setting, value):
            for name, mode in (("focus", "AUTOFOCUS"), ("exposure", "AUTO_EXPOSURE")):
                if setting in (
                    getattr(cv2, f"CAP_PROP_{mode}"),
                    getattr(cv2, f"CAP_PROP_{name.upper()}"),
                ):
                    self.automatic[name] = (
                        setting == getattr(cv2, f"CAP_PROP_{mode}") and value != 0
                    )
            return True

        def read(self):
            return True, quadrants()

    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: MediaFoundation())
    with closing(camera_frames("0", "it", CameraSettings(focus=30, exposure=-6))) as frames:
        next(frames)
        assert MediaFoundation.automatic == {"focus": False, "exposure": False}
    assert MediaFoundation.automatic == {"focus": True, "exposure": True}
