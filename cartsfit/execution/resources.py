"""What to ask of SLURM for a study: the spec's `slurm` block where it speaks, else an estimate."""

import math
import re
import shutil
import subprocess
from dataclasses import dataclass

from cartsfit.execution.cores import usable_cores
from cartsfit.fitting.cost import cpu_seconds
from cartsfit.fitting.units import Unit, shards_of
from cartsfit.store.guard import conflicts
from cartsfit.store.limits import stored_values
from cartsfit.store.results import Store

_TASK_SECONDS = 600  # shorter tasks mostly wait in the queue
_MOST_TASKS = 200  # clusters limit the jobs that one user may queue
_MOST_CPUS = 8
_DEFAULT_ARRAY_SIZE = 1001  # SLURM's own default for MaxArraySize
_START_MINUTES = 10  # reading the data, and compiling once
_MOST_MINUTES = 24 * 60  # a longer run goes on from its checkpoints when it is submitted again
_PROCESS_MB = 1000


@dataclass(frozen=True)
class Resources:
    cpus: int
    time: str
    memory: str


@dataclass(frozen=True)
class Plan:
    """A job array. The shards divide all units, so they stay the same when some are done."""

    shards: int
    indices: list[int]  # the shards that lack results
    fit: Resources
    summarize: Resources


def plan_array(store: Store, missing: list[Unit]) -> Plan:
    asked, sampler = store.study.spec.slurm, store.study.spec.sampler
    seconds = {unit: cpu_seconds(store.study, unit, sampler.iterations) for unit in store.units}
    longest = max(store.units, key=lambda unit: unit.cost)
    # A lone person gains little from more cores. The nodes are taken to be no smaller than this machine.
    useful = min(math.ceil(seconds[longest] / _TASK_SECONDS), len(longest.people), _MOST_CPUS, usable_cores())
    cpus = asked.cpus or useful
    wanted = asked.tasks or min(math.ceil(sum(seconds.values()) / cpus / _TASK_SECONDS), _MOST_TASKS)
    count = min(wanted, len(store.units), array_limit())
    shards = shards_of(store.units, count)

    # A unit that has not converged goes on, and a node may be half as fast as the estimate takes it to be.
    margin = 2 * sampler.max_iterations / sampler.iterations
    busiest = max(sum(seconds[unit] for unit in units) for units in shards.values())
    minutes = margin * max(busiest / cpus, seconds[longest] / min(cpus, len(longest.people))) / 60
    workers = min(cpus, max(len(units) for units in shards.values()))
    megabytes = _PROCESS_MB + workers * _worker_megabytes(store)
    fit = Resources(cpus, asked.time or _time(minutes), asked.memory or f"{megabytes}M")

    summary_minutes = len(store.study.people) * 0.2 / 60
    summary_memory = asked.memory or f"{_PROCESS_MB + _worker_megabytes(store)}M"
    summarize = Resources(1, _time(summary_minutes), summary_memory)
    left = set(missing)
    indices = sorted(index for index, units in shards.items() if left & set(units))
    # Only a fit clears the folder of what the summarising job would refuse.
    return Plan(count, indices or [0] * bool(conflicts(store)), fit, summarize)


def _worker_megabytes(store: Store) -> int:
    # The draws exist in the run, in its checkpoint and in its result.
    return 500 + math.ceil(4 * 8 * max(stored_values(store.study, unit) for unit in store.units) / 2**20)


def _time(minutes: float) -> str:
    hours, rest = divmod(min(math.ceil(minutes) + _START_MINUTES, _MOST_MINUTES), 60)
    return f"{hours}:{rest:02}:00"


def array_limit() -> int:
    """The most tasks that the cluster takes in one array."""
    if shutil.which("scontrol") is None:
        return _DEFAULT_ARRAY_SIZE
    config = subprocess.run(
        ["scontrol", "show", "config"], capture_output=True, text=True, check=False
    ).stdout
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits), default=_DEFAULT_ARRAY_SIZE))
