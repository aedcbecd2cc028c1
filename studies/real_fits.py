"""Fit other people's real data with default settings, and compare with independent results.

Usage: python studies/real_fits.py FOLDER [PART...]. docs/validation.md lists the files and their sources.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

import cartsfit

SPECS = Path(__file__).parent / "specs"
SEEDS = range(1, 6)


def fit(folder, name, scratch, **settings):
    spec = yaml.safe_load((SPECS / f"real_{name}.yaml").read_text()) | settings
    spec["data"]["path"] = folder / spec["data"]["path"]
    return cartsfit.fit(spec | {"output": Path(tempfile.mkdtemp(dir=scratch))})


def car(folder, scratch):
    converged = {name: fit(folder, name, scratch).converged for name in ("car_as_logged", "car_three_people")}
    print("Converged:", converged)
    return all(converged.values())


def ebb_and_flow(folder, scratch):
    """Does the fitted model predict the players' mean RTs and accuracy?"""
    result = fit(folder, "ebb_and_flow", scratch)
    rows = result.predict(["switch", "congruent"]).query("level == 'group'")
    rows = rows[rows.statistic.isin(["rt_mean", "accuracy"])].assign(miss=rows.predicted - rows.observed)
    print(rows[["switch", "congruent", "statistic", "observed", "predicted", "miss"]].to_string(index=False))
    print(result)
    rt = rows.query("statistic == 'rt_mean'").miss.abs().max()
    accuracy = rows.query("statistic == 'accuracy' and breakdown == ''").miss.abs().item()
    return result.converged and rt < 0.03 and accuracy < 0.01


def seeds(folder, scratch):
    """Does one person's posterior have the quartiles of long reference runs?"""
    reference = pd.read_csv(folder / "switching_one_person_posterior.csv").set_index("parameter")
    spread = reference.q75 - reference.q25
    converged, off, wider = 0, 0.0, 0.0
    for seed in SEEDS:
        result = fit(folder, "one_person", scratch, sampler={"seed": seed})
        draws = pd.read_parquet(next(result.folder.glob("draws/participants/*.parquet")))[reference.index]
        off = max(off, ((draws.median() - reference["median"]) / spread).abs().max())
        wider = max(wider, ((draws.quantile(0.75) - draws.quantile(0.25)) / spread - 1).abs().max())
        converged += result.converged
    print(f"One person: {converged} of {len(SEEDS)} seeds converged.")
    print(f"Medians are within {off:.3f} IQRs of the reference, and the IQRs within {wider:.1%}")
    return converged == len(SEEDS) and off < 0.15 and wider < 0.2


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (car, ebb_and_flow, seeds)}
    with tempfile.TemporaryDirectory() as scratch:
        passed = [parts[name](Path(sys.argv[1]).absolute(), scratch) for name in sys.argv[2:] or parts]
    sys.exit(not all(passed))
