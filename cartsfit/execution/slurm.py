"""The scripts that run a study under SLURM: a job array, a summarising job, and one that submits both."""

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from cartsfit.errors import InputError, RunError
from cartsfit.execution.resources import Plan, Resources
from cartsfit.spec.schema import Spec
from cartsfit.store.folder import Folder

# A checkpoint takes a few seconds, and SLURM itself may signal up to a minute early.
_WARNING_SECONDS = 20
_ARRAY_OPTION = re.compile(r"(?<!\S)(?:--array[= ]|-a)\s*[\d,:-]*(%\d+)?(?!\S)")


def write_scripts(
    spec: Spec, plan: Plan, overrides: Sequence[str], force: bool, allow_unconverged: bool
) -> Path:
    """Write the scripts into the output folder, and give the one that submits the others."""
    folder = spec.output / "slurm"
    sets = [word for override in overrides for word in ("--set", override)]

    def run(command: str, flags: list[str]) -> str:
        return (
            f"exec {shlex.join([sys.executable, '-m', 'cartsfit', command, str(spec.path), *sets, *flags])}"
        )

    # The summarising job gives the verdict on convergence, so that a failed task means a real failure.
    fit = run("fit", ["--allow-unconverged", *["--force"] * force])
    array = {"array": _ranges(plan.indices) + _throttle(spec), "signal": f"B:TERM@{_WARNING_SECONDS}"}
    scripts = {
        "fit.sh": [
            "# Fits one shard in each task, and saves checkpoints just before the time limit.",
            *_preamble(spec, folder, "fit", "%A_%a", plan.fit, array),
            f'{fit} --shard "$SLURM_ARRAY_TASK_ID/{plan.shards}"',
        ],
        "summarize.sh": [
            "# Writes the tables, or names the units that are still missing.",
            *_preamble(spec, folder, "summarize", "%j", plan.summarize, {}),
            run("summarize", ["--allow-unconverged"] * allow_unconverged),
        ],
        "submit.sh": [
            "# Submits the jobs and prints their ids. `cartsfit slurm` rewrites it for what is missing.",
            "set -e",
            f"cd {shlex.quote(str(folder))}",
            *(_SUBMIT_BOTH if plan.indices else ["sbatch --parsable summarize.sh"]),
        ],
    }
    files = Folder(spec.output)
    if not plan.indices:
        del scripts["fit.sh"]
        files.remove([folder / "fit.sh"])
    files.require_free(*(folder / name for name in scripts))
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for name, lines in scripts.items():
        with files.writing(folder / name) as path:
            path.write_text("\n".join(["#!/bin/bash", *lines, ""]), encoding="utf-8")
            path.chmod(path.stat().st_mode | 0o100)
    return folder / "submit.sh"


_SUBMIT_BOTH = (
    "array=$(sbatch --parsable fit.sh)",
    'echo "$array"',
    '# On a multi-cluster system the id is followed by ";cluster".',
    'sbatch --parsable --dependency="afterany:${array%%;*}" summarize.sh',
)


def _preamble(
    spec: Spec, folder: Path, job: str, log: str, resources: Resources, more: dict[str, str]
) -> list[str]:
    options = {
        "job-name": f"cartsfit-{job}",
        **more,
        "nodes": "1",
        "ntasks": "1",
        "cpus-per-task": str(resources.cpus),
        "time": resources.time,
        "mem": resources.memory,
        "partition": spec.slurm.partition,
        "account": spec.slurm.account,
        "output": _log_pattern(folder / "logs" / job, log),
        "open-mode": "append",
    }
    extra = [
        rest
        for option in spec.slurm.options
        if (rest := _ARRAY_OPTION.sub("", _extra_option(option)).strip())
    ]
    if any(option.startswith("--mem-per-") for option in extra):
        del options["mem"]  # sbatch refuses both
    directives = [f"--{name}={_quote(value)}" for name, value in options.items() if value is not None]
    return [
        *(f"#SBATCH {directive}" for directive in [*directives, *extra]),
        "",
        "set -e",
        f"cd {shlex.quote(str(spec.path.parent))}",
        *spec.slurm.setup,
    ]


def _throttle(spec: Spec) -> str:
    """The %N of an --array in slurm.options. The indices must be ours, since they are the missing shards."""
    found = _ARRAY_OPTION.search(" ".join(spec.slurm.options))
    if found and not found[1]:
        raise InputError(
            f"slurm.options: cartsfit chooses the indices itself, not {found[0]!r}. Set slurm.tasks for their"
            " number, or write --array=%5 to run five at a time"
        )
    return found[1] if found else ""


def _log_pattern(stem: Path, job_id: str) -> str:
    text = str(stem)
    # To sbatch, a backslash anywhere makes every % plain text, so all jobs share one log.
    if "\\" in text:
        return text.replace("\\", "\\\\") + ".log"
    return f"{text.replace('%', '%%')}-{job_id}.log"


def _extra_option(option: str) -> str:
    if not option.startswith("-"):
        raise InputError(f"slurm.options: {option!r} should be an sbatch option, such as '--qos=long'")
    return option


def _quote(value: str) -> str:
    """Quote for an #SBATCH line, which sbatch reads by rules of its own and the shell not at all."""
    if "\n" in value or "\r" in value:
        raise InputError(f"sbatch cannot take a path with a line break: {value!r}")
    if not any(letter.isspace() or letter in "\"'\\#" for letter in value):
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _ranges(indices: list[int]) -> str:
    """[0, 1, 2, 5] as 0-2,5."""
    runs = [[index for _, index in run] for _, run in groupby(enumerate(indices), lambda at: at[1] - at[0])]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def submit(script: Path) -> list[str]:
    """Run the submitting script, and give the jobs' ids."""
    done = subprocess.run(["bash", script], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        queued = f"\nJob {done.stdout.strip()} was submitted." if done.stdout else ""
        raise RunError(f"could not submit: {done.stderr.strip()}{queued}")
    return done.stdout.split()
