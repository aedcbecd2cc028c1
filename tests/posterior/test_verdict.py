import numpy as np
import pytest

from cartsfit.posterior.verdict import judge
from studies.false_alarms import failures
from tests.posterior.chains import autoregressive

ENSEMBLES = np.arange(100) % 4


def verdict_on(draws, ensembles=ENSEMBLES, moved=None):
    moved = np.full(draws.shape[1], 0.3) if moved is None else moved
    return judge({f"p{i} of s07": values for i, values in enumerate(draws)}, ensembles, {"s07": moved})


@pytest.fixture
def draws():
    return autoregressive(np.random.default_rng(1), (5, 100, 40), 0.2)


def test_sound_chains_converge(draws):
    verdict = verdict_on(draws)
    assert (verdict.converged, verdict.mixed, verdict.problems) == (True, True, ())
    assert 2000 < verdict.least_ess < 3500


@pytest.mark.parametrize(("shift", "stretch"), [(6, 1), (0.35, 1), (0, 1.4)])
def test_ensembles_in_different_modes_are_caught(draws, shift, stretch):
    draws[3, ENSEMBLES == 2] = shift + stretch * draws[3, ENSEMBLES == 2]
    verdict = verdict_on(draws)
    assert not verdict.converged and not verdict.mixed
    assert "ensembles disagree on p3 of s07" in verdict.problems[0]


@pytest.mark.parametrize("ensembles", [ENSEMBLES, 0 * ENSEMBLES])
def test_one_frozen_chain_is_caught(draws, ensembles):
    draws[:, 17] = 0.1
    verdict = verdict_on(draws, ensembles, moved=np.where(np.arange(100) == 17, 0.001, 0.3))
    assert verdict.least_ess > 400 and not verdict.converged and not verdict.mixed
    assert "1 of the chains of s07 got stuck" in verdict.problems[0]


def test_one_lively_chain_in_a_mode_of_its_own_is_caught(draws):
    draws[2, 17] -= 9
    verdict = verdict_on(draws)
    assert not verdict.converged and not verdict.mixed
    assert "stuck apart from the others on p2 of s07" in verdict.problems[0]


@pytest.mark.parametrize(("shift", "stretch"), [(2.5, 1), (0.7, 1), (0, 2)])
def test_a_drift_that_all_chains_share_is_caught(draws, shift, stretch):
    draws[1] = np.linspace(0, shift, 40) + np.linspace(1, stretch, 40) * draws[1]
    verdict = verdict_on(draws)
    assert not verdict.converged and not verdict.mixed
    assert "still drifting on p1 of s07" in verdict.problems[0]


@pytest.mark.parametrize(("chains", "shift"), [(10, 2), (10, -2), (6, 2.5)])
def test_a_few_chains_that_sit_apart_are_caught_in_whatever_ensembles(draws, chains, shift):
    draws[2, :chains] += shift
    verdict = verdict_on(draws)
    assert not verdict.converged and not verdict.mixed
    assert "chains are stuck apart from the others on p2 of s07" in verdict.problems[0]


def test_a_search_that_was_still_finding_modes_fails(draws):
    verdict = judge({"a": draws[0]}, ENSEMBLES, {}, unsearched=["s07"])
    assert not verdict.converged and "still finding modes of s07" in verdict.problems[0]


def test_a_run_that_is_too_short_is_caught(draws):
    draws[4] = autoregressive(np.random.default_rng(2), (100, 40), 0.97)
    verdict = verdict_on(draws)
    assert not verdict.converged and verdict.mixed and verdict.least_ess < 400
    assert "sample size of p4 of s07" in verdict.problems[0] and "max_iterations" in verdict.problems[0]


def test_too_few_stored_draws_are_named_as_the_cause(draws):
    assert "sampler.thin" in verdict_on(draws[..., :3]).problems[0]
    assert "only 320 draws" in verdict_on(draws[:, :8], np.arange(8) % 4).problems[0]


@pytest.mark.parametrize("value", [2.0, np.nan])
def test_a_parameter_without_usable_draws_fails(draws, value):
    draws[1] = value
    verdict = verdict_on(draws)
    assert not verdict.converged and verdict.least_ess == 0


def test_a_correct_sampler_rarely_fails():
    failed, _ = failures(parameters=4, chains=100, length=40, thin=3, units=500)
    assert failed <= 5


def test_the_rule_allows_for_the_number_of_parameters():
    assert verdict_on(autoregressive(np.random.default_rng(6), (1500, 100, 40), 0.4)).converged


def test_a_chain_that_climbs_to_a_better_mode_late_is_caught():
    rng, ensembles = np.random.default_rng(6), np.arange(100) % 4
    parameter, levels = {"a": rng.normal(size=(100, 40))}, -0.5 * rng.chisquare(16, (100, 40))
    assert judge(parameter, ensembles, {}, {"s07": levels}).converged
    levels[55, 25:] += 25
    verdict = judge(parameter, ensembles, {}, {"s07": levels})
    assert not verdict.mixed
    assert "s07 found a better mode late" in verdict.problems[0]
