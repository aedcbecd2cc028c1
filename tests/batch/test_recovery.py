import numpy as np
import polars as pl
import pytest

from cartsfit.analyses.recovery import recovery_summary
from cartsfit.store.frames import frame
from tests.batch.planted import run, write_spec

QUICK = {"chains": 16, "iterations": 400, "burn_in": 100, "max_iterations": 400, "moves": "classic"}


def results(spec):
    return (pl.read_parquet(spec.output / f"{name}.parquet") for name in ("recovery", "recovery_cases"))


def test_a_normal_mean_is_recovered_as_theory_says(tmp_path):
    """Four trials of SD 2 under a standard normal prior: the posterior variance is a half."""
    parameters = {"residual_sd": {"fixed": 2}, "Intercept": {"prior": "normal(0, 1)"}}
    spec = write_spec(
        tmp_path, model="regression", options={"formula": "y ~ 1"}, parameters=parameters, sampler=QUICK
    )
    pl.DataFrame({"participant": "a", "y": [0.1, 0.2, 0.3, 0.4]}).write_parquet(spec.data.path)
    run("recover", spec.path, "--truth", "prior", "--replicates", 80)
    summary, cases = results(spec)
    row = summary.row(0, named=True)
    assert (row["parameter"], row["cases"], row["calibrated"]) == ("Intercept", 80, True)
    assert (row["bias"], row["rmse"], row["correlation"]) == pytest.approx((0, 0.5**0.5, 0.5**0.5), abs=0.2)
    assert row["coverage"] > 0.87 and cases["truth"].n_unique() == 80
    assert (cases["hpd_high"] - cases["hpd_low"]).mean() == pytest.approx(3.92 * 0.5**0.5, rel=0.05)


def test_a_planned_study_needs_no_data_and_keeps_its_unconverged_fits(tmp_path):
    plan = {
        "blocks": 1,
        "groups": {"young": 2, "older": {"people": 3, "shift": {"a": 0.5}}},
        "spread": {"a": 0.1},
    }
    short = {**QUICK, "iterations": 40, "burn_in": 20, "max_iterations": 40}
    spec = write_spec(tmp_path, model="tcm", options={"deadline": 2.5}, simulate=plan, sampler=short)
    assert "100.0% of the cases are from unconverged" in run("recover", spec.path, "-n", 2).stderr
    summary, cases = results(spec)
    assert dict(summary.select("parameter", "cases").rows()).items() >= {("a_mu", 4), ("a", 10), ("t0", 10)}
    assert summary["calibrated"].is_null().all() and not summary["converged"].any()
    older = cases.filter(group="older", replicate=1)
    assert older.filter(parameter="a_mu")["truth"].item() == pytest.approx(np.log(2) + 0.5)
    assert older.filter(parameter="a_sigma")["truth"].item() == 0.1
    assert older.filter(parameter="a")["independent"].sum() == 1

    again = run("recover", spec.path, "-n", 2, "--jobs", 1)
    assert cases.equals(list(results(spec))[1]) and "a_mu" in again.stdout
    assert "rt_min is 0.35" in run("recover", spec.path, "-n", 1, "--truth", "prior").stderr


def test_the_summary_shows_a_biased_fit():
    rng = np.random.default_rng(1)
    truth = rng.normal(size=300)
    median = truth + 0.5
    cases = {"level": "participant", "parameter": "a", "truth": truth, "median": median}
    cases |= {"hpd_low": median - np.resize([1, 0.1, 0.1], 300), "hpd_high": median + 1}
    cases |= {"rank": rng.integers(70, size=300), "independent": True, "converged": True}
    (row,) = recovery_summary(frame(cases), from_prior=True).to_pylist()
    assert [row[name] for name in ("bias", "rmse", "correlation", "coverage")] == pytest.approx(
        [0.5, 0.5, 1, 1 / 3]
    )
    assert row["calibrated"] is False
