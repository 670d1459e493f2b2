"""What this machine's processor is, and how much of it we may use."""

import os
import platform
import re
from pathlib import Path


def cpu_fact(name: str) -> str | None:
    """Return a field of Linux's /proc/cpuinfo."""
    info = Path("/proc/cpuinfo")
    found = re.search(rf"{name}\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else None


def cpu_name() -> str:
    return cpu_fact("model name") or platform.processor() or platform.machine()


def usable_cores() -> int:
    """Count the cores that `taskset` or a container leaves to this process."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
