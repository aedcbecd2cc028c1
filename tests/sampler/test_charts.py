"""The task-switching model's chart of pooled people, against finite differences."""

import numpy as np
import pytest

from cartsfit.analyses.simulation import simulate_study
from cartsfit.fitting.density import target_of
from cartsfit.sampler.straightening import Straightening
from cartsfit.spec.loading import load_spec

PEOPLE = np.arange(5)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    spec = tmp_path_factory.mktemp("charts") / "spec.yaml"
    spec.write_text(
        "{model: task_switching, data: {path: unused.csv}, simulate: {groups: {all: 5}, games: 8}}"
    )
    return target_of(simulate_study(load_spec(spec, []), np.random.default_rng(0)).study)


def points(target, count):
    noise = np.random.default_rng(1).normal(0, 0.1, (len(PEOPLE), target.dimensions, count))
    return target.population_prior.mean[:, None] + noise


def test_straightening_has_an_inverse_and_gives_its_jacobian(target):
    charts, x, size = target.charts, points(target, 1), target.dimensions
    assert [charts.names[k] for k in charts.pivots] == ["delta_v", "delta_u", "delta_g", "delta_h"]
    straightening = Straightening(charts, PEOPLE, x[:, charts.pivots] + [[0.5], [-0.7], [1], [np.nan]])
    y, log_slope = straightening.forward(x)
    assert np.abs(y - x).max() > 0.05
    back, log_slope_back = straightening.back(y)
    assert back == pytest.approx(x)
    assert log_slope_back == pytest.approx(-log_slope)
    jacobian = (straightening.forward(x + 1e-6 * np.eye(size))[0] - y) / 1e-6
    assert np.linalg.slogdet(jacobian).logabsdet == pytest.approx(log_slope[:, 0], abs=1e-4)


def test_only_a_pivot_whose_ridge_the_sample_follows_is_anchored(target):
    charts, x = target.charts, points(target, 600)
    pivots = x[:, charts.pivots]
    pivots[:, 2] += np.random.default_rng(2).normal(0, 1, (len(PEOPLE), 600))
    anchors = Straightening.learn(charts, PEOPLE, charts.slide(PEOPLE, x, pivots)[0]).anchors
    assert np.isfinite(anchors[..., 0]).tolist() == [[False, False, True, False]] * len(PEOPLE)
