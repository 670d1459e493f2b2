"""Runs `pvpp-serve` in a process of its own, to measure it as its clients meet it."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

from pvpp import ServerError
from pvpp.closing import Closing

# It ends with its parent, however that dies. The working folder may hold a clone named pvpp.
# On Windows, numpy's import hangs while another thread reads standard input itself.
_PROGRAM = """
import os, sys, threading
sys.path[:] = filter(None, sys.path)
parent = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
threading.Thread(target=lambda: os.read(parent, 1) or os._exit(0), daemon=True).start()
from pvpp._commands import serve
serve()
"""
_COMMAND = [sys.executable, "-c", _PROGRAM]


class ServerProcess(Closing):
    """Raises `ServerError` if the server ends before it listens."""

    def __init__(self, bundle: Path, *options: str) -> None:
        line = [*options, "--listen", "127.0.0.1:0", "--log-format", "json", "--", str(bundle)]
        meant_for_another = ("PVPP_TOKEN", "PVPP_SOURCE")
        self.started_at = time.monotonic()
        self._process = subprocess.Popen(
            [*_COMMAND, *line],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={k: v for k, v in os.environ.items() if k not in meant_for_another},
        )
        assert self._process.stderr
        self._log = self._process.stderr
        self._drain = threading.Thread(target=self._log.read, daemon=True)
        try:
            self.address = self._await_address()
        except BaseException:
            self.close()
            raise
        self.ready_seconds = time.monotonic() - self.started_at
        self._drain.start()

    def peak_memory_mb(self) -> float | None:
        """Return the most that has been resident so far. Only Linux tells."""
        status = Path(f"/proc/{self._process.pid}/status")
        found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
        return int(found[1]) * 1024 / 1e6 if found else None

    def close(self) -> None:
        with self._process:
            self._process.kill()
            if self._drain.is_alive():
                self._drain.join()

    def _await_address(self) -> str:
        last = b""
        for last in self._log:
            if b'"event": "listening"' in last:
                return str(json.loads(last)["address"])
        said = last.decode(errors="replace").strip()
        raise ServerError(f"pvpp-serve ended with status {self._process.wait()}: {said}")
