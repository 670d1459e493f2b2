"""Reads power, clocks and throttling: from NVML for a graphics card, from sysfs on a Jetson."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pynvml

from pvpp_runtime.backends.jetson import is_jetson

_THROTTLES = {
    pynvml.nvmlClocksEventReasonSwPowerCap: "power limit",
    pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown: "power brake",
    pynvml.nvmlClocksEventReasonSwThermalSlowdown: "heat",
    pynvml.nvmlClocksEventReasonHwThermalSlowdown: "heat",
    pynvml.nvmlClocksEventReasonHwSlowdown: "hardware slowdown",
}
_WHOLE_MODULE_RAIL = "VDD_IN"
_INNER_RAILS = ("VDDQ_VDD2_1V8AO", "NC")  # An AGX Orin's memory is part of VIN_SYS_5V0.


@dataclass(frozen=True)
class Sample:
    """A value is None where the hardware doesn't tell."""

    watts: float | None
    gpu_mhz: float | None
    cpu_mhz: float | None
    celsius: float | None
    throttled_by: frozenset[str]


class Sensors(Protocol):
    covers: str
    """What the watts are drawn by."""

    def mode(self) -> str | None:
        """Return the power mode, or the power limit."""

    def sample(self) -> Sample: ...


def find_sensors(uses_gpu: bool) -> Sensors | None:
    if is_jetson():
        return JetsonSensors()
    if not uses_gpu:
        return None
    from pvpp_runtime.backends.cuda import Gpu

    try:
        pynvml.nvmlInit()
        return CardSensors(pynvml.nvmlDeviceGetHandleByPciBusId(Gpu().pci_address))
    except pynvml.NVMLError:
        return None


class CardSensors:
    covers = "the graphics card"

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def mode(self) -> str | None:
        limit = self._ask(pynvml.nvmlDeviceGetEnforcedPowerLimit)
        return None if limit is None else f"limited to {limit / 1000:g} W"

    def sample(self) -> Sample:
        milliwatts = self._ask(pynvml.nvmlDeviceGetPowerUsage)
        # Drivers before 535 lack the newer name for this call.
        reasons = self._ask(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons) or 0
        return Sample(
            watts=None if milliwatts is None else milliwatts / 1000,
            gpu_mhz=self._ask(pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM),
            cpu_mhz=None,
            celsius=self._ask(pynvml.nvmlDeviceGetTemperature, pynvml.NVML_TEMPERATURE_GPU),
            throttled_by=frozenset(name for bit, name in _THROTTLES.items() if reasons & bit),
        )

    def _ask(self, question: Callable[..., int], *details: int) -> int | None:
        try:
            return question(self._handle, *details)
        except pynvml.NVMLError:
            return None


class JetsonSensors:
    covers = "the module"

    def __init__(self, sysfs: Path = Path("/sys")) -> None:
        self._sysfs = sysfs
        self._overcurrents = self._count_overcurrents()

    def mode(self) -> str | None:
        if not (program := shutil.which("nvpmodel")):
            return None
        said = subprocess.run([program, "-q"], capture_output=True, text=True).stdout
        found = re.search(r"NV Power Mode: *(.+)", said)
        return found[1] if found else None

    def sample(self) -> Sample:
        causes = set()
        for device in self._sysfs.glob("class/thermal/cooling_device*"):
            if "freq" in _text(device / "type") and _number(device / "cur_state"):
                causes.add("heat")
        before, self._overcurrents = self._overcurrents, self._count_overcurrents()
        if self._overcurrents > before:
            causes.add("overcurrent")
        clocks = self._sysfs.glob("class/devfreq/*/cur_freq")
        return Sample(
            watts=self._watts(),
            gpu_mhz=_highest((p for p in clocks if re.search("gpu|ga10b", p.parent.name)), 1e6),
            cpu_mhz=_highest(
                self._sysfs.glob("devices/system/cpu/cpufreq/*/scaling_cur_freq"), 1e3
            ),
            celsius=_highest(self._sysfs.glob("class/thermal/thermal_zone*/temp"), 1e3),
            throttled_by=frozenset(causes),
        )

    def _watts(self) -> float | None:
        rails = {}
        for label in self._sysfs.glob("class/hwmon/*/in[123]_label"):
            channel = label.name[2]
            millivolts = _number(label.with_name(f"in{channel}_input"))
            milliamperes = _number(label.with_name(f"curr{channel}_input"))
            if millivolts and milliamperes is not None and _text(label) not in _INNER_RAILS:
                rails[_text(label)] = millivolts * milliamperes / 1e6
        return rails.get(_WHOLE_MODULE_RAIL, sum(rails.values())) if rails else None

    def _count_overcurrents(self) -> int:
        return sum(_number(path) or 0 for path in self._sysfs.glob("class/hwmon/*/oc?_event_cnt"))


def _text(path: Path) -> str:
    try:
        with path.open("rb", buffering=0) as file:
            return (file.read(64) or b"").decode().strip()
    except OSError:  # A sensor in a part that is powered down can't be read.
        return ""


def _number(path: Path) -> int | None:
    return int(text) if (text := _text(path)).isdecimal() else None


def _highest(paths: Iterable[Path], unit: float) -> float | None:
    return max((value / unit for value in map(_number, paths) if value), default=None)
