"""However wrong the rough likelihood is, the draws follow the exact one."""

import numpy as np
import pytest

from cartsfit.sampler.adaptive import Adaptive
from cartsfit.sampler.classic import Classic
from tests.sampler.running import run, stacked
from tests.sampler.targets import Hierarchy, Misjudged, Mixture, agreement, two_modes


def round_normal():
    return Mixture([1.0], [[0, 0]], [np.eye(2)])


def p_value(target, draws):
    exact = target.statistics(*target.exact(np.random.default_rng(2), 20_000))
    return agreement(target.statistics(*stacked(draws)), exact)


@pytest.mark.parametrize(
    ("kind", "target", "error", "settings", "every"),
    [
        (Adaptive, two_modes(), lambda x: 1.0 * (x[:, 0] > 0), {"thin": 4, "iterations": 600}, 8),
        (Adaptive, Hierarchy(), lambda x: 0.3 * np.sin(x[:, 1]), {"thin": 5, "iterations": 1300}, 12),
        (Classic, round_normal(), lambda x: 0.25 * x[:, 0], {"chains": 8, "thin": 3, "iterations": 6000}, 12),
    ],
)
def test_the_correction_removes_a_bias(kind, target, error, settings, every, monkeypatch):
    monkeypatch.setattr("cartsfit.sampler.chains.close_enough", lambda *_: True)
    misjudged = Misjudged(target, error)
    chains, draws = run(kind, misjudged, burn_in=200, **settings)
    assert chains.rough
    assert p_value(target, list(draws)[::every][2:]) > 0.002
    _, uncorrected = run(kind, misjudged.rough, burn_in=200, **settings)
    assert p_value(target, list(uncorrected)[::every][2:]) < 1e-4


@pytest.mark.parametrize("kind", [Adaptive, Classic])
@pytest.mark.parametrize("thin", [None, 1, 7])
def test_stored_log_likelihoods_are_exact(kind, thin):
    target = Hierarchy()
    misjudged = Misjudged(target, lambda x: 5 + 1e-3 * np.sin(x[:, 0]))
    chains, draws = run(kind, misjudged, burn_in=30, iterations=110, thin=thin)
    assert chains.trusted
    for draw in draws:
        np.testing.assert_allclose(draw.log_likelihood, target.evaluate(np.arange(5), draw.x, None)[1], 1e-12)


def test_a_run_that_the_rough_likelihood_misled_starts_again():
    target = two_modes()
    misjudged = Misjudged(target, lambda x: 3 * (x[:, 0] % 0.5))
    chains, draws = run(Adaptive, misjudged, burn_in=200, iterations=600, thin=20)
    assert not chains.trusted
    assert p_value(target, draws) > 0.002
