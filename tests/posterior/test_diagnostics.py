import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st

from cartsfit.posterior.diagnostics import diagnose
from studies.false_alarms import sample
from tests.posterior.chains import autoregressive


@given(
    seed=st.integers(0, 10**6),
    per_population=st.integers(2, 25),
    half=st.integers(5, 60),
    correlation=st.floats(-0.5, 0.99),
    decimals=st.sampled_from([1, 12]),
)
def test_diagnostics_equal_those_of_arviz(seed, per_population, half, correlation, decimals):
    rng = np.random.default_rng(seed)
    ensembles = rng.permutation(np.repeat(np.arange(4), per_population))
    draws = np.exp(autoregressive(rng, (3, len(ensembles), 2 * half), correlation)).round(decimals)
    found = diagnose(draws, ensembles)
    np.testing.assert_allclose(found.ess_bulk, array_stats.ess(draws), rtol=1e-9)
    np.testing.assert_allclose(found.ess_tail, array_stats.ess(draws, method="tail", prob=0.05), rtol=1e-9)
    np.testing.assert_allclose(found.rhat, array_stats.rhat_nested(draws, ensembles), rtol=1e-9)
    np.testing.assert_allclose(diagnose(draws, 0 * ensembles).rhat, array_stats.rhat(draws), rtol=1e-9)


def test_an_odd_number_of_draws_and_leading_axes():
    draws, _ = sample(np.random.default_rng(1), (60, 100, 41), thin=1)
    found = diagnose(draws.reshape(6, 10, 100, 41), np.arange(100) % 4)
    np.testing.assert_allclose(found.ess_bulk, array_stats.ess(draws).reshape(6, 10), rtol=1e-9)


def test_ess_is_that_of_an_autoregressive_process():
    draws = autoregressive(np.random.default_rng(2), (20, 2000), 0.6)
    assert diagnose(draws, np.arange(20) % 4).ess_bulk == pytest.approx(draws.size * 0.4 / 1.6, rel=0.08)


@pytest.mark.parametrize("length", [4, 6, 8])
def test_very_short_chains_that_hardly_move_have_a_low_ess(length):
    draws = autoregressive(np.random.default_rng(3), (100, length), 0.999)
    assert diagnose(draws, np.arange(100) % 4).ess_bulk < 300


def test_constant_and_non_finite_draws_have_no_diagnostics():
    draws = np.random.default_rng(4).standard_normal((3, 8, 20))
    draws[0], draws[1, 2, 3] = 1.0, np.nan
    for values in diagnose(draws, np.arange(8) % 4):
        assert np.isnan(values).tolist() == [True, True, False]
