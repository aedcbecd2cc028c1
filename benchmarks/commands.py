"""Whole commands, as users run them."""

import sys
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import yaml

from benchmarks.measuring import DEFAULT_TCM, SWITCHING, cartsfit, compile_for, project, scratch, table

COMMANDS = (
    "check",
    "simulate",
    "fit",
    "summarize",
    "evaluate",
    "predict",
    "compare",
    "report",
    "recover -n 1",
)
TINY = {"chains": 16, "iterations": 40, "burn_in": 20, "max_iterations": 40}


def start() -> str:
    compile_for(DEFAULT_TCM)
    sample, tiny = (
        project(DEFAULT_TCM, {"young": 10, "older": 10}, 4),
        project(DEFAULT_TCM, {"all": 2}, 1, **TINY),
    )

    def tiny_fit(**environment: str) -> float:
        return cartsfit(
            "fit", tiny, "--allow-unconverged", "--set", f"output={scratch()}", **environment
        ).wall

    compiled = min(tiny_fit() for _ in range(3))
    seconds = {
        "`--help`": min(cartsfit("--help").wall for _ in range(3)),
        "`check` on a sample": min(cartsfit("check", sample).wall for _ in range(3)),
        "A whole tiny `fit`, when compiled": compiled,
        "The first compile of the TCM and the sampler": tiny_fit(CARTSFIT_CACHE=str(scratch())) - compiled,
    }
    return table(["Start-up", "Seconds"], [[name, f"{value:.2f}"] for name, value in seconds.items()])


def cores() -> str:
    """By Karp and Flatt's measure, a ratio of r on two cores means a serial share of 2 / r - 1."""
    cases = {
        "One TCM group of 80": (DEFAULT_TCM, project(DEFAULT_TCM, {"all": 80}, 4)),
        "One person, 1,000 games, `stop_early`": (
            SWITCHING,
            project(SWITCHING, {"all": 1}, 1000, stop_early=True),
        ),
    }
    rows = []
    for name, (model, spec) in cases.items():
        compile_for(model)
        one, two, many = (_fit_seconds(spec, jobs) for jobs in (1, 2, 16))
        with ThreadPoolExecutor() as pool:  # what the machine's two cores give to work that shares nothing
            pair = max(pool.map(_fit_seconds, [spec, spec], [1, 1]))
        ratios = (f"{each:.2f}×" for each in (one / two, 2 * one / pair, many / two))
        rows.append(
            [name, *(f"{each:.0f}" for each in (one, two, many)), *ratios, f"{2 * two / one - 1:.0%}"]
        )
    jobs = ["`--jobs 1`", "`--jobs 2`", "`--jobs 16`"]
    return table(["Seconds", *jobs, "1 against 2", "Ceiling", "16 against 2", "Serial share"], rows)


def _fit_seconds(spec: Path, jobs: int) -> float:
    return cartsfit("fit", spec, "--jobs", jobs, "--set", f"output={scratch()}").wall


def study() -> str:
    return every_command({"TCM, 80 + 50 people": project(DEFAULT_TCM, {"young": 80, "older": 50}, 4)})


def thousand() -> str:
    spec = project(SWITCHING | {"pooling": "none"}, {"young": 500, "older": 500}, 60, stop_early=True)
    return every_command({"1,000 people × 60 games, alone, `stop_early`": spec})


def sizes() -> str:
    small = {
        "One person, one game, `stop_early`": project(SWITCHING, {"all": 1}, 1, stop_early=True),
        "One TCM person, one block of 576 trials": one_long_block(12),
    }
    large = {"One person, 1,000 games, `stop_early`": project(SWITCHING, {"all": 1}, 1000, stop_early=True)}
    return every_command(small | large, recovered=small)


def one_long_block(blocks: int) -> Path:
    """A person whose blocks are read as one, with outcomes that are simulated so."""
    design = project(DEFAULT_TCM, {"all": 1}, blocks).with_name("trials.parquet")
    pq.write_table(pq.read_table(design).drop_columns(["block", "trial"]), design)
    spec = design.with_name("spec.yaml")
    spec.write_text(yaml.safe_dump(DEFAULT_TCM | {"data": {"path": design.name}}))
    cartsfit("simulate", spec, "-o", design, "--force")
    return spec


def every_command(specs: dict[str, Path], recovered: Container[str] = ()) -> str:
    """`recover` takes as long as `fit` again, so it runs only where that is short."""
    compile_for(DEFAULT_TCM)
    compile_for(SWITCHING)
    rows = []
    for command in COMMANDS:
        writes = command in ("simulate", "evaluate")
        arguments = [*command.split(), *["-o", scratch() / "out.parquet"] * writes]
        costs = [
            cartsfit(*arguments, spec, must_converge=False)
            if name in recovered or "recover" not in command
            else None
            for name, spec in specs.items()
        ]
        if any(costs):
            cells = (cost or "" for cost in costs)
            rows.append([f"`{command}`", *cells])
            print(*rows[-1], sep="; ", file=sys.stderr, flush=True)
    return table(["Command", *specs], rows)
