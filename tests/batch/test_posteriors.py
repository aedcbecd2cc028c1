"""Whole fits of the built-in models, through one unit's run."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cartsfit.analyses.simulation import simulate_study
from cartsfit.fitting.density import ChartedTarget, target_of
from cartsfit.fitting.run import UnitRun
from cartsfit.sampler.threads import Threads
from cartsfit.spec.loading import load_spec
from tests.cli.samples import CAR, SAMPLES, SWITCHING

QUICK = "sampler={burn_in: 200, iterations: 700, max_iterations: 3000}"


def simulated(spec, *overrides, people=1, length=None):
    segments = f"blocks: {length or 4}" if spec == CAR else f"games: {length or 5}"
    design = f"simulate={{groups: {{all: {people}}}, {segments}}}"
    return simulate_study(load_spec(spec, [design, QUICK, *overrides]), np.random.default_rng(3)).study


def with_columns(study, **columns):
    return study.subset([replace(person, columns={**person.columns, **columns}) for person in study.people])


def finish(run):
    while not run.finished:
        run.advance(1)
    return run.result()


def fit(study):
    return finish(UnitRun(study))


def logit_normal(sd, high=1.0, mean=0):
    return stats.johnsonsb(-mean / sd, 1 / sd, scale=high)


SWITCHING_PRIORS = {
    **dict.fromkeys(["theta_c", "theta_o", "alpha"], stats.halfnorm(scale=5)),
    **dict.fromkeys(["gamma_v", "tau_u", "gamma_u"], stats.uniform(0, 10)),
    **dict.fromkeys(
        ["tau_g", "gamma_g", "tau_h", "gamma_h", *(f"delta_{x}" for x in "vugh")], stats.norm(0, 2)
    ),
    "sigma": stats.uniform(0, 2),
    "t0": stats.uniform(0, 1),
    "contaminant": logit_normal(1.25, mean=-4),
}

TCM_PRIORS = {
    **dict.fromkeys(["lambda", "alpha", "kappa", "gamma", "tau", "nu", "a"], stats.lognorm(2, scale=np.e)),
    **dict.fromkeys(["rho", "w"], logit_normal(2)),
    "t0": logit_normal(1.4, 1.5),
    "contaminant": SWITCHING_PRIORS["contaminant"],
}
OWN_PRIORS = {
    "a": ("gamma(3, 2)", stats.gamma(3, scale=0.5)),
    "w": ("beta(2, 5)", stats.beta(2, 5)),
    "tau": ("inv_gamma(3, 1)", stats.invgamma(3)),
    "nu": ("log_normal(0.5, 0.3)", stats.lognorm(0.3, scale=np.exp(0.5))),
    "t0": ("half_normal(1)", stats.truncnorm(0, 1.5)),
}


@pytest.mark.parametrize(
    ("spec", "overrides", "priors"),
    [
        (SWITCHING, [], SWITCHING_PRIORS),
        (SWITCHING, ["options.practice=none"], SWITCHING_PRIORS),
        (
            SWITCHING,
            ["parameters={sigma: {fixed: 1}, gamma_u: {fixed: 0}, delta_v: {fixed: -2}}"],
            SWITCHING_PRIORS,
        ),
        (CAR, [], TCM_PRIORS),
        (
            CAR,
            [f"parameters.{name}.prior='{text}'" for name, (text, _) in OWN_PRIORS.items()],
            TCM_PRIORS | {name: law for name, (_, law) in OWN_PRIORS.items()},
        ),
    ],
)
def test_without_the_likelihood_a_chart_gives_back_the_priors(spec, overrides, priors):
    study = simulated(
        spec, "priors=published", *overrides, "sampler={burn_in: 300, iterations: 2300, thin: 200}", length=3
    )
    result = fit(study.subset([replace(study.people[0], wanted=np.zeros_like(study.people[0].wanted))]))
    p_values = [
        stats.kstest(result.draws[each.name].ravel(), priors[each.name].cdf).pvalue for each in study.free
    ]
    assert min(p_values) * len(p_values) > 0.002


@pytest.fixture(scope="module")
def charted():
    return target_of(simulated(SWITCHING, length=20))


@given(seed=st.integers(0, 10_000))
def test_the_charts_jacobian_is_that_of_finite_differences(charted, seed):
    assert isinstance(charted, ChartedTarget)
    x, step = charted.draw_unpooled(0, np.random.default_rng(seed), 2), 1e-7

    def jacobian_less_ours(point):
        around = point[:, None] + step * np.c_[np.zeros(len(point)), np.eye(len(point))]
        values, log_prior = (each[0] for each in charted.decode(None, around[None]))
        prior = sum(SWITCHING_PRIORS[name].logpdf(values[i, 0]) for i, name in enumerate(charted.study.names))
        return np.linalg.slogdet(values[:, 1:] - values[:, :1]).logabsdet + prior - log_prior[0]

    assert jacobian_less_ours(x[:, 0]) == pytest.approx(jacobian_less_ours(x[:, 1]), abs=1e-3)


def test_one_free_parameter_matches_its_posterior_on_a_grid():
    truth = {parameter.name: parameter.typical for parameter in simulated(CAR).parameters}
    study = simulated(
        CAR, *(f"parameters.{name}.fixed={value}" for name, value in truth.items() if name != "nu")
    )
    result, grid = fit(study), np.linspace(1, 3.5, 1000)
    values = np.array([list((truth | {"nu": nu}).values()) for nu in grid])
    log_density = np.nansum(study.trace(study.people[0], values)["log_likelihood"], axis=1)
    mass = np.cumsum(np.exp(log_density - log_density.max()) * TCM_PRIORS["nu"].pdf(grid))
    shares = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    assert result.verdict.converged
    assert np.interp(np.quantile(result.draws["nu"], shares), grid, mass / mass[-1]) == pytest.approx(
        shares, abs=0.03
    )


@pytest.mark.parametrize(("spec", "length"), [(CAR, 1), (SWITCHING, 1)])
def test_a_person_who_only_ever_gives_one_response_fits(spec, length):
    study = simulated(spec, length=length)
    response = study.people[0].columns["response"]
    assert fit(with_columns(study, response=np.minimum(response, 0))).verdict.converged


def test_under_fastest_rt_each_person_has_their_own_bound():
    short = "sampler={chains: 16, burn_in: 50, iterations: 150, max_iterations: 150}"
    study = simulated(
        CAR, "options={contaminant: 0, t0_max: fastest_rt, deadline: none}", short, people=2, length=1
    )
    quick, other = study.people
    study = study.subset([quick, replace(other, columns={**other.columns, "rt": other.columns["rt"] + 1})])
    fastest = [person.columns["rt"][study.scored(person)].min() for person in study.people]
    t0 = fit(study).draws["t0"]
    assert t0[0].max() < fastest[0] < t0[1].min()
    assert t0[1].max() < fastest[1]


def test_one_fast_guess_barely_moves_the_default_fit():
    def shifts(*overrides):
        study = simulated(CAR, *overrides)
        rt = study.people[0].columns["rt"].copy()
        rt[np.nanargmin(np.abs(rt - 1))] = 0.36
        clean, guessed = fit(study).draws, fit(with_columns(study, rt=rt)).draws
        return [
            abs(np.median(guessed[name]) - np.median(clean[name])) / clean[name].std() for name in ("a", "t0")
        ]

    assert max(shifts()) < 0.3
    assert min(shifts("options={contaminant: 0, t0_max: fastest_rt, deadline: none}")) > 2


def test_the_adaptive_sampler_reaches_a_pooled_switching_posterior():
    """The prior is centred far from the truth and is wide, so only the data can pass this."""
    far = "parameters={sigma: {fixed: 1}, t0: {mu: 'normal(-2.5, 1)'}, alpha: {mu: 'normal(0, 1)'}}"
    result = fit(simulated(SWITCHING, "pooling=group", far, people=6, length=1))
    assert result.verdict.converged
    for name, truth in {"t0": 0.35, "alpha": 2.6}.items():
        assert np.quantile(result.group_draws[f"{name}_mu"], [0.1, 0.9]) == pytest.approx(
            np.log(truth), abs=0.5
        )


def test_nans_that_cut_a_posterior_off_fail_the_verdict_and_are_located():
    study = simulated(CAR)
    cut, run = float(np.median(fit(study).draws["nu"])), UnitRun(study)
    for target in (run.target, run.target.rough):

        def holed(people, values, wanted, whole=target.likelihood):
            return np.where(values[:, study.names.index("nu")] > cut, np.nan, whole(people, values, wanted))

        target.likelihood = holed
    result = finish(run)
    assert (result.verdict.converged, result.iterations) == (False, study.spec.sampler.iterations)
    assert f"beyond about nu = {cut:.3g}" in result.verdict.problems[0]


HARD = "sampler={{chains: 8, burn_in: 20, iterations: {}, max_iterations: {}}}"


def test_a_unit_that_falls_short_adapts_again_and_stops_at_the_limit():
    run = UnitRun(simulated(SWITCHING, HARD.format(60, 200), length=2))
    result = finish(run)
    assert (result.iterations, result.verdict.converged) == (200, False)
    assert run.state.chains.burn_in_ends > 60


def test_a_group_that_is_short_of_iterations_keeps_its_draws_and_moves_more():
    run = UnitRun(simulated(CAR, HARD.format(120, 170), people=2, length=1))
    assert finish(run).iterations == 170
    assert (run.state.chains.burn_in_ends, run.state.chains.sweeps) == (20, 2)


def test_a_slow_group_that_can_learn_no_more_moves_more_before_it_is_short_of_iterations():
    run = UnitRun(simulated(CAR, HARD.format(60, 400), people=2, length=1))
    chains = run.state.chains
    while chains.sweeps < 8 and not run.finished:
        run._step(Threads(1))
    assert (chains.sweeps, chains.burn_in_ends, run.state.draws[0].number) == (8, 136, 1)
    assert chains.iteration < 200


def test_stop_early_ends_a_unit_once_it_passes():
    result = fit(simulated(SWITCHING, "sampler={stop_early: true}", length=1))
    assert result.verdict.converged
    assert result.iterations < 1500


@pytest.mark.parametrize(("spec", "people"), [(CAR, 2), (SWITCHING, 1)])
def test_a_run_resumed_at_every_step_gives_the_same_draws(spec, people):
    study = simulated(spec, HARD.format(40, 110), people=people, length=2)
    run = UnitRun(study)
    while not run.finished:
        run._step(Threads(1))
        run = UnitRun(study, run.checkpoint())
    np.testing.assert_equal(run.result().draws, fit(study).draws)


def test_raising_iterations_continues_to_the_draws_of_an_unbroken_run():
    short = UnitRun(simulated(CAR, HARD.format(60, 60), length=1))
    finish(short)
    longer = simulated(CAR, HARD.format(150, 150), length=1)
    np.testing.assert_equal(finish(UnitRun(longer, short.checkpoint())).draws, fit(longer).draws)


def test_an_own_model_reaches_a_worker_that_is_not_forked():
    spec = load_spec(SAMPLES.parent / "configs/own_models/diffusion.yaml")
    study = simulate_study(spec, np.random.default_rng(0)).study
    program = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer).model).__name__)"
    seen = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(study), capture_output=True, check=True
    )
    assert seen.stdout.strip() == b"Diffusion"


@pytest.mark.parametrize(
    "changes",
    [
        (),
        ("simulate.conditions=[before, after]", "parameters.tau_g={formula: condition}"),
        ("parameters={alpha: {formula: 0 + C(switch)}, t0: {prior: 'uniform(0, 1)'}, delta_h: {fixed: -2}}",),
    ],
)
def test_a_players_likelihood_is_nearly_quadratic_in_the_models_features(changes):
    settings = "sampler={chains: 32, burn_in: 100, iterations: 110, max_iterations: 110}"
    run = UnitRun(simulated(SWITCHING, "pooling=group", settings, *changes, people=3, length=12))
    finish(run)
    chains = run.state.chains
    walkers, (tapes, emulator) = chains.state.walkers, chains.cycle.collective[0].dynamics.people[:2]
    levels = walkers.log_likelihood + walkers.log_prior
    assert (
        stats.iqr(levels - emulator.levels(tapes, walkers.x), axis=1) < 0.3 * stats.iqr(levels, axis=1)
    ).all()
