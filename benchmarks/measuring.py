"""Runs commands as users do, and times them."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from cartsfit.cli.results import UNCONVERGED_STATUS
from cartsfit.fitting.study import Study, load_study
from cartsfit.posterior.diagnostics import diagnose
from cartsfit.spec.loading import load_spec
from cartsfit.trials import Person

# The published forms, which the peers implement.
PUBLISHED_TCM = {
    "model": "tcm",
    "priors": "published",
    "options": {"contaminant": 0, "t0_max": "fastest_rt", "deadline": "none"},
    "parameters": {
        name: {"variance": "inv_gamma(1, 1)"}
        for name in ("rho", "lambda", "alpha", "kappa", "gamma", "tau", "nu", "a", "w")
    },
}
DEFAULT_TCM = {"model": "tcm", "options": {"deadline": 2.5}}
SWITCHING = {"model": "task_switching"}
PUBLISHED_SWITCHING = SWITCHING | {"priors": "published", "options": {"contaminant": 0.05}}

SEEDS = range(1, 1 + int(os.environ.get("SEEDS", "3")))
MOST_APART = 0.25  # two samplers' medians, in interquartile ranges

_SCRATCH = tempfile.TemporaryDirectory()
# A small process starts the command, because a child's peak memory counts that of its parent.
_TIMER = """
import os, subprocess, sys, time
began = time.monotonic()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float  # of every process and thread
    megabytes: float  # the peak of the largest process
    converged: bool

    def __str__(self) -> str:
        return f"{self.wall:.1f} s, {self.megabytes:.0f} MB{'' if self.converged else ', unconverged'}"


class Run(NamedTuple):
    seconds: float  # of CPU
    ess: float  # the least bulk ESS of any parameter


def cartsfit(*arguments: object, must_converge: bool = True, **environment: str) -> Cost:
    return timed([sys.executable, "-m", "cartsfit", *arguments], must_converge, **environment)


def timed(command: list[object], must_converge: bool = True, **environment: str) -> Cost:
    done = subprocess.run(
        [sys.executable, "-c", _TIMER, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if done.returncode and (must_converge or done.returncode != UNCONVERGED_STATUS):
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()), converged=not done.returncode)


def folder_named(variable: str) -> Path:
    if not Path(folder := os.environ.get(variable) or os.devnull).is_dir():
        sys.exit(f"this part needs {variable} to name a folder: see docs/benchmarks.md")
    return Path(folder).absolute()


def least_ess(draws: np.ndarray) -> float:
    """Of draws[..., chain, draw]."""
    with warnings.catch_warnings(action="ignore"):  # one chain has no spread of chains
        return float(diagnose(draws, np.zeros(draws.shape[-2], int)).ess_bulk.min())


def medians_apart(draws: np.ndarray, ours: np.ndarray) -> float:
    """At most, in interquartile ranges. Both are [parameter, chain, draw]."""
    low, median, high = np.quantile(ours, [0.25, 0.5, 0.75], axis=(1, 2))
    return np.abs((np.median(draws, axis=(1, 2)) - median) / (high - low)).max()


def agreeing(draws: np.ndarray, ours: np.ndarray) -> np.ndarray:
    if (apart := medians_apart(draws, ours)) > MOST_APART:
        sys.exit(f"the two samplers' medians lie {apart:.2f} interquartile ranges apart")
    return draws


def side_by_side(
    label: str, sides: tuple[str, str], cases: list[tuple[object, list[tuple[Run, Run]]]]
) -> str:
    """Each side's medians over the seeds."""
    rows = []
    for name, pairs in cases:
        print(name, pairs, file=sys.stderr)
        seconds, ess = np.transpose(pairs)
        rates = np.median(ess / seconds, axis=1)
        for side, *numbers, rate in zip(sides, *np.median([seconds, ess], axis=2), rates, strict=True):
            ratio = f"{rates[0] / rate:.{2 if rates[0] < 10 * rate else 0}f}×" if side == sides[1] else ""
            rows.append(
                [name, side, *(f"{each:,.0f}" for each in numbers), f"{rate:,.{int(rate < 100)}f}", ratio]
            )
    return table([label, "Sampler", "CPU seconds", "Least ESS", "ESS per CPU-second", "Slower by"], rows)


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def project(model: dict, groups: dict[str, int], segments: int, **sampler: object) -> Path:
    """The spec of a newly simulated study, with so many blocks or games a person."""
    spec = scratch() / "spec.yaml"
    design = {"groups": groups, "games" if model["model"] == "task_switching" else "blocks": segments}
    keys = {
        "data": {"path": "trials.parquet"},
        "simulate": design | model.get("simulate", {}),
        "sampler": sampler,
    }
    spec.write_text(yaml.safe_dump(model | keys))
    cartsfit("simulate", spec, "-o", spec.with_name("trials.parquet"))
    return spec


def study_of(spec: Path, *overrides: str) -> Study:
    return load_study(load_spec(spec, overrides))


def arrays_of(study: Study, person: Person) -> tuple:
    """The trials, their outcomes and the segments' starts, as plain likelihoods and peers take them."""
    encoded = study.encode(person)
    return encoded.trials, encoded.observed, encoded.starts


def compile_for(model: dict) -> None:
    """Fill the compile cache, as any earlier fit would have."""
    for moves in ("adaptive", "classic"):
        short = {"chains": 16, "iterations": 60, "burn_in": 30, "max_iterations": 60, "moves": moves}
        cartsfit("fit", project(model, {"all": 2}, 2, **short), "--allow-unconverged")


def fastest(work: Callable[[], object], repeats: int) -> float:
    """The least CPU seconds that it takes."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def table(header: list[str], rows: list[list[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
