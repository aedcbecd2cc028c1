import numpy as np
import pandas as pd
import polars as pl
import pytest

from cartsfit.analyses.power import KEYS, power_summary
from cartsfit.analyses.recovery import Replicates, design_of, recovery_summary
from cartsfit.analyses.true_groups import true_groups
from cartsfit.trials.exporting import export_table, table_of
from tests.batch.planted import run, write_spec
from tests.test_manual import blocks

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
    (row,) = recovery_summary(pd.DataFrame(cases), from_prior=True).to_dict("records")
    assert [row[name] for name in ("bias", "rmse", "correlation", "coverage")] == pytest.approx(
        [0.5, 0.5, 1, 1 / 3]
    )
    assert row["calibrated"] is False


def planned_regression(folder, formula, block, **keys):
    block = {"trials": 6, "values": {"Intercept": 1, "residual_sd": 0.5}, **block}
    short = {**QUICK, "iterations": 60, "burn_in": 30, "max_iterations": 60}
    options = {"formula": formula}
    return write_spec(folder, model="regression", options=options, simulate=block, sampler=short, **keys)


def power_of(spec, name="recovery_power"):
    return pd.read_parquet(spec.output / f"{name}.parquet")


@pytest.mark.parametrize("pooling", ["group", "none"])
def test_a_replicate_says_what_a_fit_of_its_trials_would(tmp_path, pooling):
    trained = {"people": 3, "shift": {"x": 0.4}, "conditions": {"post": {"shift": {"Intercept": 0.7}}}}
    block = {"groups": {"control": 2, "trained": trained}, "conditions": ["pre", "post"]}
    block |= {"factors": {"x": [0, 1]}, "effects": {"x": 0.2}}
    spec = planned_regression(tmp_path, "y ~ x", block, pooling=pooling)
    run("recover", spec.path, "-n", 1, "-j1")
    study = Replicates(design_of(spec), from_prior=False)[0].study
    export_table(table_of(study.people), spec.data.path)
    run("fit", spec.path, "-j1", "--allow-unconverged", f"--set=sampler.seed={study.spec.sampler.seed}")

    cases = power_of(spec, "recovery_power_cases")
    files = {"contrast": "contrasts", "interaction": "derived/interactions", "effect": "effects"}
    for kind, name in (files | ({"correlation": "correlations"} if pooling == "group" else {})).items():
        real = pd.read_parquet(spec.output / f"{name}.parquet")
        real = real.query("role != 'sd' and parameter == 'outcome'") if kind == "effect" else real
        expected = np.unique(real.filter(regex="hpd_(low|high)").round(9), axis=0)
        found = np.unique(cases.loc[cases["kind"] == kind, ["hpd_low", "hpd_high"]].round(9), axis=0)
        np.testing.assert_allclose(found, expected)

    ending = "_mu" if pooling == "group" else "_mean"
    true = cases.fillna(dict.fromkeys(KEYS, "")).set_index(KEYS)["truth"]
    assert true["effect", f"x{ending}", "trained", "pre", "", ""] == pytest.approx(0.6)
    assert true["contrast", f"x{ending}", "control", "pre", "trained", "pre"] == pytest.approx(-0.4)
    assert true["contrast", f"x{ending}", "trained", "post", "trained", "pre"] == 0
    assert true["contrast", f"Intercept{ending}", "trained", "post", "trained", "pre"] == pytest.approx(0.7)
    assert true["interaction", f"Intercept{ending}", "control", "post", "trained", "pre"] == pytest.approx(
        -0.7
    )


def test_the_true_group_rows_are_those_of_many_drawn_people(tmp_path):
    """With a shift that the formula lacks, and a parameter whose average is not its median."""
    block = {"groups": {"a": 3, "b": {"people": 3, "shift": {"x": 0.6}}}, "factors": {"x": [1, 3]}}
    block |= {"covariates": {"age": "uniform(20, 80)"}, "effects": {"age": 0.01, "age:x": 0.02}}
    block |= {"spread": {"x": 0.3, "residual_sd": 0.5}, "correlations": {"Intercept": {"x": 0.5}}}
    spec = planned_regression(tmp_path, "y ~ age * x + group", block)
    replicates, rng = Replicates(design_of(spec), from_prior=False), np.random.default_rng(1)
    truth, study = replicates.truth, replicates[0].study
    (found,) = true_groups(truth, study).values()

    sd, intercept, slope = np.concatenate([truth.values(study, truth.draw(rng)) for _ in range(1500)]).T
    age = np.tile([person.columns["age"][0] for person in study.people], 1500)
    by_age = np.polyfit(age, slope, 1)
    rest = slope - np.polyval(by_age, age), intercept - 1 - 0.01 * (age - age.mean())
    expected = {"age:x_mu": by_age[0], "x_average": slope.mean(), "x_sigma": rest[0].std(), "age_mu": 0.01}
    expected |= {"corr(Intercept, x)": np.corrcoef(rest)[0, 1], "residual_sd_mean": sd.mean()}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.05)
    assert found["group[T.b]_mu"] == 0 and found["x_sigma"] > 0.35


def test_power_counts_the_intervals_that_exclude_zero():
    cases = {"kind": "effect", "parameter": "x_mu", "group": "all", "truth": 1.0, "leading": True}
    cases |= {"hpd_low": [-3, -1, 0.5, 2], "hpd_high": [-1, 2, 1.5, 4], "median": [-2, 0, 1, 3]}
    table = pd.DataFrame(cases | {"converged": True}).reindex(
        columns=[*cases, *KEYS[3:], "converged", "bayes_factor"]
    )
    (row,) = power_summary(table).to_dict("records")
    expected = {"cases": 4, "bias": -0.5, "width": 2, "coverage": 0.5, "excludes_zero": 0.75}
    assert {name: row[name] for name in expected} == expected


def test_calibration_takes_formulas_on_a_plan(tmp_path):
    block = {"groups": {"all": 4}, "factors": {"x": [0, 1]}, "covariates": {"age": "uniform(20, 80)"}}
    spec = planned_regression(tmp_path, "y ~ age + x", block)
    run("recover", spec.path, "-n", 3, "-j1", "--truth", "prior")
    summary, cases = results(spec)
    assert {"age_mu", "x_sigma", "corr(Intercept, x)", "x"} <= set(summary["parameter"])
    assert cases.filter(parameter="age_mu")["truth"].n_unique() == 3
    assert (
        1e-3 < cases.filter(parameter="age_mu")["truth"].abs().max() < 1
    )  # the priors have the plan's scale


def test_the_manuals_learner_is_recovered(tmp_path):
    (tmp_path / "learner.py").write_text(blocks("docs/own-models.md", "python")[0])
    sampler = {"chains": 16, "iterations": 300, "burn_in": 150, "max_iterations": 300}
    block = {"groups": {"all": 8}, "spread": {"gain": 0.4, "a": 0.3, "rate": 0.8}}
    spec = write_spec(tmp_path, model="learner.py", simulate=block, sampler=sampler)
    run("recover", spec.path, "-n", 1, "-j1")
    summary, cases = results(spec)
    people = cases.filter(level="participant")
    assert people.select(pl.col("truth").is_between("hpd_low", "hpd_high").mean()).item() > 0.8
    assert summary.filter(pl.col("parameter").is_in(["gain", "a", "t0"]))["correlation"].min() > 0.6


@pytest.mark.parametrize(("example", "effect"), [(0, "load_mu"), (1, "alpha:age_average")])
def test_the_manuals_plans_run(tmp_path, example, effect):
    (spec := tmp_path / "config.yaml").write_text(blocks("docs/planning.md", "yaml")[example])
    tiny = {**QUICK, "iterations": 20, "burn_in": 10, "max_iterations": 20}
    said = run("recover", spec, "-n", 1, f"--set=sampler={tiny}", "--set=simulate.groups.all=4").stdout
    assert effect in said.partition("excludes_zero")[2]
