"""Fitted effects, correlations and Bayes factors, against an independent sampler and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cartsfit
from cartsfit.analyses.bayes_factors import savage_dickey
from tests.design import gibbs

QUICK = {"chains": 48, "iterations": 900, "burn_in": 300}
NOISE = 0.8


def trials(people=16, each=8, seed=3):
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, people).round()
    own = rng.multivariate_normal([5, 0.1], [[0.6, 0.1], [0.1, 0.06]], people)
    own += np.outer(age - 50, [0.02, 0.004])
    person = np.repeat(np.arange(people), rng.integers(each - 3, each + 4, people))
    x = rng.integers(0, 6, len(person)).astype(float)
    y = rng.normal(own[person, 0] + own[person, 1] * x, NOISE)
    return pd.DataFrame({"participant": [f"s{n:02}" for n in person], "age": age[person], "x": x, "y": y})


def fit(folder, data, formula, **spec):
    spec = {
        "model": "regression",
        "options": {"formula": formula},
        "sampler": QUICK,
        "output": str(folder),
        **spec,
    }
    return cartsfit.fit(spec, data=data, jobs=1)


def by_term(found, parameter="outcome"):
    return found.effects[found.effects["parameter"] == parameter].set_index(["term", "role"])


def two_digits(numbers):
    return np.array([float(f"{each:.2g}") for each in numbers])


def assert_same_posterior(row, draws):
    """Within four Monte Carlo errors. The Gibbs draws are worth at least 5,000."""
    error = np.sqrt(1 / row["ess_bulk"] + 1 / 5000)
    assert row["mean"] == pytest.approx(draws.mean(), abs=4 * error * draws.std())
    assert row["sd"] == pytest.approx(draws.std(), rel=4 * error * np.sqrt((stats.kurtosis(draws) + 2) / 4))


@pytest.mark.parametrize("written", [False, True])
def test_a_linear_model_agrees_with_a_gibbs_sampler(tmp_path, written):
    data = trials()
    people = [own for _, own in data.groupby("participant")]
    ages, x, scale = np.array([own["age"].iloc[0] for own in people]), data["x"], data["y"].std(ddof=0)
    terms = ["Intercept", "age", "x", "age:x"]
    parameters = {"residual_sd": {"fixed": NOISE}, "outcome": {"rope": 0.5}}
    if written:  # in the formula's own coding
        origin, freedom, scales = (0, 0), 3, np.array([1, 0.2])
        prior_mean, prior_sd = np.array([4, 0, 0.1, 0]), np.array([1, 0.02, 0.3, 0.005])
        for term, mean, sd in zip(terms, prior_mean, prior_sd, strict=True):
            parameters[term] = {"mu": f"normal({mean}, {sd})"}
        parameters["Intercept"]["sigma"], parameters["x"]["sigma"] = "half_t(3, 1)", "half_t(3, 0.2)"
    else:  # as the manual gives them, on centred predictors
        origin, freedom = (x.mean(), ages.mean()), 2
        lower = np.column_stack([np.ones(len(x)), x, data["age"]])
        crossed = np.sqrt(np.linalg.lstsq(lower, x * data["age"])[1][0] / len(x))
        width, sds = two_digits([2.5 * scale])[0], np.array([data["age"].std(ddof=0), x.std(ddof=0), crossed])
        prior_mean, prior_sd = (
            np.array([round(data["y"].mean()), 0, 0, 0]),
            np.array([width, *two_digits(width / 2 / sds)]),
        )
        scales = two_digits([scale, two_digits([scale])[0] / 2 / sds[1]])
    z = [np.column_stack([np.ones(len(own)), own["x"] - origin[0]]) for own in people]
    between = np.column_stack([np.ones(len(ages)), ages - origin[1]])
    y = [own["y"].to_numpy() for own in people]
    effects, covariance, *conditional = gibbs.sample(
        z, between, y, NOISE, prior_mean, prior_sd, freedom, scales
    )

    found = fit(tmp_path, data, "y ~ age * x", parameters=parameters)
    rows = by_term(found)
    assert found.converged
    for role, at in (("mean", (0, 0)), ("average", (x.mean(), ages.mean()))):
        shifts = [np.array([[1, new - old], [0, 1]]) for new, old in zip(at, origin, strict=True)]
        for term, weights, step in zip(
            terms, np.kron(*shifts), (0, 2 * ages.std(), 2 * x.std(ddof=0), 0), strict=True
        ):
            row, draws = rows.loc[term, role], effects @ weights
            assert_same_posterior(row, draws)
            factor = gibbs.bayes_factor(weights, prior_mean, prior_sd, *conditional)
            if term == "Intercept":
                assert np.isnan(row["bayes_factor"])
            elif pd.isna(row["bayes_factor_bound"]):
                assert row["bayes_factor"] == pytest.approx(factor, rel=0.1 if factor < 10 else 0.4)
            else:
                assert 10 < row["bayes_factor"] < 1.4 * factor
            if step:
                assert row["pct_in_rope"] == pytest.approx(100 * np.mean(np.abs(step * draws) < 0.5), abs=4)
    shift = np.array([[1, -origin[0]], [0, 1]])
    covariance = shift @ covariance @ shift.T
    sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)).T
    assert_same_posterior(rows.loc["Intercept", "sd"], sds[0])
    assert_same_posterior(rows.loc["x", "sd"], sds[1])
    (correlation,) = found.table("correlations").to_dict("records")
    assert (correlation["term_a"], correlation["term_b"]) == ("Intercept", "x")
    assert_same_posterior(correlation, covariance[:, 0, 1] / sds.prod(0))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return by_term(fit(tmp_path_factory.mktemp("plain"), trials(), "y ~ age * x"))


def test_the_answer_does_not_depend_on_units_or_origins(tmp_path, plain):
    data = trials().assign(y=lambda t: 1000 * t["y"], x=lambda t: 2000 + t["x"], age=lambda t: 365 * t["age"])
    found = fit(tmp_path, data, "y ~ age * x")
    assert found.converged
    assert not found.effects["prior_conflict"].any()
    for term, factor in {"Intercept": 1000, "age": 1000 / 365, "x": 1000, "age:x": 1000 / 365}.items():
        ours, theirs = plain.loc[term, "average"], by_term(found).loc[term, "average"]
        assert theirs["mean"] / factor == pytest.approx(ours["mean"], abs=0.15 * ours["sd"])
        assert theirs["sd"] / factor == pytest.approx(ours["sd"], rel=0.1)


def test_a_person_with_one_trial_moves_no_mean_much(tmp_path):
    data = trials(people=30)
    newcomer = pd.DataFrame(
        [{"participant": "new", "age": 50.0, "x": 3.0, "y": data["y"].mean() + data["y"].std() / 2}]
    )
    before, after = (
        by_term(fit(tmp_path / str(n), each, "y ~ age * x"))
        for n, each in enumerate([data, pd.concat([data, newcomer])])
    )
    moved = ((after["mean"] - before["mean"]) / before["sd"]).xs("average", level="role")
    assert moved.abs().max() < 0.2


def test_default_priors_keep_a_small_effect(tmp_path):
    rng, person, x = np.random.default_rng(2), np.repeat(np.arange(12), 10), np.tile([0.0, 1.0], 60)
    y = rng.normal(rng.normal(0.6, 0.06, 12)[person] + rng.normal(0.03, 0.015, 12)[person] * x, 0.02)
    data = pd.DataFrame({"participant": person, "x": x, "y": y})
    found = fit(tmp_path, data, "y ~ x")
    row, cells = by_term(found).loc["x", "average"], data.groupby(["participant", "x"])["y"].mean().unstack()
    low, high = stats.ttest_rel(cells[1.0], cells[0.0]).confidence_interval()
    assert row["median"] == pytest.approx((low + high) / 2, abs=0.3 * stats.sem(cells[1.0] - cells[0.0]))
    assert row["hpd_high"] - row["hpd_low"] == pytest.approx(high - low, rel=0.25)
    assert not found.summary["prior_conflict"].any()


def test_a_prior_that_holds_a_mean_away_from_its_people_is_in_conflict(tmp_path):
    """The SD between people grows to reach them, so the posterior stays inside the prior."""
    narrow = {"mu": "normal(0, 0.2)", "sigma": "half_t(2, 3)"}
    rows = by_term(fit(tmp_path, trials(), "y ~ center(age) + x", parameters={"Intercept": narrow}))
    assert abs(rows.loc["Intercept", "mean"]["median"]) < 0.4
    assert rows.loc["Intercept", "mean"]["prior_conflict"]
    assert not rows.loc["x", "mean"]["prior_conflict"]


def test_people_fitted_alone_give_the_paired_t_interval(tmp_path):
    rng = np.random.default_rng(1)
    slopes, x = rng.normal(0.03, 0.02, 6), np.tile([0.0, 1.0], 1000)
    data = pd.concat(
        pd.DataFrame({"participant": f"s{n}", "x": x, "y": rng.normal(0.7 + slope * x, 0.02)})
        for n, slope in enumerate(slopes)
    )
    sampler = {"chains": 16, "iterations": 700, "burn_in": 200}
    row = by_term(fit(tmp_path, data, "y ~ x", pooling="none", sampler=sampler)).loc["x", "average"]
    cells = data.groupby(["participant", "x"])["y"].mean().unstack()
    low, high = stats.ttest_rel(cells[1.0], cells[0.0]).confidence_interval()
    assert (row["hpd_low"], row["hpd_high"]) == pytest.approx((low, high), abs=0.06 * (high - low))


@pytest.mark.parametrize("distance", [0, 1.5, -3, 8, -20])
def test_a_bayes_factor_is_exact_or_a_lower_bound(distance):
    means = distance + np.sqrt(0.75) * special.ndtri((np.arange(4000) + 0.5) / 4000)
    factor, is_bound = savage_dickey(0, 100, means, np.full(4000, 0.25))
    exact = stats.norm.pdf(0, 0, 10) / stats.norm.pdf(0, distance, 1)
    assert is_bound == (abs(distance) >= 8)
    assert 40 < factor < exact if is_bound else factor == pytest.approx(exact, rel=0.05)
