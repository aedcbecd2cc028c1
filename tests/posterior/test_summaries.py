import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cartsfit.posterior.averages import Average, distributions, draw_weights, share_ahead
from cartsfit.posterior.overlap import contrast, overlap
from cartsfit.posterior.summaries import against_prior, describe, hpd

samples = st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=80).map(np.array)


@given(samples)
def test_the_hpd_is_the_shortest_interval_with_95_percent(draws):
    def holds(low, high):
        return ((low <= draws) & (draws <= high)).sum() >= math.ceil(0.95 * len(draws))

    low, high = hpd(draws)
    assert holds(low, high)
    assert high - low == min(b - a for a in draws for b in draws if holds(a, b))


@given(samples)
def test_summaries_equal_numpys(draws):
    found = describe(np.stack([draws, -draws]))
    expected = [draws.mean(), draws.std(ddof=1), np.median(draws), 100 * np.mean(draws > 0)]
    assert [found[name][0] for name in ("mean", "sd", "median", "pct_above_zero")] == pytest.approx(
        expected, abs=1e-6
    )


def test_contraction_and_place_in_the_prior():
    rng = np.random.default_rng(1)
    posteriors = rng.normal([[0], [0.5], [3], [-3]], [[0.9], [0.2], [0.5], [0.5]], (4, 20000))
    contraction, place = against_prior(posteriors, rng.normal(size=(4, 20000)))
    assert contraction == pytest.approx([0.1, 0.8, 0.5, 0.5], abs=0.02)
    assert place == pytest.approx(stats.norm.cdf([0, 0.5, 3, -3]), abs=0.01)


PAIRS = {
    "same": (stats.norm(), stats.norm()),
    "near": (stats.norm(), stats.norm(0.2)),
    "two SDs apart": (stats.norm(), stats.norm(2)),
    "far": (stats.norm(), stats.norm(6)),
    "scales": (stats.norm(), stats.norm(0, 100)),
    "scales, off centre": (stats.norm(150), stats.norm(0, 100)),
    "skewed": (stats.lognorm(1.5), stats.lognorm(1, scale=4)),
    "sharp edge": (stats.expon(), stats.expon(1)),
    "heavy tails": (stats.invgamma(1), stats.invgamma(3)),
    "skewed scales": (stats.expon(), stats.expon(scale=100)),
}


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(("draws", "repeats", "tolerance"), [(200_000, 1, 0.01), (4000, 10, 0.04)])
def test_overlap_equals_the_integral(pair, draws, repeats, tolerance):
    p, q = PAIRS[pair]
    edges = np.sort(np.concatenate([one.ppf(np.linspace(0, 1, 5001)) for one in (p, q)]))
    exact = np.minimum(np.diff(p.cdf(edges)), np.diff(q.cdf(edges))).sum()
    rng = np.random.default_rng(2)
    for _ in range(repeats):
        a, b = p.rvs(draws, random_state=rng), q.rvs(2 * draws, random_state=rng)
        assert overlap(a, b) == pytest.approx(exact, abs=tolerance)


@pytest.mark.parametrize(
    ("young", "older", "published"),
    [
        ((1.89, 2.13), (1.22, 1.53), 0),
        ((3.25, 3.72), (1.64, 2.13), 0),
        ((5.79, 6.48), (4.60, 5.52), 0.011),
        ((-1.31, -0.95), (-0.65, -0.20), 0.001),
        ((-0.59, -0.28), (-0.30, 0.06), 0.068),
        ((1.74, 2.10), (0.93, 1.35), 0),
        ((1.05, 1.43), (0.83, 1.30), 0.424),
        ((-0.93, -0.56), (-0.63, -0.19), 0.099),
    ],
)
def test_overlap_of_the_published_choice_regressions(young, older, published):
    rng = np.random.default_rng(3)
    a, b = (rng.normal(np.mean(ends), np.ptp(ends) / 3.92, 4000) for ends in (young, older))
    assert overlap(a, b) == pytest.approx(published, abs=0.05)


@given(samples, samples)
def test_overlap_is_a_symmetric_share(a, b):
    assert 0 <= overlap(a, b) == overlap(b, a) <= 1
    assert overlap(a, a) == 1
    assert overlap(np.resize(a, 4000), np.resize(b, 4000) + 3e6) == 0


def test_two_groups_from_one_population_differ_credibly_about_5_percent_of_the_time():
    rng = np.random.default_rng(4)
    studies, draws, noise = 1000, 500, 0.2
    groups = []
    for _ in range(2):
        average = Average(studies, draws)
        for _ in range(30):
            estimates = rng.normal(0, np.hypot(1, noise), (studies, 1))
            average.add(
                estimates + noise * rng.normal(size=draws), draw_weights(rng, draws), np.ones(studies, bool)
            )
        groups.append(average.draws())
    found = contrast(*groups)
    assert 0.03 < np.mean((found["diff_hpd_low"] > 0) | (found["diff_hpd_high"] < 0)) < 0.075


def test_share_ahead_equals_a_count_over_all_pairs():
    rng = np.random.default_rng(5)
    a = rng.normal(size=(30, 3, 1)) + np.arange(3)[:, None] + 0.3 * rng.normal(size=(30, 3, 50))
    b = rng.normal(1, 2, size=(20, 2, 1)) + 0.3 * rng.normal(size=(20, 2, 50))
    weights_a, weights_b = rng.exponential(size=(30, 50)), rng.exponential(size=(20, 50))
    a[:10, 2] = np.nan
    found = share_ahead(*distributions([a, b], [weights_a, weights_b]))
    for i, j in np.ndindex(3, 2):
        pairs = weights_a[:, None] * weights_b * ~np.isnan(a[:, None, i])
        expected = (pairs * (a[:, None, i] > b[:, j])).sum((0, 1)) / pairs.sum((0, 1))
        assert found[i, j] == pytest.approx(expected, abs=0.02)
        assert found[i, j].mean() == pytest.approx(expected.mean(), abs=0.001)
    tied = distributions([np.ones_like(a), np.ones_like(b)], [weights_a, weights_b])
    assert share_ahead(*tied) == pytest.approx(0.5)
