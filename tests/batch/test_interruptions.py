"""Signals, dead workers, full disks and rival runs."""

import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from cartsfit.execution import runner
from cartsfit.store.folder import Folder
from studies.interruptions import kill_until_done
from tests.batch.projects import Project, iteration, meddle, wait_for

ROOT = Path(__file__).parents[2]

# For a fit in a process of its own: p3 stands still at iteration 30 until it is told to stop.
STALLING = """
import pytest, time
from tests.batch.projects import iteration, meddle
meddle(pytest.MonkeyPatch(), lambda run, who: who == ["p3"] and iteration(run) >= 30 and time.sleep(1))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_run_which_resumes_to_the_same_draws(project, reference, monkeypatch, number):
    def interrupt(run, who):
        if who == ["p2"] and iteration(run) == 30:
            os.kill(os.getppid(), number)
        if who == ["p2"] and iteration(run) >= 30:
            time.sleep(0.2)

    meddle(monkeypatch, interrupt)
    before = signal.signal(number, signal.default_int_handler)  # a background job starts with it ignored
    try:
        assert f"stopped by {number.name}" in project.fit("--jobs", "1", status=1).stderr
    finally:
        signal.signal(number, before)
    assert project.states() == {"007": "unconverged", "p2": "interrupted", "p3": "pending", "p4": "pending"}
    assert not project.looks_finished()
    assert "sampler.seed" in project.fit("--set", "sampler.seed=2", status=2).stderr

    def resumed(run, who):
        assert who != ["007"] and (who != ["p2"] or iteration(run) > 30)

    meddle(monkeypatch, resumed)
    project.fit()
    assert project.draws() == reference.draws()


def test_a_failure_and_a_dead_worker_stop_no_other_unit(project, reference, monkeypatch):
    def sabotage(run, who):
        if who == ["007"]:
            raise ArithmeticError("out of range")
        if who == ["p2"] and iteration(run) == 30:
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0.001)
    meddle(monkeypatch, sabotage)
    message = project.fit("--jobs", "1", status=1).stderr
    assert "'007' failed: ArithmeticError: out of range" in message and "'p2' failed: its worker" in message
    assert project.states() == {"007": "failed", "p2": "failed", "p3": "unconverged", "p4": "unconverged"}
    assert not project.looks_finished()

    def from_the_periodic_checkpoint(run, who):
        assert who == ["007"] or iteration(run) > 0

    monkeypatch.undo()
    meddle(monkeypatch, from_the_periodic_checkpoint)
    project.fit()
    assert project.draws() == reference.draws() and "failed" not in project.states().values()


def test_a_disk_that_fills_up_ends_the_run_cleanly(project, reference, monkeypatch):
    def fill_disk(run, who):
        if who == ["p3"]:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    meddle(monkeypatch, fill_disk)
    assert "File too large" in project.fit("--jobs", "1", status=1).stderr
    assert not project.looks_finished() and not list(project.output.rglob(".*"))
    assert set(project.written()) == {"007", "p2"}
    monkeypatch.undo()
    project.fit()
    assert project.draws() == reference.draws()


def test_a_failure_while_summarising_leaves_no_target(fitted, monkeypatch):
    def no_space(folder, name, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Folder, "write_sealed", no_space)
    assert "No space left" in fitted.fit(status=1).stderr
    assert not fitted.looks_finished() and len(fitted.draws()) == 4


def test_during_a_run_status_and_draws_can_be_read_and_only_sister_shards_may_enter(project, reference):
    with project.start("--shard", "0/2", "--jobs", "1", before=STALLING) as process:
        try:
            wait_for(lambda: process.poll() is not None or project.states()["p3"] == "running")
            assert project.states() == {
                "007": "unconverged",
                "p2": "pending",
                "p3": "running",
                "p4": "pending",
            }
            assert set(pl.read_parquet(project.output / "draws" / "participants")["participant"]) == {"007"}
            other_spec = ["--shard", "1/2", "--set", "sampler.seed=2", "--force"]
            for rival in ([], ["--shard", "0/2"], ["--shard", "1/3"], other_spec):
                message = project.fit(*rival, status=1).stderr
                assert "another run is using" in message and f"process {process.pid}" in message
            project.fit("--shard", "1/2")
        finally:
            process.kill()
        process.communicate()  # returns once the orphaned worker has gone too
    assert project.states()["p3"] == "pending"
    project.fit()
    assert project.draws() == reference.draws()


@pytest.mark.parametrize("pooling", ["none", "group"])
def test_sigkill_at_random_moments_changes_no_draw(reference, tmp_path, pooling):
    sampler = {"chains": 16, "iterations": 150, "burn_in": 60, "max_iterations": 150}
    people = {"p1": "all"} if pooling == "none" else dict.fromkeys(["p1", "p2", "p3"], "all")
    unbroken, broken = (Project(tmp_path / name, people, pooling=pooling, sampler=sampler) for name in "ab")
    unbroken.fit()
    kills = kill_until_done(broken.config, broken.output, random.Random(1), longest=0.15, most=2)
    assert kills.count > 0
    assert broken.draws() == unbroken.draws()


def test_a_second_make_does_nothing_and_a_failed_fit_is_not_taken_for_done(fitted):
    recipe = re.search(r"```make\n(.*?)```", (ROOT / "docs" / "batch.md").read_text(), re.DOTALL)[1]
    (fitted.folder / "Makefile").write_text(recipe)
    target = "results/config/manifest.json"
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("MAKEFLAGS", None)

    def make(*arguments):
        command = ["make", "-C", fitted.folder, target, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    assert make("--question").returncode == 1  # the spec is newer than the results
    assert "Not converged" in make().stderr
    assert make("--question").returncode == 1
    fitted.fit()
    assert make("--question").returncode == 0
