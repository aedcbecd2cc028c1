import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cartsfit.posterior.averages import distributions, share_ahead
from cartsfit.posterior.overlap import overlap
from cartsfit.posterior.summaries import against_prior, describe, hpd, prior_share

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


def test_the_priors_share_of_a_normal_posterior():
    # The data fix a − b and c, and say nothing of a + b.
    likelihood = np.array([[100, -100, 0], [-100, 100, 0], [0, 0, 3]])
    covariance = np.linalg.inv(likelihood + np.eye(3))
    a, b, c = draws = np.random.default_rng(4).multivariate_normal([1, 2, 3], covariance, 20000).T
    found = prior_share(np.stack([a + b, a - b, c]), draws, np.eye(3))
    assert found == pytest.approx([1, 1 / 201, 1 / 4], rel=0.05)


def test_share_ahead_equals_a_count_over_all_pairs():
    rng = np.random.default_rng(5)
    a = rng.normal(size=(30, 3, 1)) + np.arange(3)[:, None] + 0.01 * rng.normal(size=(30, 3, 2000))
    b = rng.normal(1, 2, size=(20, 2, 1)) + 0.01 * rng.normal(size=(20, 2, 2000))
    a[:10, 2] = np.nan
    shares, estimate = share_ahead(*distributions([a, b]), rng)
    for row, (i, j) in enumerate(np.ndindex(3, 2)):
        wins = a[~np.isnan(a[:, i, 0]), None, i] > b[:, j]
        assert shares[row] == pytest.approx(wins.mean(), abs=0.002)
        delong = sum(each.var(ddof=1) / len(each) for each in (wins.mean((1, 2)), wins.mean((0, 2))))
        assert 1 < estimate.draws[row].std() / np.sqrt(delong) < 1.15
    assert share_ahead(*distributions([np.ones_like(a), np.ones_like(b)]), rng)[0] == pytest.approx(0.5)
