"""How many cores this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Under SLURM, taskset or a container's quota that is not all of them."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Not every cluster binds a job to its cores.
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK", cores)), *_quotas())


def _quotas() -> Iterator[int]:
    """Of this process's control group and those above it, in cgroup version 2 or 1."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        own = Path(name.lstrip("/"))
        for folder in (_CGROUPS / controllers / part for part in (own, *own.parents)):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            words = [word for name in names for word in _read(folder / name).split()]
            if words and words[0].isdigit():  # no quota is "max" or -1
                yield math.ceil(int(words[0]) / int(words[1]))


def _read(path: Path) -> str:
    return path.read_text() if os.access(path, os.R_OK) else ""
