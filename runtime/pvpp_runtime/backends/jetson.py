"""Tells whether this machine is an NVIDIA Jetson."""

import platform
import sys
from pathlib import Path

EXPORT_ELSEWHERE = """Export runs on a desktop, and its bundle runs here. On the desktop:
  pvpp-export --int8 --calib presses.mp4      (or, for the demo: --checkpoint demo)
  scp -r pvpp-bundle THIS-JETSON:
Then here:
  pvpp-build pvpp-bundle && pvpp-serve pvpp-bundle"""


def is_jetson() -> bool:
    # A container lacks JetPack's release file, but shares its kernel.
    return "tegra" in platform.release() or Path("/etc/nv_tegra_release").exists()


if __name__ == "__main__" and is_jetson():  # `make demo` asks before it installs anything.
    sys.exit(EXPORT_ELSEWHERE)
