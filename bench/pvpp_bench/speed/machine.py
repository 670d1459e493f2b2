"""Describes the machine that the benchmark runs on. It names no host and no user."""

import platform
from pathlib import Path

import cv2
import grpc
import numpy as np
from pydantic import BaseModel

from pvpp_bench.speed.sensors import Sensors
from pvpp_runtime.backends.cpu import cpu_fact, cpu_name, usable_cores

_INT8_INSTRUCTIONS = ("avx2", "avx_vnni", "avx512_vnni", "amx_int8", "asimddp", "i8mm")
_BOARD = Path("/proc/device-tree/model")
_GOVERNOR = Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")


class Machine(BaseModel):
    board: str | None
    cpu: str
    cores: int | None
    int8_instructions: list[str]
    system: str
    power_mode: str | None
    cpu_governor: str | None
    versions: dict[str, str]


def describe_machine(sensors: Sensors | None) -> Machine:
    flags = (cpu_fact("flags") or cpu_fact("Features") or "").split()
    return Machine(
        board=_read(_BOARD),
        cpu=cpu_name(),
        cores=usable_cores(),
        int8_instructions=[name for name in _INT8_INSTRUCTIONS if name in flags],
        system=platform.platform(),
        power_mode=sensors.mode() if sensors else None,
        cpu_governor=_read(_GOVERNOR),
        versions={
            "Python": platform.python_version(),
            "numpy": np.__version__,
            "OpenCV": cv2.__version__,
            "grpcio": grpc.__version__,
        },
    )


def _read(path: Path) -> str | None:
    return path.read_text().strip("\0\n") if path.exists() else None
