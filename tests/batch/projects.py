"""A tiny project on disk, and ways to run cartsfit on it."""

import csv
import json
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from click.testing import CliRunner

from cartsfit.cli.main import main
from cartsfit.execution import runner
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import load_study
from cartsfit.sampler.threads import Threads
from cartsfit.spec.loading import load_spec

PEOPLE = {"007": "young", "p2": "young", "p3": "older", "p4": "older"}
SAMPLER = {"chains": 8, "iterations": 60, "burn_in": 20, "max_iterations": 60, "moves": "classic"}


def trials_of(participant, count=40):
    rng = np.random.default_rng(zlib.crc32(participant.encode()))
    tasks = np.array(["colour", "shape"])[np.cumsum(rng.random(count) < 0.3) % 2]
    correct, congruent = rng.random(count) < 0.9, rng.random(count) < 0.5
    return list(zip(tasks, correct, congruent, np.round(0.3 + rng.wald(0.5, 3, count), 3), strict=True))


class Project:
    def __init__(self, folder, people=PEOPLE, conditions=(), **spec):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.output = self.folder / "config.yaml", self.folder / "results" / "config"
        spec = {"model": "task_switching", "data": {"path": "trials.csv"}, "sampler": SAMPLER, **spec}
        self.config.write_text(json.dumps(spec))
        self.write_trials(people, conditions)

    def write_trials(self, people, conditions=(), changed=()):
        with (self.folder / "trials.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(
                ["participant", "group", "task", "correct", "congruent", "rt"]
                + ["condition"] * bool(conditions)
            )
            for person, group in people.items():
                for condition in [[name] for name in conditions] or [[]]:
                    seed = "".join([person, *condition]) + "!" * (person in changed)
                    table.writerows([person, group, *trial, *condition] for trial in trials_of(seed))

    def spec(self, *overrides):
        return load_spec(self.config, overrides)

    def study(self, *overrides):
        return load_study(self.spec(*overrides))

    def run(self, command, *arguments, status=0):
        result = CliRunner().invoke(main, [command, str(self.config), *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def fit(self, *arguments, status=0):
        return self.run("fit", "--allow-unconverged", *arguments, status=status)

    def start(self, *arguments, before=""):
        """`fit` as a process of its own, after the Python statements in `before`."""
        program = f"{before}\nfrom cartsfit.cli.main import main\nmain()"
        return subprocess.Popen(
            [sys.executable, "-c", program, "fit", self.config, "--allow-unconverged", *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parents[2],
        )

    def states(self, *arguments):
        rows = self.run("status", *arguments).stdout.splitlines()[1:-1]
        return dict(row.split()[:2] for row in rows)

    def draws(self):
        """Every draws file's content, by its name."""
        files = sorted(self.output.glob("draws/*/*.parquet"))
        return {str(file.relative_to(self.output)): pl.read_parquet(file).rows() for file in files}

    def written(self):
        """Tells one writing of each draws file from the next."""
        files = self.output.glob("draws/*/*.parquet")
        return {file.name.split("_")[0]: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}

    def manifest(self):
        return json.loads((self.output / "manifest.json").read_text())

    def looks_finished(self):
        return any((self.output / name).exists() for name in ("manifest.json", "summary.parquet"))


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def warm_up(project):
    """Compile in this process, so that forked workers need not even load the code."""
    study = project.study()
    run = UnitRun(study if study.pooling == "group" else study.subset(study.people[:1]))
    while not run.finished:
        run.advance(1)


def meddle(monkeypatch, act):
    """Make runs advance by the smallest step, and call `act(run, participants)` in the worker before each."""

    class Stepping(UnitRun):
        def advance(self, threads):
            act(self, [person.participant for person in self.study.people])
            with Threads(threads) as pool:
                self._step(pool)

    monkeypatch.setattr(runner, "UnitRun", Stepping)


def iteration(run):
    return run.state.chains.iteration
