"""The cookbook's files, and the shipped specs of the standard models, run as they stand."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.cli.samples import SAMPLES, run

ROOT = Path(__file__).parents[2]
FILES = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", (ROOT / "docs/cookbook.md").read_text(), re.M | re.S))
TINY = "{chains: 8, iterations: 40, burn_in: 20, max_iterations: 40, moves: classic}"


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".yaml")])
def test_a_recipe_simulates_and_fits(tmp_path, name):
    for file, text in FILES.items():
        (tmp_path / file).write_text(text)
    spec = tmp_path / name
    run("simulate", spec, "-o", spec.with_suffix(".csv"), simulate__groups="{all: 3}")
    run("fit", spec, "--allow-unconverged", "--jobs", 1, sampler=TINY)
    truth = pd.read_csv(tmp_path / f"{spec.stem}_truth.csv").drop(columns=["group", "age"], errors="ignore")
    summary = pd.read_parquet(tmp_path / "results" / spec.stem / "summary.parquet")
    assert set(truth) - {"participant"} <= set(summary["parameter"])
    # The fit's model is the simulation's: people's own values explain them better than each other's do.
    study = load_study(load_spec(spec))
    values = truth[list(study.names)].to_numpy()
    totals = np.array([study.trace(person, values)["log_likelihood"].sum(1) for person in study.people])
    assert totals.trace() > (totals.sum() - totals.trace()) / 2


@pytest.mark.parametrize(("task", "data"), [("car", "block: [1]"), ("switching", "game: [1, 2]")])
def test_the_shipped_specs_compare_with_ours(tmp_path, task, data):
    specs = [SAMPLES / f"{task}.yaml", *sorted(ROOT.glob(f"configs/standard/{task}_*.yaml"))]
    copies = [tmp_path / spec.name for spec in specs]
    few = {"data__path": SAMPLES / f"{task}.csv", "data__include": f"{{participant: [s01, s02], {data}}}"}
    for spec, copy in zip(specs, copies, strict=True):
        copy.write_text(re.sub(r"\noutput: .*", "", spec.read_text()))
        run("fit", copy, "--allow-unconverged", "--jobs", 1, sampler=TINY, **few)
    run("compare", *copies, "--jobs", 1, sampler=TINY, **few)
    overall = pd.read_parquet(tmp_path / "results" / task / "comparison.parquet").query("level == 'overall'")
    assert len(overall) == len(specs) > 2
    assert overall["trials"].nunique() == 1
    assert np.isfinite(overall["elpd_loo"]).all()
