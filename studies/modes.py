"""Does "converged" mean the right posterior where real records have several modes, and at what cost?

FOLDER holds two_modes.parquet, ebb_and_flow.parquet, switching_one_person.parquet and mode_posteriors.csv.
docs/convergence.md has the method and the results.
"""

import os
import resource
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

from convergence import OPTIONS, SPECS, converged, fit_all

# isort: split
import click
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import ks_2samp

from cartsfit.fitting.run import UnitResult
from cartsfit.fitting.study import Study, load_study
from cartsfit.spec.loading import load_spec

ROOT = Path(__file__).parents[1]
AS_IN_THE_REFERENCE = ("pooling=none", "options.contaminant=0.05")
RECORDS = {"two_modes": ("two_modes.parquet", 20), "u1089": ("ebb_and_flow.parquet", 5)}  # and their seeds
STRETCHES, GAMES, SEEDS = 20, 60, (1, 2, 3)
MOST_GAP, MOST_COST = 0.1, 1.25
TIMINGS = 5  # of each release in turn: one pair's ratio can be off by a quarter


def study_of(trials: pd.DataFrame, *overrides: str) -> Study:
    table = pa.Table.from_pandas(trials.query("trial > 1"), preserve_index=False)
    return load_study(load_spec(SPECS / "modes.yaml", overrides), table=table)


def gap_to(reference: pd.DataFrame, result: UnitResult) -> float:
    """The widest between the fit's CDFs and the reference's quantiles."""
    quantiles = reference.drop(columns="record").set_index("quantile")
    return max(
        np.abs(
            (result.draws[name].reshape(-1, 1) <= own.to_numpy()).mean(axis=0) - own.index.to_numpy()
        ).max()
        for name, own in quantiles.items()
    )


def records(folder: Path, *overrides: str) -> bool:
    references, failed, gaps = pd.read_csv(folder / "mode_posteriors.csv"), 0, []
    for name, (file, seeds) in RECORDS.items():
        trials = pd.read_parquet(folder / file, filters=[("participant", "==", name)])
        settings = ("priors=published", *AS_IN_THE_REFERENCE, *overrides)
        studies = [study_of(trials, *settings, f"sampler.seed={1 + k}") for k in range(seeds)]
        results = fit_all(" ".join([name, *overrides]), studies)
        failed += seeds - converged(results)
        reference = references[references["record"] == name]
        own = [gap_to(reference, result) for result in results if result.verdict.converged]
        print(f"  widest gap to the reference: {max(own, default=np.nan):.3f}", flush=True)
        for seed, result in enumerate(results[:5], 1):
            print(f"  seed {seed}, weights of modes:", [round(m["weight"], 2) for m in result.verdict.modes])
        gaps += own
    return failed <= 1 and max(gaps) < MOST_GAP


def early(folder: Path) -> bool:
    return records(folder, "sampler.stop_early=true")


def stretches(folder: Path) -> pd.DataFrame:
    """Evenly spaced in each player's record, each as a person whose games count from 1."""
    trials = pd.read_parquet(folder / "ebb_and_flow.parquet").drop(columns=["age", "age_group"])
    parts = []
    for player, own in trials.groupby("participant"):
        games = np.unique(own["game"])
        for first in np.linspace(0, len(games) - GAMES, 7).astype(int):
            part = own[own["game"].isin(games[first : first + GAMES])]
            renumbered = part["game"].rank(method="dense").astype(int)
            parts.append(part.assign(participant=f"{player}_{games[first]}", game=renumbered))
    known = pd.read_parquet(folder / "two_modes.parquet")["rt"].to_list()
    return pd.concat([part for part in parts if part.query("trial > 1")["rt"].to_list() != known][:STRETCHES])


def gap_between(study: Study, results: list[UnitResult]) -> float:
    """The widest between two seeds' CDFs of any free parameter, of a person or of the group."""
    rows = [
        np.concatenate(
            [*(one.draws[each.name] for each in study.free), *(v[None] for v in one.group_draws.values())]
        )
        for one in results
    ]
    pairs = combinations([own.reshape(len(own), -1) for own in rows], 2)
    return max(ks_2samp(*pair, axis=1, method="asymp").statistic.max() for pair in pairs)


def alone(folder: Path) -> bool:
    trials = stretches(folder)
    wholes = [study_of(trials, "pooling=none", f"sampler.seed={seed}") for seed in SEEDS]
    studies = [whole.subset([whole.people[k]]) for k in range(STRETCHES) for whole in wholes]
    results = fit_all("stretches alone", studies)
    gap = max(gap_between(wholes[0], results[k : k + len(SEEDS)]) for k in range(0, len(results), len(SEEDS)))
    print(
        f"  widest gap between seeds: {gap:.3f}; {sum(bool(r.verdict.modes) for r in results)} report modes"
    )
    return converged(results) == len(results) and gap < MOST_GAP


def pooled(folder: Path) -> bool:
    studies = [study_of(stretches(folder), "pooling=group", f"sampler.seed={seed}") for seed in SEEDS]
    results = fit_all("stretches as one group", studies)
    gap = gap_between(studies[0], results)
    print(f"  widest gap between seeds: {gap:.3f}; iterations:", [result.iterations for result in results])
    return converged(results) == len(results) and gap < MOST_GAP


def cpu_seconds(checkout: Path, spec: Path, *overrides: str) -> float:
    """Of a whole `fit` on one core. As a shard, it writes no tables and no report."""
    with tempfile.TemporaryDirectory() as output:
        ours = ["priors=published"] * (checkout == ROOT)  # the only priors of 0.2.0
        settings = [
            f"--set={each}" for each in (*AS_IN_THE_REFERENCE, *ours, *overrides, f"output={output}/fit")
        ]
        command = ["fit", str(spec), "--jobs=1", "--shard=0/1", "--allow-unconverged", *settings]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        subprocess.run(
            [sys.executable, "-m", "cartsfit", *command],
            cwd=checkout,
            env=environment,
            check=True,
            capture_output=True,
        )
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cost(folder: Path, release: Path) -> bool:
    samples, young = ROOT / "data_samples", "data.exclude={group: [older]}"
    cases = {
        "a real player": (
            SPECS / "modes.yaml",
            f"data.path='{folder}/switching_one_person.parquet'",
        ),
        "five simulated players": (samples / "switching.yaml", young),
        "ten simulated CAR people": (samples / "car.yaml", young),
    }
    ratios = []
    for name, case in cases.items():
        for checkout in (release, ROOT):  # so that no compiling is timed
            cpu_seconds(checkout, *case, "sampler={burn_in: 20, iterations: 80, max_iterations: 80, thin: 3}")
        for setting in ("sampler.stop_early=false", "sampler.stop_early=true"):
            pairs = [[cpu_seconds(each, *case, setting) for each in (release, ROOT)] for _ in range(TIMINGS)]
            then, now = np.median(pairs, axis=0)
            print(
                f"{name}, {setting}: {now:.1f} CPU-s against {then:.1f}, {now / then:.2f} times", flush=True
            )
            ratios.append(now / then)
    return max(ratios) <= MOST_COST


PARTS = {part.__name__: part for part in (records, early, alone, pooled)}
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "cost"]))
@click.option("--release", type=FOLDER, help="A checkout of release 0.2.0, for the part `cost`.")
@click.option("--jobs", type=int, help="Cores to use. Default: all.")
def main(folder: Path, parts: tuple[str, ...], release: Path | None, jobs: int | None) -> None:
    OPTIONS.jobs = jobs
    if "cost" in parts and not release:
        raise click.UsageError("the part `cost` needs --release")
    chosen = parts or [*PARTS, *["cost"] * bool(release)]
    passed = [cost(folder, release) if name == "cost" else PARTS[name](folder) for name in chosen]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
