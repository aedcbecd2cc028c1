import errno
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest

from cartsfit.errors import InputError
from cartsfit.execution import cores
from cartsfit.execution.cores import usable_cores
from cartsfit.execution.workers import Failure, InterruptedRunError, run_tasks
from tests.batch.projects import wait_for


def test_every_task_runs_once_in_at_most_jobs_processes():
    outcomes = dict(run_tasks(lambda task, channel: (task**2, os.getpid()), range(20), jobs=3))
    assert {task: square for task, (square, _) in outcomes.items()} == {task: task**2 for task in range(20)}
    workers = {pid for _, pid in outcomes.values()}
    assert len(workers) == 3 and os.getpid() not in workers
    assert multiprocessing.active_children() == []


def test_an_exception_and_a_dead_worker_spare_the_other_tasks():
    def work(task, channel):
        if task == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / (task - 2)

    outcomes = dict(run_tasks(work, range(5), jobs=1))
    assert "killed by signal 9" in outcomes[1].message
    assert outcomes[2].message.startswith("ZeroDivisionError") and "1 / (task - 2)" in outcomes[2].details
    assert [outcomes[task] for task in (0, 3, 4)] == [-0.5, 1, 0.5]


@pytest.mark.parametrize(("cores", "threads"), [(8, 5), (3, 3)])
def test_a_lone_task_gets_all_the_jobs_that_there_are_cores_for(cores, threads, monkeypatch):
    monkeypatch.setattr("cartsfit.execution.workers.usable_cores", lambda: cores)
    assert list(run_tasks(lambda task, channel: channel.threads, ["only"], jobs=5)) == [("only", threads)]


def test_cores_pass_to_the_running_task_only_when_others_end(tmp_path):
    def work(task, channel):
        first = channel.threads
        if task == "long":
            (tmp_path / "started").touch()
            wait_for(lambda: channel.threads > 1)
            return first, channel.threads, (tmp_path / "last").exists()
        wait_for((tmp_path / "started").exists)
        (tmp_path / task).touch()
        return first

    outcomes = dict(run_tasks(work, ["long", "short", "last"], jobs=2))
    assert outcomes == {"long": (1, 2, True), "short": 1, "last": 1}


@pytest.mark.parametrize("error", [InputError("line 3 of my_model.py"), OSError(errno.ENOSPC, "disk full")])
def test_an_error_that_would_strike_every_task_ends_the_run(error, tmp_path):
    def work(task, channel):
        (tmp_path / str(task)).touch()
        raise error

    with pytest.raises(type(error)) as raised:
        list(run_tasks(work, range(9), jobs=1))
    assert str(raised.value) == str(error)
    assert [path.name for path in tmp_path.iterdir()] == ["0"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_tasks_save_and_starts_no_more(number):
    def work(task, channel):
        if task == "deaf":
            time.sleep(600)
        channel.saves = True
        os.kill(os.getpid(), number)  # as from a terminal, which signals the workers too
        os.kill(os.getppid(), number)
        wait_for(lambda: channel.stop)
        return "saved"

    outcomes, before = [], signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(InterruptedRunError, match=number.name):
            for outcome in run_tasks(work, ["deaf", "heeds", "waits"], jobs=2):
                outcomes.append(outcome)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, before)
    assert outcomes == [("heeds", "saved")]
    assert multiprocessing.active_children() == []


def test_progress_reaches_the_watcher(tmp_path):
    def work(task, channel):
        channel.progress = 0.25
        wait_for((tmp_path / "seen").exists)

    def watch(running):
        if running == {0: 0.25}:
            (tmp_path / "seen").touch()

    assert not isinstance(dict(run_tasks(work, ["a"], 1, watch))["a"], Failure)


def test_usable_cores_heeds_affinity_and_slurm(monkeypatch, tmp_path):
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {1, 4, 5})
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    assert usable_cores() == 3
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert usable_cores() == 2


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        (
            "3:memory:/box\n2:cpu:/box",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_usable_cores_heeds_a_containers_quota(monkeypatch, tmp_path, membership, files, expected):
    for name, text in {**files, "own": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)))
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    assert usable_cores() == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_script_without_a_main_guard_runs_once(tmp_path, method):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, operator\n"
        "from cartsfit.execution.workers import run_tasks\n"
        f"multiprocessing.set_start_method({method!r})\n"
        "print('once', flush=True)\n"
        "print(sorted(run_tasks(operator.is_not, [1, 2], jobs=2)))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("once\n[(1, True), (2, True)]\n", "")
