"""The population's prior, against its known margins and a literal regression."""

import numpy as np
import pytest
from scipy import stats

from cartsfit.spec.population import PopulationPrior, Spread
from cartsfit.spec.priors import parse_prior

SPREADS = ["half_t(2, 0.3)", "inv_gamma(3, 2)", "half_t(2, 5)", "half_t(2, 1)"]


@pytest.fixture
def prior():
    rng = np.random.default_rng(0)
    effects = np.array([(0, 0), (0, 1), (1, 0), (3, 0), (3, 2), (2, 1)])
    factor = rng.normal(size=(6, 9))
    spreads = [Spread(parse_prior(text), on_variance="gamma" in text) for text in SPREADS]
    covariates = np.c_[np.ones(7), rng.normal(40, 10, 7), np.arange(7) % 2]
    return PopulationPrior(covariates, effects, rng.normal(size=6), factor @ factor.T, spreads, [(3, 0, 2)])


def test_draws_have_the_margins_that_the_prior_promises(prior):
    draws = prior.draw(np.random.default_rng(1), 20_000)
    white = np.linalg.cholesky(prior.precision).T @ (draws.effects - prior.mean[:, None])
    uniforms = [
        *stats.norm.cdf(white),
        *(2 * stats.t.cdf(draws.sds[[0, 2, 3]] / [[0.3], [5], [1]], 2) - 1),
        stats.invgamma.cdf(draws.sds[1] ** 2, 3, scale=2),
        *(draws.correlations + 1) / 2,
    ]
    assert stats.kstest(uniforms, "uniform", axis=1).pvalue.min() * len(uniforms) > 0.002


def test_people_follow_their_own_draw(prior):
    rng = np.random.default_rng(2)
    one = prior.draw(rng, 1)
    people = prior.draw_people(type(one)(*(np.repeat(part, 20_000, axis=1) for part in one)), rng)[4]
    b, (_, age, odd) = one.effects[:, 0], prior.covariates[4]
    means = [b[0] + b[1] * age, b[2], b[5] * age, b[3] + b[4] * odd]
    assert (people.mean(axis=1) - means) / one.sds[:, 0] == pytest.approx(0, abs=0.03)
    assert people.std(axis=1) == pytest.approx(one.sds[:, 0], rel=0.03)
    assert np.corrcoef(people)[[3, 3, 0, 1], [0, 2, 2, 0]] == pytest.approx(
        [*one.correlations[:, 0], 0], abs=0.03
    )


def test_the_effects_conditional_is_that_of_one_long_regression(prior, monkeypatch):
    monkeypatch.setattr("cartsfit.spec.population._VALUES_AT_ONCE", 100)
    rng = np.random.default_rng(3)
    draws, weights = prior.draw(rng, 5), rng.normal(size=(2, 6))
    people = prior.draw_people(draws, rng)
    means, variances = prior.conditional_effects(people, draws, weights)
    design = np.array(
        [[x[c] * (k == own) for k, c in prior.effects] for x in prior.covariates for own in range(4)]
    )
    for draw, correlation in enumerate(prior.correlation_matrices(draws.correlations)):
        noise = np.kron(np.eye(7), correlation * np.outer(draws.sds[:, draw], draws.sds[:, draw]))
        before = np.linalg.inv(prior.precision)
        gain = before @ design.T @ np.linalg.inv(design @ before @ design.T + noise)
        mean = prior.mean + gain @ (people[..., draw].ravel() - design @ prior.mean)
        assert means[:, draw] == pytest.approx(weights @ mean)
        assert variances[:, draw] == pytest.approx(
            np.diag(weights @ (before - gain @ design @ before) @ weights.T)
        )
