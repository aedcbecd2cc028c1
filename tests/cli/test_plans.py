"""Simulated designs with conditions, covariates, effects and correlations."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import norm

from tests.cli.samples import SAMPLES, run

AGE = {"age": "uniform(20, 80)"}
SCALE = {"Intercept": 1, "residual_sd": 0.5}


@pytest.fixture
def simulate(tmp_path):
    def simulate(block, *arguments, status=0, data=(), **keys):
        spec = {"model": "tcm", "options": {"deadline": 2.5}, "simulate": block, **keys}
        spec["data"] = {"path": "trials.csv", **dict(data)}
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        said = run("simulate", tmp_path / "spec.yaml", "-o", tmp_path / "sim.csv", *arguments, status=status)
        if status:
            return said.stderr
        return pd.read_csv(tmp_path / "sim.csv"), pd.read_csv(tmp_path / "sim_truth.csv")

    return simulate


@pytest.fixture
def evaluate(tmp_path):
    """The simulated table with its true values, under the spec as it stands."""

    def evaluate():
        files = "--params", tmp_path / "sim_truth.csv", "-o", tmp_path / "scored.csv"
        run("evaluate", tmp_path / "spec.yaml", *files, data__path=tmp_path / "sim.csv")
        return pd.read_csv(tmp_path / "scored.csv")

    return evaluate


def regression(formula, **options):
    return {"model": "regression", "options": {"formula": formula, **options}}


def test_a_regression_follows_its_effects_spreads_and_correlations(simulate, evaluate):
    block = {
        "groups": {"all": 400},
        "covariates": AGE | {"sex": ["f", "m"], "hand": ["left", "right"]},
        "trials": 8,
        "factors": {"load": ["high", "low"], "x": "normal(0, 2)"},
        "values": SCALE,
        "effects": {"age": 0.02, "load[T.low]": 0.3, "age:load[T.low]": -0.01, "x": 0.2},
        "spread": {"Intercept": 0.4, "load[T.low]": 0.2, "x": 0},
        "correlations": {"Intercept": {"load[T.low]": -0.6}},
    }
    trials, truth = simulate(block, **regression("y ~ age * load + sex + x"))
    assert set(truth.value_counts(["sex", "hand"])) == {100}
    assert np.sort(truth.age) == pytest.approx(np.linspace(20, 80, 400), abs=0.6)
    assert set(trials.value_counts(["participant", "load"])) == {4}

    deviations = [
        truth.Intercept - 1 - 0.02 * (truth.age - truth.age.mean()),
        truth["load[T.low]"] - 0.3 + 0.01 * truth.age,
    ]
    assert np.mean(deviations, axis=1) == pytest.approx([0, 0], abs=0.06)
    assert np.std(deviations, axis=1) == pytest.approx([0.4, 0.2], rel=0.12)
    assert np.corrcoef(deviations)[0, 1] == pytest.approx(-0.6, abs=0.1)
    own = truth.set_index("participant").loc[trials.participant].reset_index()
    mean = own.Intercept + own["load[T.low]"] * (trials.load == "low") + 0.2 * trials.x
    assert ((trials.y - mean) / own.residual_sd).std() == pytest.approx(1, rel=0.04)
    np.testing.assert_allclose(evaluate().log_likelihood, norm.logpdf(trials.y, mean, own.residual_sd))


def test_a_logistic_plan(simulate):
    block = {"groups": {"all": 4}, "trials": 1000, "factors": {"hard": [0, 1]}, "values": {"Intercept": 2}}
    block |= {"effects": {"hard": -2}, "spread": {"Intercept": 0, "hard": 0}}
    trials, _ = simulate(block, data={"score_where": "trial > 1"}, **regression("correct ~ hard"))
    assert trials.groupby("hard").correct.mean().tolist() == pytest.approx([0.881, 0.5], abs=0.035)
    assert trials.correct.isna().tolist() == (trials.trial == 1).tolist()


@pytest.mark.parametrize("formula", ["age", "age + group"])
def test_a_median_is_at_the_whole_samples_average_unless_it_is_a_groups(simulate, formula):
    groups = {
        "young": {"people": 4, "covariates": {"age": "uniform(20, 30)"}},
        "older": {"people": 4, "shift": {"alpha": 0.1}},
        "other": {"people": 4, "values": {"alpha": 2}},
    }
    block = {
        "groups": groups,
        "blocks": 1,
        "covariates": {"age": "uniform(60, 80)"},
        "values": {"alpha": 0.8},
    }
    block |= {"effects": {"alpha": {"age": -0.01}}, "spread": {"alpha": 0}}
    _, truth = simulate(block, parameters={"alpha": {"formula": formula}})
    other = truth.group == "other"
    expected = np.log(0.8) - 0.01 * (truth.age - truth.age.mean()) + 0.1 * (truth.group == "older")
    expected[other] = np.log(2) - 0.01 * (truth.age - truth.age[other].mean())
    np.testing.assert_allclose(np.log(truth.alpha), expected)
    assert truth.age[truth.group == "young"].max() < 30 < 60 < truth.age[other].min()


def test_the_truth_table_is_at_the_trials_that_are_scored(simulate, evaluate, tmp_path):
    block = {"groups": {"a": 2, "b": 2, "c": 1}, "blocks": 3, "conditions": ["first", "second"]}
    block |= {"covariates": AGE, "spread": {"a": 0}}
    block["effects"] = {"a": {"Intercept": 0.5, "condition[T.second]": 0.3, "group[T.b]": 0.1}}
    data = {"score_where": "0.9 < rt < 2", "keep_rows": "block < 3", "include": {"group": ["a", "b"]}}
    keys = {"data": data, "parameters": {"a": {"formula": "condition + group + age"}}}
    trials, truth = simulate(block, **keys)
    assert len(trials.value_counts(["participant", "group", "condition", "block", "age"])) == 4 * 2 * 2
    second = (trials.condition == "second")[evaluate().log_likelihood.notna()].mean()
    assert abs(second - 0.5) > 0.01
    np.testing.assert_allclose(np.log(truth.a), 0.5 + 0.3 * second + 0.1 * (truth.group == "b"))

    given = (tmp_path / "sim_truth.csv").rename(tmp_path / "given.csv")
    again, same = simulate(block, "--params", given, sampler={"seed": 2}, **keys)
    pd.testing.assert_frame_equal(same, truth)
    assert again.age.tolist() == trials.age.tolist() and not again.rt.equals(trials.rt)


def test_cell_means_give_a_retest_correlation(simulate):
    cells = ["nu:condition[first]", "nu:condition[second]"]
    block = {"groups": {"all": 150}, "blocks": 1, "conditions": ["first", "second"], "values": {"nu": 2}}
    block |= {"spread": {"nu": 0.1}, "correlations": {cells[0]: {cells[1]: 0.8}}}
    _, truth = simulate(block, parameters={"nu": {"formula": "0 + condition"}})
    assert truth[cells].corr().iloc[0, 1] == pytest.approx(0.8, abs=0.1)
    assert [*truth[cells].mean(), *truth[cells].std()] == pytest.approx([0.693, 0.693, 0.1, 0.1], abs=0.025)
    np.testing.assert_allclose(np.log(truth.nu), truth[cells].mean(axis=1), atol=0.01)


def test_conditions_may_differ_with_no_formula(simulate, evaluate):
    trained = {
        "people": 150,
        "conditions": {"post": {"shift": {"Intercept": 2}, "spread": {"Intercept": 0.3}}},
    }
    block = {"groups": {"control": 3, "trained": trained}, "trials": 2, "values": SCALE}
    block["conditions"] = {"pre": None, "post": {"shift": {"Intercept": 0.5}}}
    _, truth = simulate(block, **regression("y ~ 1"))
    wide = truth.pivot_table("Intercept", ["group", "participant"], "condition")
    change = wide.post - wide.pre
    assert change["control"].tolist() == pytest.approx([0.5] * 3)
    assert (change["trained"].mean(), change["trained"].std()) == pytest.approx((2.5, 0.3), abs=0.07)
    assert evaluate().log_likelihood.notna().all()


@pytest.mark.parametrize("dropped", [[], ["response", "rt"]])
@pytest.mark.parametrize("keys", [{"formula": "age + condition"}, regression("old ~ new + age")])
def test_the_own_design_gains_what_it_lacks(simulate, tmp_path, dropped, keys):
    mine = pd.read_csv(SAMPLES / "car.csv").query("participant < 's04' and block < 3").assign(site="north")
    mine.drop(columns=dropped).rename(columns={"item_a": "left"}).to_csv(tmp_path / "trials.csv", index=False)
    block = {"conditions": ["pre", "post"], "covariates": AGE | {"site": ["south"]}}
    data = {"columns": {"item_a": "left"}, "score_where": "rt < 2" if "formula" in keys else "trial > 1"}
    trials, truth = simulate(block, data=data, **keys)
    for _, own in trials.groupby("condition"):
        assert own.item_a.tolist() == mine.item_a.tolist() and set(own.site) == {"north"}
    assert trials.condition.nunique() == 2 and trials.age.nunique() == truth.age.nunique() == 3
    assert set(trials.response.dropna()) == {"old", "new"}


def test_a_scale_that_only_the_model_fixes_may_be_set(simulate):
    block = {"groups": {"all": 5}, "games": 1, "values": {"sigma": 0.8}}
    assert set(simulate(block, model="task_switching", options={})[1].sigma) == {0.8}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"effects": {"alpa": {"age": 1}}}, "no parameter 'alpa' (did you mean 'alpha'?)"),
        ({"effects": {"alpha": {"agee": 1}}}, "no term 'agee' (did you mean 'age'?)"),
        ({"effects": {"alpha": {"condition[T.post]": 1}}}, "alphabetical order is the reference"),
        ({"effects": {"nu": {"age": 1}}}, "no term 'age'"),
        ({"effects": {"w": {"age": 1}}}, "w has no terms"),
        ({"effects": {"age": 1}}, "name the parameter"),
        ({"effects": {"alpha": {"age": 100}}}, "so large"),
        ({"effects": {"alpha": {"Intercept": 1}}, "values": {"alpha": 1}}, "one of the two"),
        ({"values": {"alpha:condition[T.pre]": 1}}, "goes under simulate.effects"),
        ({"spread": {"alpha:age": 1}}, "no parameter 'alpha:age'"),
        ({"conditions": {"pre": None, "post": {"shift": {"a": 1}}}}, "goes under simulate.effects"),
        ({"conditions": ["pre", "pre"]}, "different labels"),
        ({"correlations": {"a": {"nuu": 0.5}}}, "did you mean 'nu'"),
        ({"correlations": {"a": {"nu": 1}}}, "less than 1"),
        ({"correlations": {"a": {"nu": 0.5}, "nu": {"a": 0.4}}}, "once"),
        ({"correlations": {"a": {"nu": 0.5}}, "spread": {"a": 0}}, "its spread is 0"),
        ({"correlations": {"a": {"nu": 0.8, "w": 0.8}}}, "not positive definite"),
        ({"covariates": {"age": "uniform(20)"}}, "uniform(low, high)"),
        ({"covariates": {"aeg": "uniform(20, 80)"}}, "no column 'age'"),
        ({"factors": AGE}, "both a covariate and a factor"),
        ({"factors": {"trial": [1, 2]}}, "has a column 'trial' already"),
        ({"trials": 10}, "a design of its own"),
    ],
)
def test_mistakes(simulate, block, message):
    usual = {"groups": {"all": 3}, "blocks": 1, "conditions": ["pre", "post"], "covariates": AGE}
    parameters = {"alpha": {"formula": "age + condition"}, "w": {"formula": 1}}
    assert message in simulate(usual | block, parameters=parameters, status=2)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"values": SCALE}, "give simulate.trials"),
        ({"trials": 5, "values": {"residual_sd": 1}}, "nothing says what scale y has"),
        ({"trials": 10**9, "values": SCALE}, "over the limit"),
    ],
)
def test_mistakes_in_a_regression(simulate, block, message):
    assert message in simulate({"groups": {"all": 3}} | block, status=2, **regression("y ~ 1"))
