import http.server
import io
import threading
import zipfile

import pytest
import torch

from pvpp_export.errors import DownloadError
from pvpp_export.weights.hand_models import fetch_hand_models
from pvpp_export.weights.paper import fetch_paper_checkpoint


@pytest.fixture(scope="module")
def weights(network):
    torch.save(network, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PVPP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def replies(cache, monkeypatch):
    """What a local server answers, in turn: a status, a body, and the length that it promises."""
    replies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("PVPP_PAPER_URL", f"http://127.0.0.1:{server.server_port}/paper.pth")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield replies
        server.shutdown()


def test_the_paper_is_downloaded_once_and_with_progress(replies, weights, cache, capsys):
    replies += [(200, weights, len(weights)), (500, b"", 0)]
    path = fetch_paper_checkpoint()
    assert "Downloading paper_29.pth" in capsys.readouterr().err
    assert path.is_relative_to(cache)
    assert fetch_paper_checkpoint().read_bytes() == weights
    assert len(replies) == 1


@pytest.mark.parametrize("cause", ["404", "HTML page", "cut short"])
def test_a_failed_download_names_the_way_out_and_caches_nothing(replies, weights, cache, cause):
    page = b"<html>Too many requests</html>"
    failures = {"404": (404, b"", 0), "HTML page": (200, page, len(page))}
    replies.append(failures.get(cause, (200, weights[:9999], len(weights))))
    with pytest.raises(DownloadError, match=f"(?s){cause}.*--checkpoint PATH.*--checkpoint demo"):
        fetch_paper_checkpoint()
    assert not list(cache.rglob("*.pth"))


def test_hand_models_with_wrong_checksums_are_refused(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(DownloadError, match="package index can be reached"):
        fetch_hand_models()
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        info = "mediapipe-0.10.21.dist-info"
        wheel.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        wheel.writestr("mediapipe/modules/palm_detection/palm_detection_full.tflite", "another")
    with pytest.raises(DownloadError, match="isn't the file that Google published"):
        fetch_hand_models()
    assert not list(cache.rglob("*.tflite"))
