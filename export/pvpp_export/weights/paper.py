"""Downloads the authors' checkpoint into the user's cache, once."""

import http.client
import math
import os
import urllib.request
from pathlib import Path

from filelock import FileLock

from pvpp_export.errors import CheckpointError, DownloadError
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.storage.files import cache_folder, replacing

PAPER_URL = (
    "https://www.dropbox.com/scl/fi/0r2koefy7bhr66dffc8z7/paper_29.pth"
    "?rlkey=wshcxm8iy8l1qo60oo7khdqjp&dl=1"
)

_MIB = 2**20
_MAX_MIB = 1024
_TIMEOUT_SECONDS = 30


def fetch_paper_checkpoint() -> Path:
    """Return the cached checkpoint, after fetching it from `PVPP_PAPER_URL` or the authors' link.

    Raises:
        DownloadError: it can't be fetched, or what came isn't the network. Nothing is cached then.
    """
    path = cache_folder("checkpoints") / "paper_29.pth"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            try:
                with replacing(path) as partial:
                    _download(os.environ.get("PVPP_PAPER_URL", PAPER_URL), partial)
                    load_checkpoint(partial)  # The authors publish no checksum.
            except (OSError, ValueError, http.client.HTTPException, CheckpointError) as error:
                raise DownloadError(
                    f"The authors' checkpoint could not be downloaded: {error}\n"
                    f"Fetch it by other means from {PAPER_URL} and pass --checkpoint PATH, "
                    "or see pvpp work on simulated footage with --checkpoint demo."
                ) from error
    return path


def _download(url: str, destination: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        destination.open("wb") as file,
    ):
        total_mib = math.ceil(int(response.headers.get("Content-Length", 0)) / _MIB)
        chunks = iter(lambda: response.read(_MIB), b"")
        for chunk in track(chunks, "Downloading paper_29.pth (MiB)", total_mib or None):
            if file.tell() >= _MAX_MIB * _MIB:
                raise ValueError(f"it is over {_MAX_MIB} MiB")
            file.write(chunk)
