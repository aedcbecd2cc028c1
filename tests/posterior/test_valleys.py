import numpy as np
import pytest

from cartsfit.posterior.valleys import modes_of, spans_modes, valley
from tests.posterior.chains import autoregressive


def test_modes_come_with_their_weights_and_what_tells_them_apart():
    rng = np.random.default_rng(0)
    which, noise = rng.choice(3, (96, 40), p=[0.6, 0.3, 0.1]), rng.normal(size=(3, 96, 40))
    draws = {"same": noise[0], "a": noise[1] + 6 * (which > 0), "b": noise[2] - 8 * (which == 2)}
    modes = modes_of(draws)
    assert [mode["weight"] for mode in modes] == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert [mode["medians"] for mode in modes] == [
        pytest.approx({"a": a, "b": b}, abs=0.2) for a, b in ((0, 0), (6, 0), (6, -8))
    ]


@pytest.mark.parametrize("shape", [np.asarray, np.exp, np.abs, np.zeros_like, lambda z: np.tanh(0.8 * z)])
def test_skewed_flat_and_sticky_draws_have_no_valley(shape):
    draws = shape(autoregressive(np.random.default_rng(1), (300, 96, 40), 0.8))
    assert not any(valley(own)[0] for own in draws)
    assert modes_of({"a": draws[0]}) == []


def test_only_an_interval_that_holds_the_valley_spans_modes():
    rng = np.random.default_rng(2)
    draws = rng.normal(size=(96, 40)) + 9 * (rng.random((96, 40)) < 0.1)
    found = spans_modes(np.array([draws] * 3), np.array([-2, -2, np.nan]), np.array([10, 2, np.nan]))
    assert list(found) == [True, False, False]
