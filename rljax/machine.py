"""The cores and memory that this process may use, within its container's or job's limits."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# In each version of control groups: the limit, what is used, and the part that is only a cache.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cores() -> int:
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for group in _groups("cpu"):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # no limit is written as "max"
                quota, period = map(int, " ".join((group / x).read_text() for x in names).split())
                counts += [math.ceil(quota / period)] * (quota > 0)
    return min(counts)


def memory_bytes() -> tuple[int, int]:
    """The total, and what is free of it."""
    whole = psutil.virtual_memory()
    total, free = whole.total, whole.available
    for group in _groups("memory"):
        for limit_file, used_file, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit, used = (int((group / name).read_text()) for name in (limit_file, used_file))
                kinds = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                total, free = min(total, limit), min(free, limit - used + int(kinds.get(cached, 0)))
    return total, free


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, whose limits all hold."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (GROUPS / controllers / folder for folder in (own, *own.parents))
