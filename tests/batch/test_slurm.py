import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.batch.projects import Project, wait_for

AWKWARD = 'it\'s a "folder" $(touch hacked) `id` <script> #1 %j'
real_slurm = pytest.mark.skipif(
    "CARTSFIT_TEST_SLURM" not in os.environ,
    reason="needs a SLURM cluster of its own: run the tests under .ci/with-slurm, as root",
)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Programs in place of SLURM's, so that these tests reach no cluster."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def write(name, body):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)

    write("scontrol", "exit 1")
    write("sbatch", "exit 1")
    return write


def directives(project, script="fit.sh"):
    text = (project.output / "slurm" / script).read_text()
    return dict(re.findall(r"^#SBATCH --([\w-]+)=(.*)$", text, re.MULTILINE))


def test_the_slurm_block_reaches_both_jobs(stand_in, tmp_path):
    block = {
        "time": "1:30:00",
        "memory": "3G",
        "cpus": 4,
        "partition": "short",
        "account": "lab7",
        "tasks": 4,
    }
    project = Project(tmp_path, slurm={**block, "setup": ["module load python"], "options": ["--qos=long"]})
    project.run("slurm")
    shared = {"partition": "short", "account": "lab7", "qos": "long", "mem": "3G"}
    own = {"time": "1:30:00", "cpus-per-task": "4", "array": "0-3", "signal": "B:TERM@20"}
    assert directives(project).items() >= (shared | own).items()
    assert directives(project, "summarize.sh").items() >= shared.items()
    for script in ("fit.sh", "summarize.sh"):
        assert "\nmodule load python\nexec " in (project.output / "slurm" / script).read_text()
    project.run("slurm", "--set", "slurm.options=--mem-per-cpu=2G")
    assert "mem" not in directives(project)
    assert "'qos=long'" in project.run("slurm", "--set", "slurm.options=qos=long", status=2).stderr


@pytest.mark.parametrize("option", ["--array=%2", "--array 0-99%2", "-a 0-3%2"])
def test_an_array_option_only_throttles_the_fitting_job(stand_in, project, option):
    project.run("slurm", "--set=slurm.tasks=4", f"--set=slurm.options={option}")
    assert directives(project)["array"] == "0-3%2"
    assert not re.search("#SBATCH -(a|-array)", (project.output / "slurm" / "summarize.sh").read_text())
    assert "slurm.tasks" in project.run("slurm", "--set=slurm.options=--array=0-1", status=2).stderr


def test_a_task_clears_the_folder_although_nobody_is_left_to_fit(stand_in, fitted):
    fitted.run("slurm", "--force", "--set=data.exclude.participant=p2")
    assert directives(fitted)["array"] == "0"


def test_estimates_grow_with_the_work(stand_in, tmp_path):
    project = Project(tmp_path, {f"p{index}": "all" for index in range(40)}, pooling="none")
    project.run("slurm")
    small = directives(project)
    project.run("slurm", "--set", "sampler.chains=4000", "--set", "sampler.iterations=500000")
    large = directives(project)
    assert small["array"] == "0" and re.fullmatch(r"0-\d+", large["array"])
    assert small["time"] < large["time"] and int(small["mem"][:-1]) < int(large["mem"][:-1])


@pytest.mark.parametrize(
    ("config", "array"),
    [
        ("MaxArraySize   = 3", "0-2"),
        ("MaxArraySize = 1001\nSchedulerParameters = a,max_array_tasks=2", "0-1"),
    ],
)
def test_the_array_fits_the_clusters_limit(stand_in, project, config, array):
    stand_in("scontrol", f"echo '{config}'")
    project.run("slurm", "--set", "slurm.tasks=4")
    assert directives(project)["array"] == array


def test_a_resubmission_holds_only_the_missing_shards(stand_in, project):
    project.fit("--shard", "1/4")
    project.run("slurm", "--set", "slurm.tasks=4")
    assert directives(project)["array"] == "0,2-3"
    project.fit()
    stand_in("sbatch", 'echo "$2"')
    assert project.run("slurm", "--submit").stdout == "summarize.sh\n"


def test_the_summary_runs_after_the_array_however_that_ends(stand_in, project, tmp_path):
    stand_in("sbatch", f"echo \"$@\" >> '{tmp_path}/calls'; echo '41;north'")
    project.run("slurm", "--submit")
    assert (tmp_path / "calls").read_text().splitlines() == [
        "--parsable fit.sh",
        "--parsable --dependency=afterany:41 summarize.sh",
    ]
    stand_in("sbatch", "echo 'sbatch: error: Invalid account' >&2; exit 1")
    assert "Invalid account" in project.run("slurm", "--submit", status=1).stderr


def test_paths_and_overrides_stay_text_in_the_scripts(stand_in, reference, tmp_path):
    project = Project(tmp_path / AWKWARD)
    (project.folder / "trials.csv").rename(project.folder / "$(touch hacked) it's.csv")
    project.run("slurm", "--set", "data.path=$(touch hacked) it's.csv")
    environment = {**os.environ, "SLURM_ARRAY_TASK_ID": "0"}
    subprocess.run([project.output / "slurm" / "fit.sh"], env=environment, cwd=tmp_path, check=True)
    assert project.draws() == reference.draws()
    assert not list(tmp_path.rglob("hacked"))


def submit_and_wait(project, *arguments):
    jobs = project.run("slurm", "--submit", "--allow-unconverged", *arguments).stdout.split()

    def queued():
        return subprocess.check_output(["squeue", "--noheader", "--format=%F"], text=True).split()

    wait_for(lambda: time.sleep(0.5) or not set(jobs) & set(queued()))
    return "".join(log.read_text() for log in sorted(project.output.glob("slurm/logs/*")))


@real_slurm
def test_real_slurm_gives_the_same_draws_and_finishes_on_resubmission(reference, tmp_path):
    broken_node = tmp_path / "broken"
    broken_node.touch()
    setup = f"""if [ -e '{broken_node}' ] && [ "$SLURM_ARRAY_TASK_ID" = 1 ]; then exit 1; fi"""
    project = Project(tmp_path / AWKWARD, slurm={"tasks": 4, "setup": setup})

    logs = submit_and_wait(project)
    assert directives(project)["array"] == "0-2"  # the test cluster's limit
    assert "1 of 4 units: 'p2'" in logs and not project.looks_finished()

    broken_node.unlink()
    before = project.written()
    logs = submit_and_wait(project)
    assert directives(project)["array"] == "1" and project.written().items() > before.items()
    assert project.looks_finished(), logs
    assert project.draws() == reference.draws()
    assert not list(tmp_path.rglob("hacked"))


@real_slurm
def test_real_slurm_warns_a_task_in_time_to_save_its_run(reference, tmp_path):
    endless = {"chains": 8, "iterations": 1_000_000, "moves": "classic"}
    project = Project(tmp_path / "back\\slash 5%", {"p1": "all"}, sampler=endless, slurm={"time": "1"})
    logs = submit_and_wait(project)
    assert "stopped by SIGTERM" in logs and "DUE TO TIME LIMIT" not in logs
    assert project.states() == {"p1": "interrupted"}


# Loaded by every Python process of the job: notes each file that comes into place.
WITNESS = """
import os, sys

def note(event, arguments):
    if event == "os.rename":
        with open(os.environ["WITNESS_LOG"], "a") as log:
            print(arguments[1], file=log)

sys.addaudithook(note)
"""


@real_slurm
def test_real_slurm_tasks_compile_once_for_each_kind_of_cpu_and_write_nothing_into_the_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITNESS)
    cache, log = tmp_path / "cache", tmp_path / "written"
    setup = [
        f"export CARTSFIT_CACHE='{cache}' WITNESS_LOG='{log}' PYTHONPATH='{tmp_path}':$PYTHONPATH",
        "export PYTHONDONTWRITEBYTECODE=1",
        'if [ "$SLURM_ARRAY_TASK_ID" = 2 ]; then export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=; fi',
    ]
    project = Project(tmp_path / "project", slurm={"tasks": 3, "setup": setup})
    logs = submit_and_wait(project)
    assert project.looks_finished(), logs
    written = [Path(line) for line in log.read_text().splitlines()]
    assert all(tmp_path in path.parents for path in written)
    entries = [path.name for path in written if path.parent == cache]
    assert len(entries) == len(set(entries))
    assert max(Counter(name.rpartition("_")[0] for name in entries).values()) >= 2  # one for each CPU
