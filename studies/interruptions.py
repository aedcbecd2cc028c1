"""Kill fits with SIGKILL at random moments, and check that they end with the draws of an unbroken run.

Usage: python studies/interruptions.py [RUNS]
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

# The real command, but saving all the time, so that many kills land within a write.
FIT = """
from cartsfit.cli.main import main
from cartsfit.execution import runner
from cartsfit.fitting import run as fitting
runner.CHECKPOINT_SECONDS, fitting._SECONDS_PER_ADVANCE = 0, 0.01
main()
"""
CASES = {
    "a person": {"model": "task_switching", "simulate": {"groups": {"all": 1}, "games": 10}},
    "a group": {
        "model": "tcm",
        "options": {"deadline": 2.5},
        "simulate": {"groups": {"all": 3}, "blocks": 1},
        "sampler": {"iterations": 600, "burn_in": 200, "max_iterations": 600},
    },
}


@dataclass
class Kills:
    count: int = 0
    within_a_write: int = 0


def start_fit(config: Path, output: Path) -> subprocess.Popen[bytes]:
    arguments = ["fit", str(config), "--allow-unconverged", "--set", f"output={output}"]
    return subprocess.Popen(
        [sys.executable, "-c", FIT, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def kill_until_done(config: Path, output: Path, rng: random.Random, longest: float, most: int) -> Kills:
    """Finish a fit, killing it up to `most` times, each within `longest` seconds of its first write."""
    kills = Kills()
    while True:
        began = time.time_ns()
        with start_fit(config, output) as process:
            if kills.count < most:
                while process.poll() is None and not written_since(output / "state" / "units", began):
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, longest))
                # The whole job, as SLURM does it, or only the parent, which leaves orphans.
                with contextlib.suppress(ProcessLookupError):
                    rng.choice([os.killpg, os.kill])(process.pid, signal.SIGKILL)
            _, messages = process.communicate()
        if process.returncode == 0:
            return kills
        assert process.returncode == -signal.SIGKILL, messages.decode()
        kills.count += 1
        kills.within_a_write += any(output.rglob(".*.tmp"))
        # Whatever can be seen must be whole.
        tables_in(output)
        for path in output.rglob("*.json"):
            json.loads(path.read_text())


def written_since(folder: Path, moment: int) -> bool:
    return folder.exists() and folder.stat().st_mtime_ns > moment


def tables_in(output: Path) -> dict[Path, pa.Table]:
    return {path.relative_to(output): pq.read_table(path) for path in output.rglob("*.parquet")}


def main(runs: int = 20) -> None:
    rng = random.Random(1)
    for name, spec in CASES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            config = folder / "config.yaml"
            config.write_text(json.dumps({**spec, "data": {"path": "trials.parquet"}}))
            simulate = ["-m", "cartsfit", "simulate", str(config), "-o", str(folder / "trials.parquet")]
            subprocess.run([sys.executable, *simulate], check=True, capture_output=True)
            for output in (folder / "compiling", folder / "unbroken"):
                kill_until_done(config, output, rng, longest=0, most=0)
            expected = tables_in(output)
            seconds = json.loads((output / "manifest.json").read_text())["units"][0]["seconds"]
            kills, same = [], 0
            for run in range(runs):
                kills.append(kill_until_done(config, folder / str(run), rng, longest=seconds, most=20))
                same += tables_in(folder / str(run)) == expected
        print(
            f"{name}: {same} of {runs} runs gave the tables of an unbroken run, after"
            f" {sum(each.count for each in kills)} kills,"
            f" {sum(each.within_a_write for each in kills)} of which left a file half written"
        )
        if same < runs:
            sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
