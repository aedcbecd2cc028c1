import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cartsfit.posterior.criteria import pointwise


# With under 30 draws, ArviZ gives no k to compare with.
@given(seed=st.integers(0, 10**6), draws=st.integers(30, 1500), spread=st.floats(0.01, 1.5))
def test_psis_equals_that_of_arviz(seed, draws, spread):
    rng = np.random.default_rng(seed)
    log_likelihood = stats.norm.logpdf(np.linspace(-5, 5, 8), spread * rng.standard_normal((draws, 1)))
    found = pointwise(log_likelihood)
    elpd, k, p_loo = array_stats.loo(log_likelihood.T[:, None])
    np.testing.assert_allclose(found.pareto_k, k, atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(found.elpd_loo, elpd, atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(found.lppd, elpd + p_loo, atol=1e-9)


@pytest.mark.parametrize("spread", [0.001, 0.1, 5])
def test_single_precision_input_loses_nothing(spread):
    single = stats.norm.logpdf(np.linspace(-5, 5, 8), np.random.default_rng(1).normal(0, spread, (1000, 1)))
    single = single.astype(np.float32)
    np.testing.assert_allclose(pointwise(single), pointwise(single.astype(float)), rtol=1e-6, atol=1e-6)


def test_loo_and_waic_equal_exact_leave_one_out_for_a_normal_mean():
    rng = np.random.default_rng(1)
    y = rng.normal(size=200)
    found = pointwise(stats.norm.logpdf(y, rng.normal(y.mean(), 200**-0.5, (4000, 1))))
    exact = stats.norm.logpdf(y, (y.sum() - y) / 199, np.sqrt(1 + 1 / 199))
    assert found.elpd_loo == pytest.approx(exact, abs=0.01)
    assert found.lppd - found.p_waic == pytest.approx(exact, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_trials_with_a_flat_tail_or_an_absurd_one():
    log_likelihood = np.full((1000, 3), -6.0)
    log_likelihood[:500, 1] = -1
    log_likelihood[:3, 2] = -1e6
    found = pointwise(log_likelihood)
    assert found.pareto_k.tolist() == [0, 0, np.inf]
    assert found.elpd_loo[:2] == pytest.approx([-6, -np.log((np.exp(6) + np.exp(1)) / 2)])
    assert np.isfinite(found.elpd_loo).all()
