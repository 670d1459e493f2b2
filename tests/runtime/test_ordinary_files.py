"""What phones, webcams and Windows write gives the clean file's pixels, or names the cause."""

import av
import numpy as np
import pytest

from pvpp import Frame, InvalidFrameError, SourceError
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.decode import decode
from tests.support import devices
from tests.support.media import assert_shows, encode, write_video

CHART = devices.skin_chart()
HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(200)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", devices.PICTURES)
def test_a_picture_has_its_true_colours_as_bytes_and_by_path(tmp_path, name):
    (tmp_path / name).write_bytes(data := devices.PICTURES[name](CHART))
    for frame in (Frame.encoded(data), *open_source(tmp_path).frames()):
        assert_shows(frame, CHART, tolerance=1.5)


@pytest.mark.parametrize("name", devices.VIDEOS)
def test_a_video_has_its_true_colours_and_all_its_frames(tmp_path, name, caplog):
    devices.VIDEOS[name](tmp_path / name, [CHART] * 5)
    frames = list(open_source(tmp_path).frames())
    assert (len(frames), caplog.text) == (5, "")
    assert_shows(frames[-1], CHART, tolerance=3)


@pytest.mark.parametrize("name", ["IMG.HEIC", "renamed.jpg", "download"])
def test_a_heic_picture_is_called_so_whatever_its_name(tmp_path, name):
    (tmp_path / name).write_bytes(HEIC)
    with pytest.raises(SourceError, match="Save it as a JPEG"):
        next(open_source(tmp_path / name).frames())


def test_a_picture_of_floats_is_refused_rather_than_read_as_black():
    with pytest.raises(InvalidFrameError, match="32-bit"):
        decode(Frame.encoded(encode(np.full((8, 8), 0.5, np.float32), "TIFF")))


def test_a_damaged_frame_costs_a_video_only_that_frame(tmp_path, caplog):
    path = devices.VIDEOS["webcam.avi"](tmp_path / "webcam.avi", [CHART] * 9)
    with av.open(path) as container:
        packet = list(container.demux(video=0))[4]
        data, whole = bytearray(path.read_bytes()), bytes(packet)
    start = data.index(whole, packet.pos)
    data[start : start + len(whole)] = bytes(len(whole))
    path.write_bytes(data)
    assert len(list(open_source(path).frames())) == 8
    assert "1 damaged" in caplog.text


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = devices.VIDEOS["webcam.avi"](tmp_path / "old.avi", [CHART] * 2)
    data = path.read_bytes()
    assert b"Lavf" in data
    path.write_bytes(data.replace(b"Lavf", "Zoë!".encode("cp1252")))
    assert len(list(open_source(path).frames())) == 2


def test_a_recording_that_was_never_finished_says_so(tmp_path):
    path = write_video(tmp_path / "battery died.mp4", [CHART] * 9)
    path.write_bytes(path.read_bytes().partition(b"moov")[0][:-4])
    with pytest.raises(SourceError, match="never finished"):
        next(open_source(path).frames())


def test_a_folder_named_by_a_date_is_no_camera_and_one_named_0_is_ambiguous(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("20270102", "001", "0"):
        devices.write_album(tmp_path / name, [CHART])
    assert [len(open_source(name).files) for name in ("20270102", "001", "./0")] == [1, 1, 1]
    with pytest.raises(SourceError, match=r"Write \./0"):
        open_source("0")
