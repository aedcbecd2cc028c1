"""Fit other people's real data with default settings, and compare with independent results.

Usage: python studies/real_fits.py FOLDER [PART...]. docs/validation.md lists the files and their sources.
"""

import csv
import sys
import time
from pathlib import Path

from convergence import fit_all, tally

# isort: split
import numpy as np

from cartsfit.fitting.study import Study, load_study
from cartsfit.fitting.units import units_of
from cartsfit.posterior.summaries import hpd
from cartsfit.spec.loading import load_spec

SPECS = Path(__file__).parent / "specs"
FILES = {
    "car_as_logged": "car_as_logged.csv",
    "car_three_people": "car_three_people.csv",
    "colour_shape": "colour_shape/{participant}_task-taskswitch_events.tsv",
    "ebb_and_flow": "ebb_and_flow.parquet",
    "one_person": "switching_one_person.parquet",
    "rr98": "rr98.csv",
}


def real(folder: Path, name: str, *overrides: str) -> Study:
    return load_study(
        load_spec(SPECS / f"real_{name}.yaml", [f"data.path='{folder / FILES[name]}'", *overrides])
    )


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def everyone(folder: Path) -> bool:
    passed = True
    for name in ("car_as_logged", "car_three_people", "colour_shape", "ebb_and_flow"):
        study, began = real(folder, name), time.monotonic()
        results = fit_all([study.subset(unit.people) for unit in units_of(study)])
        passed &= tally(f"{name}, {time.monotonic() - began:.0f} s", results) == len(results)
    return passed


def seeds(folder: Path) -> bool:
    reference = rows(folder / "switching_one_person_posterior.csv")
    low, median, high = np.array(
        [[float(row[key]) for key in ("q25", "median", "q75")] for row in reference]
    ).T
    results = fit_all([real(folder, "one_person", f"sampler.seed={seed}") for seed in range(1, 11)])
    draws = np.array([[result.draws[row["parameter"]].ravel() for row in reference] for result in results])
    ours = np.quantile(draws, [0.25, 0.5, 0.75], axis=-1)
    off, wider = (
        np.abs((ours[1] - median) / (high - low)).max(),
        np.abs((ours[2] - ours[0]) / (high - low) - 1).max(),
    )
    print(f"medians within {off:.3f} interquartile ranges of the reference; the ranges within {wider:.1%}")
    return tally("one person, 10 seeds", results) == 10 and off < 0.15 and wider < 0.2


def diffusion(folder: Path) -> bool:
    study = real(folder, "rr98")
    results = fit_all([study.subset([person]) for person in study.people])
    fits = {(row["id"], row["instruction"]): row | {"w": row["z"]} for row in rows(folder / "rr98_fits.csv")}
    covered = []
    for person, result in zip(study.people, results, strict=True):
        for name in study.names:
            low, high = hpd(result.draws[name].ravel())
            covered.append(low <= float(fits[person.participant, person.condition][name]) <= high)
    print(f"the 95% HPDs cover {sum(covered)} of rtdists' {len(covered)} estimates")
    return tally("rr98", results) == len(results) and all(covered)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (everyone, seeds, diffusion)}
    passed = [parts[name](Path(sys.argv[1]).absolute()) for name in sys.argv[2:] or parts]
    sys.exit(not all(passed))
