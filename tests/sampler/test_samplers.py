"""Whole runs, from the prior, against exact draws."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartsfit.errors import RunError
from cartsfit.sampler.adaptive import Adaptive
from cartsfit.sampler.classic import Classic
from cartsfit.sampler.recording import stored_draws, thinning
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.undefined import nan_edges
from cartsfit.spec.schema import SamplerSpec
from tests.sampler.running import run, stacked
from tests.sampler.targets import (
    PRIOR_SD,
    Correlated,
    Hierarchy,
    Mixture,
    agreement,
    correlated_normal,
    two_modes,
)


@pytest.mark.parametrize(
    ("kind", "target", "thin"),
    [
        (Adaptive, correlated_normal(), 20),
        (Adaptive, two_modes(), 20),
        (Adaptive, Hierarchy(), 40),
        (Adaptive, Hierarchy(people=1), 40),
        (Adaptive, Correlated(), 40),
        (Classic, correlated_normal(), 150),
        (Classic, Correlated(), 150),
    ],
)
def test_a_run_finds_the_posterior(kind, target, thin):
    burn_in = 300 if kind is Adaptive else 1000
    _, draws = run(kind, target, burn_in=burn_in, iterations=burn_in + 20 * thin, thin=thin)
    exact = target.statistics(*target.exact(np.random.default_rng(2), 20_000))
    assert agreement(target.statistics(*stacked(draws)), exact) > 0.002


def test_each_ensemble_anneals_into_both_modes():
    target = two_modes()
    annealing = Adaptive(target, ["s"], 100, 0).annealing
    while not annealing.done:
        annealing.advance(target, Threads(1))
    in_minor_mode = (annealing.particles.x[:, 0] > 0).mean(axis=1)
    assert in_minor_mode.min() > 0.05
    assert in_minor_mode.mean() == pytest.approx(0.2, abs=0.08)


class FarMode(Mixture):
    """A flat likelihood, but for a peak five prior SDs out that holds nearly all of the posterior."""

    def __init__(self):
        super().__init__([1.0], [[0, 0]], [np.eye(2)])

    def evaluate(self, people, x, wanted):
        peak = 30 - 0.5 * np.square((x[:, 0] - 5 * PRIOR_SD) / 0.5)
        return super().evaluate(people, x, wanted)[0], np.maximum(peak, 0)


def test_a_dominant_mode_far_out_in_the_prior_is_found():
    _, draws = run(Adaptive, FarMode(), burn_in=100, iterations=200)
    assert (stacked(draws)[0][0, 0] > 4 * PRIOR_SD).mean() > 0.99


def test_nothing_adapts_after_burn_in():
    target = Hierarchy()
    chains, _ = run(Adaptive, target, burn_in=40, iterations=41)
    learned = pickle.dumps(chains.cycle)
    for _ in range(30):
        chains.advance(target, Threads(1))
    assert pickle.dumps(chains.cycle) == learned


@pytest.mark.parametrize("kind", [Adaptive, Classic])
def test_threads_change_no_draw(kind):
    alone, shared = (
        run(kind, Correlated(13), threads, chains=20, burn_in=40, iterations=60)[1] for threads in (1, 3)
    )
    np.testing.assert_array_equal(stacked(alone)[0], stacked(shared)[0])


class Holed(Mixture):
    """The likelihood is NaN above a limit."""

    def __init__(self, limit, dimensions=2, vanishing=False):
        super().__init__([1.0], [np.zeros(dimensions)], [np.eye(dimensions)])
        self.limit, self.vanishing = limit, vanishing

    def evaluate(self, people, x, wanted):
        log_prior, log_likelihood = super().evaluate(people, x, wanted)
        if self.vanishing:
            log_likelihood += np.log(np.abs(self.limit - x[:, 0]))
        return log_prior, np.where(x[:, 0] > self.limit, np.nan, log_likelihood)


@pytest.mark.parametrize(
    ("target", "cut"),
    [
        (Holed(0.0), True),
        (Holed(2.0, 12), True),
        (Holed(4.0), False),
        (Holed(5.0, 12), False),
        (Holed(0.5, vanishing=True), False),
    ],
)
def test_nans_are_reported_only_where_they_cut_off_mass(target, cut):
    chains, _ = run(Adaptive, target, burn_in=100, iterations=400)
    edges = nan_edges(target, chains.state)
    assert chains.state.walkers.nan_proposals.sum() > 100
    assert list(edges) == ([0] if cut else [])
    if cut:
        assert edges[0][0] == pytest.approx(target.limit, abs=1e-4)


@pytest.mark.parametrize("kind", [Adaptive, Classic])
def test_a_nan_likelihood_is_a_counted_rejection(kind):
    chains, draws = run(kind, Holed(0.0), burn_in=100, iterations=400, thin=20)
    first = stacked(draws)[0][0, 0]
    assert first.max() <= 0
    assert first.mean() == pytest.approx(-np.sqrt(2 / np.pi), abs=0.06)
    assert 0 < chains.state.walkers.nan_proposals.sum() < chains.state.walkers.evaluations.sum()


def test_impossible_data_get_a_message():
    with pytest.raises(RunError, match="no value drawn from the prior"):
        Classic(Holed(-np.inf), ["s"], 8, 0)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"keep_last": 5, "thin": 1}, [26, 27, 28, 29, 30]),
        ({"thin": 10}, [10, 20, 30]),
        ({"chains": 400}, range(3, 31, 3)),
    ],
)
def test_keep_last_and_thin_choose_the_draws(settings, kept):
    _, draws = run(Classic, two_modes(), burn_in=10, iterations=40, **settings)
    assert [draw.number for draw in draws] == list(kept)


@given(st.integers(8, 4096), st.integers(1, 50_000), st.integers(0, 50_000))
def test_a_longer_run_needs_no_draw_that_was_dropped(chains, sampled, more):
    sampler = SamplerSpec(chains=chains)
    assert thinning(sampler, sampled + more) % thinning(sampler, sampled) == 0
    assert chains * (sampled // thinning(sampler, sampled)) <= stored_draws(sampler)
