"""What phones, webcams and Windows write gives the clean file's pixels, or names the cause."""

import functools
import http.server
import socket
import ssl
import threading
from contextlib import contextmanager

import av
import numpy as np
import pytest

from pvpp import Frame, InvalidFrameError, SourceError
from pvpp_runtime.sources import open_source, video
from pvpp_runtime.sources.latest import LatestFrameReader
from pvpp_runtime.steps.decode import decode
from tests.support import devices
from tests.support.live import write_secrets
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


@contextmanager
def file_server(folder, tls=None):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_playlist_is_followed_by_url_but_never_from_a_file(tmp_path):
    write_video(tmp_path / "part.ts", [CHART] * 30)
    with file_server(tmp_path) as root:
        lines = f"#EXTM3U #EXT-X-TARGETDURATION:1 #EXTINF:1, {root}/part.ts #EXT-X-ENDLIST"
        (tmp_path / "live.m3u8").write_text(lines.replace(" ", "\n"))
        with LatestFrameReader(open_source(f"{root}/live.m3u8").frames(), "it") as stream:
            assert len(list(stream)) > 15
        with pytest.raises(SourceError):
            next(open_source(tmp_path / "live.m3u8").frames())


def test_a_stream_over_tls_needs_a_certificate_that_is_trusted(tmp_path, monkeypatch):
    write_video(write_secrets(tmp_path) / "live.mkv", [CHART] * 3)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with file_server(tmp_path, tls) as root:
        source = open_source(f"{root}/live.mkv")
        with pytest.raises(SourceError, match="SSL_CERT_FILE"):
            next(source.frames())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert len(list(source.frames())) == 3


def test_a_stream_that_says_nothing_is_called_silent(monkeypatch):
    monkeypatch.setattr(video, "_NETWORK_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = open_source(f"http://127.0.0.1:{silent.getsockname()[1]}/video")
        with pytest.raises(SourceError, match="gave no data"):
            next(source.frames())
