"""The standard models' densities against other readings, at extremes, and against their own draws."""

from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hddm_wfpt import wfpt
from scipy import integrate, stats

from cartsfit.fitting.study import load_study
from cartsfit.models.sequential import as_chains
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from tests.models import readings

NAMES = {
    "diffusion": ("v", "a", "w", "t0", "sv", "sw", "st0"),
    "racing_diffusion": ("v", "B", "A", "t0", "v:matches"),
    "lba": ("v", "sv", "B", "A", "t0", "v:matches"),
}
USUAL = [
    ("diffusion", (1.2, 1.3, 0.45, 0.2, 0, 0, 0)),
    ("diffusion", (1.2, 1.3, 0.45, 0.2, 1.5, 0, 0)),
    ("diffusion", (-1.0, 1.6, 0.35, 0.2, 1.1, 0.5, 0.25)),
    ("diffusion", (0.5, 1.0, 0.2, 0.2, 0, 0.9, 0.1)),
    ("racing_diffusion", (1.5, 1.2, 0, 0.2, 1.0)),
    ("racing_diffusion", (1.0, 0.5, 1.5, 0.2, 1.5)),
    ("lba", (1.5, 1.0, 0.6, 0.9, 0.2, 2.0)),
    ("lba", (-1.0, 1.4, 0.4, 0.5, 0.2, 1.0)),
]


def study_of(model, upper, rts, **options):
    """The stimulus is always `up`. A trial whose RT is NaN is a timeout."""
    rts = np.asarray(rts, float)
    response = np.where(np.isnan(rts), None, np.where(upper, "up", "down"))
    table = pa.table({"stimulus": ["up"] * len(rts), "response": pa.array(response, pa.string()), "rt": rts})
    options = {"contaminant": 0, "responses": ["down", "up"], **options}
    study = load_study(
        validate(Spec, {"path": Path(), "model": model, "data": {"path": Path()}, "options": options}, ""),
        table=table,
    )
    assert study.names[: len(NAMES[model]) - 1] == NAMES[model][:-1]
    return study


def log_likelihoods(study, values):
    return study.trace(study.people[0], np.array(values, float, ndmin=2))["log_likelihood"]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def diffusions(rng, count, free):
    """Wide values, in which each variability is 0 unless it is free."""
    for _ in range(count):
        varied = {"sv": log_uniform(rng, 0.01, 4), "sw": rng.random(), "st0": log_uniform(rng, 0.003, 0.8)}
        usual = rng.uniform(-7, 7), log_uniform(rng, 0.4, 4), rng.uniform(0.05, 0.95), rng.uniform(0.1, 0.2)
        yield (*usual, *(value * (name in free) for name, value in varied.items()))


@pytest.mark.parametrize("free", ["", "sv", "sw", "st0", "sv sw st0"])
def test_the_diffusion_follows_a_slow_reading(free):
    upper, rts = np.array(list(product([0, 1], [0.21, 0.3, 0.5, 1.1, 3.0]))).T
    values = list(diffusions(np.random.default_rng(1), 12 if len(free) > 3 else 25, free))
    found = log_likelihoods(study_of("diffusion", upper, rts), values)
    expected = np.array(
        [[readings.diffusion_density(*each, *own) for each in zip(upper, rts, strict=True)] for own in values]
    )
    sure = expected > 1e-18
    assert sure.mean() > 0.7
    np.testing.assert_allclose(
        found[sure], np.log(expected[sure]), rtol=0, atol=1e-6 if free in "sv" else 1e-4
    )


def test_the_full_diffusion_follows_hddm():
    """Its t0 is the middle of the range."""
    upper, rts = np.array(list(product([0, 1], [0.42, 0.7, 1.5]))).T
    v, a, w, t0, sv, sw, st0 = values = 1.4, 1.5, 0.45, 0.25, 0.9, 0.3, 0.15
    expected = [
        wfpt.full_pdf(rt, v, sv, a, w, sw, t0 + st0 / 2, st0, 1e-12, 12, 12, True, 1e-9)
        for rt in np.where(upper, rts, -rts)
    ]
    found = log_likelihoods(study_of("diffusion", upper, rts), values)[0]
    np.testing.assert_allclose(found, np.log(expected), rtol=0, atol=1e-4)


@pytest.mark.parametrize("model", ["racing_diffusion", "lba"])
def test_a_race_follows_a_slow_reading(model):
    rng, rts = np.random.default_rng(2), [0.28, 0.6, 2.5, np.nan]
    study = study_of(model, [1, 0, 1, 0], rts, deadline=3)
    for A in (0, 1e-9, 1e-3, 0.004, 0.01, 0.03, 0.1, 0.5, 1, 2):
        B, t0, sv = log_uniform(rng, 0.05, 2), rng.uniform(0.05, 0.2), log_uniform(rng, 0.5, 2)
        if model == "lba":
            v, effect = rng.uniform(-3, 5), rng.uniform(0, 4)
            values, drifts = (v, sv, B, A, t0, effect), (v - effect / 2, v + effect / 2)
            passages = [
                [readings.ballistic(rt - t0, each, sv, B, A) for each in drifts] for rt in (*rts[:3], 3)
            ]
        else:
            v, effect = log_uniform(rng, 0.1, 3), rng.choice([1.0, 2.0, -30.0])
            v *= np.exp(-15) if effect < 0 else 1
            values, drifts = (v, B, A, t0, effect), v * np.exp([-effect / 2, effect / 2])
            passages = [[readings.wald(rt - t0, each, B, A) for each in drifts] for rt in (*rts[:3], 3)]
        kinds = [(1, 0), (0, 1), (1, 0), (1, 1)]  # of each accumulator: its density, or its survival
        expected = [
            float(readings.mp.log(down[first] * up[second]))
            for (down, up), (first, second) in zip(passages, kinds, strict=True)
        ]
        np.testing.assert_allclose(log_likelihoods(study, values)[0], expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("model", "values"), USUAL)
def test_densities_and_timeouts_sum_to_1_and_draws_follow_them(model, values):
    roots = np.linspace(1e-5, 1, 1501)
    times = 0.2 + roots**2
    study = study_of(model, [0] * 1501 + [1] * 1502, [*times, *times, np.nan], deadline=1.2)
    *densities, late = np.exp(log_likelihoods(study, values)[0])
    shares = integrate.cumulative_simpson(np.reshape(densities, (2, -1)) * 2 * roots, x=roots, initial=0)
    assert shares[:, -1].sum() + late == pytest.approx(1, abs=1e-4 if any(values[5:]) else 1e-6)

    drawn = study.simulate(study.people[0], np.array([values] * 16, float), np.random.default_rng(3))
    edges = np.arange(0, 1501, 150)
    counts = [np.histogram(drawn["rt"][drawn["response"] == side], times[edges])[0] for side in (0, 1)]
    counts = np.append(counts, (drawn["response"] < 0).sum())
    expected = np.append(np.diff(shares[:, edges]), late) * drawn["rt"].size
    common = expected > 5
    assert counts[~common].sum() < 25
    assert stats.chi2.sf(((counts - expected)[common] ** 2 / expected[common]).sum(), common.sum()) > 1e-3


SIZES = (1e-6, 1.0, 1e4)
EXTREMES = {
    "diffusion": (
        (-1e3, 0, 30),
        (1e-3, 1, 300),
        (1e-9, 0.5, 1 - 1e-9),
        (0,),
        (0, 100),
        (0, 1e-9, 1),
        (0, 1e-9, 50),
    ),
    "racing_diffusion": ((0, *SIZES), SIZES, (0, *SIZES), (0, 0.01 - 1e-13), (0, 20)),
    "lba": ((-1e4, -5, 0, 5, 1e4), SIZES, SIZES, (0, *SIZES), (0, 0.01 - 1e-13), (0, 20)),
}


@pytest.mark.parametrize("model", NAMES)
def test_log_likelihoods_are_finite_at_extremes(model):
    study = study_of(model, [0, 1] * 3 + [0], [0.01, 0.01, 1, 1, 40, 40, np.nan], deadline=40)
    values = np.array(list(product(*EXTREMES[model])))
    found = log_likelihoods(study, values)
    assert np.isfinite(found).all(), values[~np.isfinite(found).all(axis=1)]
    assert (found[:, -1] <= 1e-6).all()


@pytest.mark.parametrize(("model", "values"), USUAL)
def test_totals_count_repeated_trials_in_both_precisions(model, values):
    rng = np.random.default_rng(4)
    rts = np.append(np.round(rng.lognormal(-0.7, 0.4, 300), 2).clip(0, 1.5), [0.1, np.nan, np.nan])
    study = study_of(model, rng.random(len(rts)) < 0.7, rts, deadline=1.5, contaminant=0.03)
    near = np.array(values) * rng.lognormal(0, 0.03, (40, len(values)))
    totals, encoded = log_likelihoods(study, near).sum(axis=1), [study.encode(study.people[0])]
    assert len(encoded[0].observed) < 200
    np.testing.assert_allclose(study.model.likelihood(encoded)(*as_chains(near))[0], totals, rtol=1e-10)
    np.testing.assert_allclose(study.model.rough_likelihood(encoded)(*as_chains(near))[0], totals, atol=0.15)
    # No chain's value depends on those that share its lanes.
    assert log_likelihoods(study, near[3]).sum() == log_likelihoods(study, near)[3].sum()


@pytest.mark.parametrize(("model", "values"), USUAL)
def test_rough_densities_have_no_spike_just_after_t0(model, values):
    study = study_of(model, [0, 1], [0.25, 0.25], contaminant=1e-6)
    near, encoded = np.array([values] * 14, float), [study.encode(study.people[0])]
    near[:, study.names.index("t0")] = 0.25 - np.geomspace(1e-8, 1e-3, 14)
    if model == "diffusion":
        near[:, 5] /= 4  # no start at a bound, where the density is truly unbounded
    exact, rough = (
        bind(encoded)(*as_chains(near)) for bind in (study.model.likelihood, study.model.rough_likelihood)
    )
    np.testing.assert_allclose(rough, exact, atol=0.01)
