"""What this machine's processor is, and how much of it we may use."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cpu_fact(name: str) -> str | None:
    """Return a field of Linux's /proc/cpuinfo."""
    info = Path("/proc/cpuinfo")
    found = re.search(rf"{name}\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else None


def cpu_name() -> str:
    return cpu_fact("model name") or platform.processor() or platform.machine()


def allowed_cores() -> int:
    """Count the cores that `taskset` or a container lets this process run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """Count those that it can keep busy, within any CPU quota."""
    # A thread beyond the quota has all of them stopped for the rest of each period.
    return max(int(min([allowed_cores(), *_quotas()])), 1)


def _quotas() -> Iterator[float]:
    """Yield, in cores, the quota of this process's cgroup and of each one above it."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        for each in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # Most have no such file, or say "max".
                folder = _CGROUPS / controllers / each.relative_to("/")
                quota, period = map(
                    int, " ".join((folder / name).read_text() for name in names).split()
                )
                if quota > 0:
                    yield quota / period
