import numpy as np
import pytest

from cartsfit.posterior.calibration import is_calibrated, rank_of


@pytest.mark.parametrize(("cases", "rate"), [(30, 0.05), (200, 0.01), (3000, 0.05)])
def test_uniform_ranks_leave_the_band_at_the_stated_rate(cases, rate):
    rng = np.random.default_rng(1)
    failed = np.mean([not is_calibrated(rng.integers(0, 100, cases), rate) for _ in range(8000)])
    assert failed == pytest.approx(rate, rel=0.3)


@pytest.mark.parametrize(("shift", "width", "expected"), [(0, 1, True), (0.4, 1, False), (0, 0.65, False)])
def test_a_shifted_or_narrow_posterior_is_caught(shift, width, expected):
    rng = np.random.default_rng(2)
    ranks = rank_of(rng.normal(size=200), rng.normal(shift, width, (200, 1000)))
    assert is_calibrated(ranks) is expected
