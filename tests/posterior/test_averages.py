"""Statements about groups, from exact posteriors of people, where the truth is that nothing differs."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from cartsfit.posterior.averages import Average, distributions, share_ahead

STUDIES, DRAWS = 1000, 400


def posteriors(truths, noise, rng, prior_sd=5):
    """[person, study, draw]: each person's exact posterior, from one normal observation of their value."""
    weight = prior_sd**2 / (prior_sd**2 + noise**2)
    centres = weight * rng.normal(truths, noise)
    return centres[..., None] + np.sqrt(weight) * noise * rng.normal(size=(len(truths), 1, DRAWS))


def pooled_posteriors(truths, noise, rng):
    """The same for people who are normal in their group, with a flat prior on its mean and a half-t SD."""
    observed, sds = rng.normal(truths, noise), np.linspace(0.01, 6, 100)
    variances = sds**2 + noise**2
    log_weights = stats.t(3).logpdf(sds) - (len(truths) - 1) / 2 * np.log(variances)
    log_weights = log_weights - len(truths) * observed.var(0)[:, None] / (2 * variances)
    shares = softmax(log_weights, 1)
    variance = np.array([rng.choice(sds, DRAWS, p=own) for own in shares]) ** 2
    mean = rng.normal(observed.mean(0)[:, None], np.sqrt((variance + noise**2) / len(truths)))
    weight = variance / (variance + noise**2)
    spread = np.sqrt(weight) * noise * rng.normal(size=(len(truths), 1, DRAWS))
    return mean + weight * (observed[..., None] - mean) + spread


def averaged(people, rng):
    average = Average(*people.shape[1:])
    for values in people:
        average.add(values)
    return average.estimate(rng)


def false_alarms(estimate, truth=0):
    found = estimate.describe()
    return np.mean((found["hpd_low"] > truth) | (found["hpd_high"] < truth))


@pytest.mark.parametrize("fit", [posteriors, pooled_posteriors])
@pytest.mark.parametrize("noise", [0.01, 1])
@pytest.mark.parametrize("sizes", [(4, 4), (12, 40), (2, 20)])
def test_groups_from_one_population_seldom_differ(sizes, noise, fit):
    rng = np.random.default_rng(1)
    a, b = (averaged(fit(rng.normal(size=(size, STUDIES)), noise, rng), rng) for size in sizes)
    assert max(map(false_alarms, (a, b, a.minus(b)))) <= 0.08
    if noise < 1:  # and the intervals are no wider than they need be
        assert false_alarms(b) > 0.03


@pytest.mark.parametrize("fit", [posteriors, pooled_posteriors])
@pytest.mark.parametrize("noise", [0.01, 1])
@pytest.mark.parametrize("size", [4, 12])
def test_paired_conditions_and_their_interaction_seldom_differ(size, noise, fit):
    rng = np.random.default_rng(2)
    changes = []
    for group_mean in (0, 1):
        people = rng.normal(group_mean, 1, (size, STUDIES))
        pre, post = (fit(rng.normal(people, 0.3), noise, rng) for _ in range(2))
        changes.append(averaged(post - pre, rng))
    assert max(map(false_alarms, (*changes, changes[0].minus(changes[1])))) <= 0.08


@pytest.mark.parametrize("sizes", [(2, 2), (4, 4), (12, 40)])
def test_groups_from_one_population_are_seldom_ahead(sizes):
    rng = np.random.default_rng(3)
    alarms = []
    for _ in range(20):  # each pair of occasions is a study
        groups = [np.repeat(rng.normal(size=(size, 10, 1)), 200, axis=-1) for size in sizes]
        alarms.append(false_alarms(share_ahead(*distributions(groups), rng)[1], 0.5))
    assert np.mean(alarms) <= 0.08


def test_exactly_known_people_give_students_interval():
    rng = np.random.default_rng(4)
    values = 1e9 + rng.normal(size=6)
    people = np.repeat(np.repeat(values[:, None, None], 3, axis=1), 4000, axis=2)
    people[1:, 1], people[:, 2] = np.nan, np.nan
    found = averaged(people, rng).describe()
    expected = stats.ttest_1samp(values - 1e9, 0).confidence_interval()
    assert (found["hpd_low"][0] - 1e9, found["hpd_high"][0] - 1e9) == pytest.approx(expected, abs=0.01)
    # One person has a value and no interval, and nobody has neither.
    assert found["median"][1] == values[0] and np.isnan([found["sd"][1], found["median"][2]]).all()
