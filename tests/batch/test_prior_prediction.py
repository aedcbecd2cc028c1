import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cartsfit
from tests.batch.planted import run, write_spec

PRIORS = {"Intercept": {"mu": "normal(3, 2)", "sigma": "uniform(2.999, 3.001)"}, "residual_sd": {"fixed": 1}}
KEYS = {"model": "regression", "options": {"formula": "y ~ 1"}, "parameters": PRIORS}
SAMPLER = {"chains": 16, "iterations": 40, "burn_in": 20, "max_iterations": 40, "moves": "classic"}
TRIALS = pd.DataFrame({"participant": np.repeat(list("abcdefghi"), 4), "y": np.arange(36.0)})


def test_the_bands_are_those_of_the_hierarchy(tmp_path, monkeypatch):
    """People share the group's mean, and nothing else."""
    monkeypatch.chdir(tmp_path)
    table = cartsfit.predict_prior(KEYS, TRIALS, draws=4000, jobs=1).query("breakdown == ''")
    for level, people in (("participant", 1), ("group", 9)):
        row = table[table["level"] == level].iloc[0]
        exact = stats.norm(3, np.sqrt(4 + (9 + 1 / 4) / people))
        assert (row["low_95"], row["high_95"]) == pytest.approx(exact.interval(0.95), abs=0.15 * exact.std())


def test_it_needs_no_fit_and_does_not_stand_in_a_fits_way(tmp_path):
    TRIALS.to_parquet(tmp_path / "trials.parquet")
    spec = write_spec(tmp_path, **KEYS, sampler=SAMPLER)
    assert "y_mean" in run("predict", spec.path, "--prior", "-j", 1).stdout
    run("fit", spec.path, "--allow-unconverged", "-j", 1)
    assert [path.name for path in spec.output.glob("*predictions*")] == ["prior_predictions.parquet"]


def test_python_hears_of_arguments_and_not_of_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cartsfit.InputError, match=r"^by=: the data have no column 'z'"):
        cartsfit.predict_prior(KEYS, TRIALS, by="z", jobs=1)
    keys = KEYS | {"output": "kept", "sampler": SAMPLER}
    with pytest.warns(cartsfit.ConvergenceWarning):
        cartsfit.fit(keys, TRIALS, jobs=1)
    with pytest.raises(cartsfit.InputError, match="pass force=True to"):
        cartsfit.fit(keys | {"parameters": {}}, TRIALS, jobs=1)
