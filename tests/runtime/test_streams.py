"""Sources on the network. Every server here is a mock on loopback."""

import base64
import functools
import http.server
import itertools
import socket
import ssl
import threading
from contextlib import contextmanager

import av
import numpy as np
import pytest

from pvpp import SourceError
from pvpp_runtime.sources import http as pvpp_http
from pvpp_runtime.sources import open_source
from pvpp_runtime.sources.latest import LatestFrameReader
from pvpp_runtime.steps.decode import decode
from tests.support.live import write_secrets
from tests.support.media import quadrants, write_video

CHART = quadrants()
SIGNATURE = "/a%7Eb/%3Ax?sig=a%2Fb&acl=%2A"


class Files(http.server.SimpleHTTPRequestHandler):
    """Under /locked it wants a password, under /moved it redirects, and ?live hides the length."""

    def send_head(self):
        given = self.headers.get("Authorization")
        self.server.heard.append(given and base64.b64decode(given.split()[1]).decode())
        if self.path.startswith("/signed"):
            self.path = "/part.mkv" if self.path == f"/signed{SIGNATURE}" else "/none"
        if self.path.startswith("/locked") and not given:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()
        self.path = self.path.removeprefix("/locked")
        if self.path.startswith("/moved?"):
            self.send_response(302)
            self.send_header("Location", self.path.partition("?")[2])
            return self.end_headers()
        return super().send_head()

    def send_header(self, keyword, value):
        if keyword != "Content-Length" or not self.path.endswith("?live"):
            super().send_header(keyword, value)

    def log_message(self, *_):
        pass


def certified(folder):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(write_secrets(folder) / "cert.pem", folder / "key.pem")
    return tls


def playlist(path, segment):
    path.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment}\n#EXT-X-ENDLIST\n")


@contextmanager
def file_server(folder, tls=None, heard=None):
    handler = functools.partial(Files, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.heard = [] if heard is None else heard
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
        playlist(tmp_path / "live.m3u8", f"{root}/part.ts")
        assert len(list(open_source(f"{root}/live.m3u8").frames())) == 30
        with pytest.raises(SourceError):
            next(open_source(tmp_path / "live.m3u8").frames())


def test_a_playlists_byte_ranges_give_their_own_frames(tmp_path):
    parts = [
        write_video(tmp_path / f"{grey}.ts", [np.full_like(CHART, grey)] * 5).read_bytes()
        for grey in (40, 120, 200)
    ]
    (tmp_path / "all.ts").write_bytes(b"".join(parts))
    ranges = (
        f"#EXT-X-BYTERANGE:{len(parts[n])}@{len(b''.join(parts[:n]))}\nall.ts" for n in (2, 1)
    )
    playlist(tmp_path / "take.m3u8", "\n#EXTINF:1,\n".join(ranges))
    with file_server(tmp_path) as root:
        greys = [decode(frame).pixels.mean() for frame in open_source(f"{root}/take.m3u8").frames()]
    assert greys == pytest.approx([200] * 5 + [120] * 5, abs=4)


def test_a_signed_url_is_sent_as_it_was_given(tmp_path):
    write_video(tmp_path / "part.mkv", [CHART] * 3)
    with file_server(tmp_path) as root:
        assert len(list(open_source(f"{root}/signed{SIGNATURE}").frames())) == 3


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
    monkeypatch.setattr(pvpp_http, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = open_source(f"http://127.0.0.1:{silent.getsockname()[1]}/video")
        with pytest.raises(SourceError, match="gave no data"):
            next(source.frames())


def test_a_live_playlist_comes_at_its_own_pace_whatever_its_name(tmp_path):
    write_video(tmp_path / "part.ts", [CHART] * 30)
    (tmp_path / "camera").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n")
    with file_server(tmp_path) as root:
        source = open_source(f"{root}/camera")
        assert source.is_realtime
        with LatestFrameReader(source.frames(), "it") as stream:
            assert sum(each.dropped for each in itertools.islice(stream, 10)) < 15


def test_a_playlists_segments_need_a_trusted_certificate_too(tmp_path, monkeypatch):
    write_video(tmp_path / "part.ts", [CHART] * 30)
    heard = []
    with (
        file_server(tmp_path) as plain,
        file_server(tmp_path, certified(tmp_path), heard) as secure,
    ):
        playlist(tmp_path / "live.m3u8", f"{secure}/part.ts")
        with pytest.raises(SourceError, match="SSL_CERT_FILE"):
            next(open_source(f"{plain}/live.m3u8").frames())
        assert not heard
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert len(list(open_source(f"{plain}/live.m3u8").frames())) == 30


def test_a_password_goes_to_no_proxy_and_follows_no_redirect(tmp_path, monkeypatch):
    write_video(tmp_path / "part.ts", [CHART] * 30)
    playlist(tmp_path / "live.m3u8", "part.ts")
    camera, other = [], []
    with (
        file_server(tmp_path, heard=camera) as root,
        file_server(tmp_path, heard=other) as elsewhere,
    ):
        monkeypatch.setenv("http_proxy", elsewhere)
        monkeypatch.delenv("no_proxy", raising=False)
        locked = root.replace("//", "//me:p%40ss@") + "/locked"
        for name in ("part.ts", "live.m3u8"):
            assert len(list(open_source(f"{locked}/{name}").frames())) == 30
        assert ("me:p@ss" in camera, other) == (True, [])
        assert len(list(open_source(f"{locked}/moved?{elsewhere}/part.ts").frames())) == 30
    assert set(other) == {None}


@pytest.mark.parametrize("name", ["stream.mp4", "stream"])
def test_a_url_is_live_or_whole_by_what_it_gives_and_not_by_its_name(tmp_path, name):
    with av.open(tmp_path / name, "w", "mp4", {"movflags": "empty_moov+frag_every_frame"}) as file:
        stream = file.add_stream("libx264", 30)
        stream.codec_context.height, stream.codec_context.width = CHART.shape[:2]
        for frame in [av.VideoFrame.from_ndarray(CHART) for _ in range(9)] + [None]:
            file.mux(stream.encode(frame))
    with file_server(tmp_path) as root:
        sources = [open_source(f"{root}/{name}{query}") for query in ("?live", "")]
        assert [source.is_realtime for source in sources] == [True, False]
        assert [len(list(source.frames())) for source in sources] == [9, 9]


def test_a_large_recording_with_its_index_at_the_end_is_read_whole(tmp_path):
    write_video(
        tmp_path / "take.mp4",
        np.random.default_rng(0).integers(0, 256, (20, 256, 256, 3), np.uint8),
    )
    with file_server(tmp_path) as root:
        assert len(list(open_source(f"{root}/take.mp4").frames())) == 20
