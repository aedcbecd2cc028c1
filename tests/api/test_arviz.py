import shutil
import sys
from pathlib import Path

import arviz as az
import nbformat
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from nbclient import NotebookClient

import cartsfit
from cartsfit.api import inference_data
from cartsfit.errors import RunError
from tests.api.studies import SAMPLER, SPEC, trials
from tests.cli.samples import run

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter", "ignore:For one or more samples")


def test_arviz_reproduces_the_nested_rhat():
    fit = cartsfit.fit(SPEC | {"sampler": SAMPLER | {"moves": "adaptive"}, "output": "out"}, trials(), jobs=1)
    t0 = cartsfit.load(fit.folder).to_arviz().posterior["t0"].transpose("participant", ...)
    theirs = array_stats.rhat_nested(t0.values, t0["superchain"].values)
    ours = pd.read_parquet(fit.folder / "summary.parquet").query("parameter == 't0'").set_index("participant")
    np.testing.assert_allclose(theirs, ours["rhat"][t0["participant"].values])


def test_missing_group_draws_are_an_error(fit, tmp_path):
    folder = shutil.copytree(fit.folder, tmp_path / "copy")
    shutil.rmtree(folder / "draws" / "groups")
    with pytest.raises(RunError, match="groups"):
        cartsfit.load(folder).to_arviz()


def test_the_posterior_holds_the_stored_draws(fit):
    found = cartsfit.load(fit.folder).to_arviz()
    assert found.posterior["t0"].dims == ("chain", "draw", "participant")
    for owner, name in (("participant", "t0"), ("group", "t0_mu")):
        stored = pd.read_parquet(fit.folder / "draws" / f"{owner}s").set_index(["chain", "draw", owner])
        assert found.posterior[name].to_series().to_dict() == stored[name].to_dict()
    assert "sigma" not in found.posterior
    assert found.constant_data["sigma"] == 1
    assert list(found.constant_data["group"].values) == ["young", "young", "older", "older"]
    assert found.posterior.attrs["converged"] == 0


def test_the_observations_are_the_tables_rows_and_sum_to_the_samplers_total(fit):
    found = fit.to_arviz(log_likelihood=True, thin=4)
    rows = trials().iloc[found.observed_data["row"].values]
    np.testing.assert_allclose(found.observed_data["rt"], rows["rt_ms"] / 1000)
    assert list(found.observed_data["participant"].values) == list(rows["subject"])
    totals = found.log_likelihood["outcome"].groupby("participant").sum()
    assert totals.shape == (8, 10, 4)
    np.testing.assert_allclose(totals, found.sample_stats["total_log_likelihood"], rtol=1e-6)


def test_arviz_agrees_with_compare():
    def fitted(formula):
        sampler = {"chains": 16, "iterations": 300, "burn_in": 100, "thin": 4}
        spec = {"model": "regression", "options": {"formula": formula}, "sampler": sampler}
        return cartsfit.fit(spec, trials(count=30).drop(columns=["subject", "group"]), jobs=1)

    fits = {"flat": fitted("log(rt_ms) ~ 1"), "sloped": fitted("log(rt_ms) ~ congruent + hand")}
    ours = cartsfit.compare(**fits, draws=20_000, jobs=1).query("level == 'overall'").set_index("model")
    for name, each in fits.items():
        theirs = az.loo(each.to_arviz(log_likelihood=True))
        assert ours.loc[name, "elpd_loo"] == pytest.approx(theirs.elpd, abs=0.02)
        assert ours.loc[name, "p_loo"] == pytest.approx(theirs.p, abs=0.02)


def test_conditions_and_units_of_different_lengths():
    """One person lacks a condition, and a term's name has a slash."""
    table = trials().rename(columns={"subject": "participant", "hand": "condition"})
    table = table.query("participant in ('007', 'p2') and not (participant == 'p2' and condition == 'left')")
    table.to_csv("trials.csv", index=False)
    Path("config.yaml").write_text(
        "{model: regression, data: {path: trials.csv}, options: {formula: log(rt_ms) ~ I(task / 2)},"
        f" pooling: none, sampler: {SAMPLER}}}"
    )
    fit = cartsfit.fit("config.yaml", jobs=1)
    run("export", "config.yaml", "-o", "fit.nc", "--log-likelihood")
    exported = az.from_netcdf("fit.nc")
    assert exported.posterior.equals(fit.to_arviz().posterior)
    assert exported.log_likelihood["outcome"].shape == (8, 40, len(table))
    slope = exported.posterior["I(task ∕ 2)"]
    assert slope.dims == ("chain", "draw", "participant", "condition")
    assert slope.isnull().any(["chain", "draw"]).values.tolist() == [[False, False], [True, False]]

    longer = next(fit.folder.glob("draws/participants/p2*"))
    stored = pd.read_parquet(longer)
    doubled = stored.loc[stored.index.repeat(2)].assign(draw=np.tile(np.arange(80), 8))
    doubled.to_parquet(longer, index=False)
    assert cartsfit.load(fit.folder).to_arviz().posterior.equals(exported.posterior)


def test_a_missing_file_is_named(fit):
    next(Path(shutil.copytree(fit.folder, "copy")).glob("draws/groups/young*")).unlink()
    with pytest.raises(cartsfit.RunError, match=r"young.*missing or damaged"):
        cartsfit.load("copy").to_arviz()


def test_limits_and_a_missing_extra_are_explained(fit, monkeypatch):
    monkeypatch.setattr(inference_data, "MAX_POINTWISE_VALUES", 1000)
    with pytest.raises(cartsfit.InputError, match="raise `thin`"):
        fit.to_arviz(log_likelihood=True)
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(cartsfit.RunError, match=r"pip install 'cartsfit\[arviz\]'"):
        fit.to_arviz()


def test_the_notebook(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, kernel_name="python3").execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert any("Converged: 4 of 4" in output.get("data", {}).get("text/plain", "") for output in outputs)
    assert any("%|" in output.get("text", "") for output in outputs), "no progress bar"


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "age", "parameters": {"alpha": {"formula": "hand + age"}, "sigma": {"fixed": 1}}},
        {"parameters": {"t0": {"formula": "group + switch", "terms": {"switch": {"mu": "normal(0, 0.1)"}}}}},
        {"model": "regression", "options": {"formula": "log(rt) ~ hand * age"}, "parameters": {}},
    ],
    ids=["everywhere", "groups", "regression"],
)
def test_a_fit_with_formulas_opens_from_its_folder(keys):
    table = trials().assign(age=np.repeat([20, 25, 70, 80], 40))
    if "group" not in str(keys):
        table = table.drop(columns="group")
    fit = cartsfit.fit(SPEC | keys, table, jobs=1)
    found = cartsfit.load(fit.folder, data=table).to_arviz(log_likelihood=True, thin=10)
    totals = found.log_likelihood["outcome"].groupby("participant").sum()
    np.testing.assert_allclose(totals, found.sample_stats["total_log_likelihood"], rtol=1e-6)
    assert (
        set(pd.read_parquet(fit.folder / "draws/groups"))
        > {name for name, draws in found.posterior.items() if "group" in draws.dims}
        > set()
    )
