"""Power scaling, against conjugate closed forms."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import cartsfit
from cartsfit.analyses.outputs import write_outputs
from cartsfit.analyses.sensitivity import POWERS, sensitivity
from cartsfit.analyses.unit_rows import unit_summary
from cartsfit.fitting.study import load_study
from cartsfit.posterior.verdict import Verdict
from cartsfit.store.clearing import clear
from cartsfit.store.results import Store
from tests.batch.planted import run, write_spec

SHAPE = (20, 200)
DOUBLINGS = np.log2(POWERS["stronger"] / POWERS["weaker"])


def stored(folder, people, own, group, formula="y ~ 1", **keys):
    """A regression whose posterior draws come from these distributions."""
    rng = np.random.default_rng(1)
    who = np.repeat([f"p{n}" for n in range(people)], 6)
    columns = {"participant": who, "y": rng.normal(size=len(who)), "x": np.resize([4.0, 6.0], len(who))}
    pl.DataFrame(columns).write_parquet(folder / "trials.parquet")
    keys["parameters"] |= {"residual_sd": {"fixed": 1}}
    spec = write_spec(folder, model="regression", options={"formula": formula}, **keys)
    store = Store(study := load_study(spec))
    clear(store, store.units, False, print)
    for unit in store.units:
        shape = (len(unit.people), *SHAPE)
        result = SimpleNamespace(
            draws={**{n: each.rvs(shape, rng) for n, each in own.items()}, "log_likelihood": np.zeros(shape)},
            group_draws={name: each.rvs(SHAPE, rng) for name, each in group.items()},
            populations=np.arange(SHAPE[0]) % 4,
            verdict=Verdict(True, 1000.0, True, ()),
            iterations=spec.sampler.iterations,
            evaluations=0,
            nan_proposals=0,
            seconds=0.0,
        )
        store.save_result(unit, result, unit_summary(study.subset(unit.people), result), 0.0)
    store.refresh()
    write_outputs(store, 1)
    return store


def scaled_normal(posterior, prior, power):
    """A normal posterior, had its normal prior been raised to this power."""
    precisions = np.array([1 / posterior.var(), (power - 1) / prior.var()])
    return stats.norm(
        precisions @ [posterior.mean(), prior.mean()] / precisions.sum(), precisions.sum() ** -0.5
    )


def test_a_lone_persons_normal_posterior(tmp_path):
    posterior, prior = stats.norm(1.2, 0.4), stats.norm(0, 0.6)
    store = stored(
        tmp_path, 1, {"Intercept": posterior}, {}, parameters={"Intercept": {"prior": "normal(0, 0.6)"}}
    )
    (row,) = sensitivity(store, 1).itertuples()
    weaker, stronger = (scaled_normal(posterior, prior, power) for power in POWERS.values())
    assert (row.median_weaker, row.median_stronger) == pytest.approx(
        (weaker.mean(), stronger.mean()), abs=0.02
    )
    assert row.shift == pytest.approx((stronger.mean() - weaker.mean()) / 0.4 / DOUBLINGS, rel=0.06)
    assert row.narrowing == pytest.approx(1 - (stronger.std() / weaker.std()) ** (1 / DOUBLINGS), abs=0.03)
    assert row.verdict == "sensitive"


@pytest.mark.parametrize("key", ["sigma", "variance"])
def test_a_groups_mean_and_its_inverse_gamma_spread(tmp_path, key):
    """The prior is scaled on the scale that it is written on."""
    exponent, mean = 0.5 if key == "variance" else 1, stats.norm(1, 0.1)
    spread = SimpleNamespace(rvs=lambda *draw: stats.invgamma(9, scale=4).rvs(*draw) ** exponent)
    priors = {"Intercept": {"mu": "normal(0, 5)", key: "inv_gamma(3, 3)"}}
    group = {"Intercept_mu": mean, "Intercept_sigma": spread}
    rows = sensitivity(stored(tmp_path, 4, {"Intercept": mean}, group, parameters=priors), 1).set_index(
        "parameter"
    )
    for name, power in POWERS.items():
        exact = stats.invgamma(9 + 4 * (power - 1), scale=4 + 3 * (power - 1)).median() ** exponent
        assert rows.loc["Intercept_sigma", f"median_{name}"] == pytest.approx(exact, rel=0.015)
    assert list(rows["verdict"]) == ["robust", "sensitive"]


def test_people_fitted_alone_are_weighted_one_by_one_and_at_their_average_predictor(tmp_path):
    """Jointly, the weights of 30 people would be useless. The slope's prior is all that is narrow."""
    own = {"Intercept": stats.norm(0, 0.01), "x": stats.norm(1.2, 0.4)}
    parameters = {"x": {"prior": "normal(0, 0.6)"}}
    store = stored(tmp_path, 30, own, {}, "y ~ x", pooling="none", parameters=parameters)
    row = sensitivity(store, 1).set_index("parameter").loc["x_mean"]
    # The default prior of the intercept is of the line's height at x = 5, and so bears on the slope too.
    centre, sd = store.study.marginal(store.study.people[0], "Intercept").prior.arguments
    for name, power in POWERS.items():
        exact = scaled_normal(own["x"], stats.norm(0, 0.6), power)
        exact = scaled_normal(exact, stats.norm(centre / 5, sd / 5), power)
        assert row[f"median_{name}"] == pytest.approx(exact.mean(), abs=0.02)


def test_poor_weights_give_no_verdict(tmp_path):
    own, parameters = {"Intercept": stats.norm(9, 0.1)}, {"Intercept": {"prior": "normal(0, 0.15)"}}
    store = stored(tmp_path, 1, own, {}, parameters=parameters)
    said = run("sensitivity", store.study.spec.path, "-j", 1)
    assert "too poor to tell" in said.stderr
    assert said.stdout.splitlines()[1].split()[3:] == ["cannot", "tell"]
    assert list(cartsfit.load(store.folder).sensitivity(jobs=1)["verdict"]) == ["cannot tell"]
