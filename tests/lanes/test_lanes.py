import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from cartsfit.lanes import WIDTH, any_lane, as_lanes, compiled, exp, log, padded, sqrt, where, zeros
from cartsfit.lanes.maths import mills, sin_pi
from cartsfit.lanes.random import fill_gammas, fill_random

FUNCTIONS = ["exp", "log", "mills", "sin_pi", "mixed"]


def apply_all(x, out):
    values, results = as_lanes(x), as_lanes(out)
    for pack in range(len(values)):
        value = values[pack]
        results[0, pack], results[1, pack] = exp(value), log(value)
        results[2, pack], results[3, pack] = mills(value), sin_pi(value)
        total, kept = 0.0, zeros(2, 3)
        for k in range(3):
            kept[1, k] += k * value
            total += kept[1, k] - kept[0, k]
        if any_lane(value > -1e9):
            results[4, pack] = where((value > 1) & (value <= 4), sqrt(abs(-total)), 1 / (2 + value * value))


ON_LANES_OF = {np.float64: compiled(apply_all), np.float32: compiled(apply_all, rough=True)}


def apply(name, x, real=np.float64):
    out = np.empty((len(FUNCTIONS), 2 * padded(len(x))), real)
    ON_LANES_OF[real](np.resize(np.asarray(x, dtype=real), out.shape[1]), out)
    return out[FUNCTIONS.index(name), : len(x)]


@pytest.mark.parametrize(
    ("name", "exact", "points"),
    [
        ("exp", mpmath.exp, np.r_[np.linspace(-700, 700, 501), np.linspace(-1, 1, 200)]),
        ("log", mpmath.log, np.r_[np.geomspace(1e-300, 1e300, 500), np.linspace(0.5, 2, 200), 1 + 1e-12]),
        ("sin_pi", mpmath.sinpi, np.r_[np.linspace(-0.5, 0.5, 200), 1e-30]),
        (
            "mills",
            lambda x: mpmath.exp(x * x / 2) * mpmath.ncdf(-x),
            np.r_[np.linspace(0, 12, 400), np.geomspace(1e-9, 1e12, 200)],
        ),
    ],
)
def test_functions_match_mpmath(name, exact, points):
    with mpmath.workdps(60):
        expected = [float(exact(mpmath.mpf(x))) for x in points]
    np.testing.assert_allclose(apply(name, points), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "exact", "points", "error"),
    [
        ("exp", np.exp, np.linspace(-86, 86, 2001), 1e-5),
        ("log", np.log, np.r_[np.geomspace(1e-36, 1e38, 500), np.linspace(0.5, 2, 200)], 1e-6),
        ("sin_pi", lambda x: np.sin(np.pi * x), np.linspace(-0.5, 0.5, 200), 2e-6),
        ("mills", lambda x: special.erfcx(x / 2**0.5) / 2, np.geomspace(1e-9, 1e12, 2000), 1e-4),
    ],
)
def test_rough_functions_are_near(name, exact, points, error):
    points = points.astype(np.float32).astype(float)
    np.testing.assert_allclose(apply(name, points, np.float32), exact(points), rtol=error)


def test_rough_functions_show_that_they_are_out_of_range():
    assert apply("exp", [-np.inf, -90, 90, np.inf], np.float32).tolist() == [0, 0, np.inf, np.inf]
    assert apply("log", [-1, 0, 1e-40, np.inf], np.float32).tolist() == [-np.inf] * 3 + [np.inf]


@pytest.mark.parametrize("real", ON_LANES_OF)
@pytest.mark.parametrize("name", ["exp", "log", "mills"])
def test_nan_stays_in_its_lane(name, real):
    assert np.isnan(apply(name, [1.0, np.nan, 2.0], real)).tolist() == [False, True, False]


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=3 * WIDTH))
def test_operators_act_on_each_lane_like_numpy(values):
    x = np.array(values)
    expected = np.where((x > 1) & (x <= 4), np.sqrt(np.abs(3 * x)), 1 / (2 + x * x))
    np.testing.assert_allclose(apply("mixed", x), expected, rtol=1e-14)
    clear = (np.abs(x - 1) > 1e-6) & (np.abs(x - 4) > 1e-6)
    np.testing.assert_allclose(apply("mixed", x, np.float32)[clear], expected[clear], rtol=1e-6)


def random(keys, call, normal, chains=padded(20_000)):  # noqa: B008
    out = np.empty((len(keys), 3, chains))
    fill_random(np.array(keys, dtype=np.uint64), call, normal, out)
    return out


@pytest.mark.parametrize(("normal", "law"), [(False, "uniform"), (True, "norm")])
def test_random_numbers_are_independent_and_follow_their_law(normal, law):
    rows = np.concatenate([random([1, 2], call, normal).reshape(6, -1) for call in (0, 1)])
    assert stats.kstest(rows.ravel(), law).pvalue > 0.01
    correlations = np.corrcoef(np.r_[rows[:, 1:], rows[:, :-1]]) - np.eye(24)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(rows.shape[1])


def test_a_stream_ignores_its_neighbours():
    np.testing.assert_array_equal(random([5, 7], 3, True)[1, :, :WIDTH], random([7], 3, True, WIDTH)[0])


def test_an_axis_that_does_not_fill_its_lanes_is_refused():
    with pytest.raises(ValueError, match="whole number of packs"):
        ON_LANES_OF[np.float64](np.ones(WIDTH + 1), np.empty((len(FUNCTIONS), WIDTH + 1)))


def test_gamma_draws_follow_their_distribution():
    shapes, drawn = np.array([0.5, 1, 2.5, 85]), np.empty((1, 4, 32_000))
    fill_gammas(np.array([7], np.uint64), 3, shapes, drawn)
    for shape, values in zip(shapes, drawn[0], strict=True):
        assert stats.kstest(values, stats.gamma(shape).cdf).pvalue > 0.001
