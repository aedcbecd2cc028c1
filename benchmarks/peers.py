"""The least bulk ESS per CPU-second: `cartsfit fit` against NumPyro's NUTS and emcee."""

import time

import emcee
import numpy as np

from benchmarks import peer_nuts, plain
from benchmarks.measuring import (
    MOST_APART,
    PUBLISHED_SWITCHING,
    PUBLISHED_TCM,
    arrays_of,
    cartsfit,
    compile_for,
    least_ess,
    medians_apart,
    project,
    study_of,
    table,
)
from cartsfit.store.opening import open_results

HEADER = ["Sampler", "CPU seconds", "Least ESS", "ESS per CPU-second", "cartsfit is faster by"]


def against(rate: float, name: str, seconds: float, draws: np.ndarray, ours: np.ndarray) -> list[object]:
    """A peer's row. It counts only if its medians are ours, within a quarter of an interquartile range."""
    off, ess = medians_apart(draws, ours), least_ess(draws)
    if off > MOST_APART:
        return [name, f"{seconds:.0f}", f"{ess:.0f}", f"unconverged: a median is {off:.1f} IQR off", ""]
    return [name, f"{seconds:.0f}", f"{ess:.0f}", f"{ess / seconds:.2f}", f"{rate * seconds / ess:.0f}×"]


def sample_emcee(study, start: np.ndarray, steps: int = 2000) -> np.ndarray:
    person = study.people[0]
    data, marginals = arrays_of(study, person), [study.marginal(person, name) for name in study.names]
    low, high = np.array([(each.link.low, each.link.high) for each in marginals]).T

    def log_posterior(walkers: np.ndarray) -> np.ndarray:
        prior = sum(
            each.log_density_natural(values) for each, values in zip(marginals, walkers.T, strict=True)
        )
        inside = ((walkers > low) & (walkers < high)).all(axis=1)
        return prior + [
            plain.task_switching(x, *data) if ok else -np.inf for x, ok in zip(walkers, inside, strict=True)
        ]

    sampler = emcee.EnsembleSampler(*start.shape, log_posterior, moves=emcee.moves.DEMove(), vectorize=True)
    sampler.random_state = np.random.RandomState(1).get_state()
    sampler.run_mcmc(start, steps)
    return sampler.get_chain(discard=steps // 5).T


def switching() -> str:
    compile_for(PUBLISHED_SWITCHING)
    spec = project(PUBLISHED_SWITCHING, {"all": 1}, 60, thin=12)
    seconds, study = cartsfit("fit", spec).cpu, study_of(spec)
    stored = open_results(study.spec).person_draws(study.people[0])
    ours = np.array([stored[name] for name in study.names])
    rate = least_ess(ours) / seconds
    rows = [["cartsfit", f"{seconds:.1f}", f"{rate * seconds:.0f}", f"{rate:.0f}", ""]]
    start = dict(zip(study.names, np.median(ours, axis=(1, 2)), strict=True))
    for name, sample in (
        ("NUTS, 500 + 1,000 iterations", lambda: peer_nuts.sample_switching(study, start)[:, None]),
        ("emcee, 96 × 2,000, started in the posterior", lambda: sample_emcee(study, ours[..., -1].T.copy())),
    ):
        began = time.process_time()
        draws = sample()
        rows.append(against(rate, name, time.process_time() - began, draws, ours))
    return table(HEADER, rows)


def tcm() -> str:
    compile_for(PUBLISHED_TCM)
    rows = []
    for people in (20, 80):
        spec = project(PUBLISHED_TCM, {"all": people}, 4, thin=12)
        seconds, study = cartsfit("fit", spec).cpu, study_of(spec)
        store = open_results(study.spec)
        group = store.group_draws("all", None)
        mu, sigma = (
            np.array([group[f"{name}_{part}"] for name in study.names[:9]]) for part in ("mu", "sigma")
        )
        own = [(person, store.person_draws(person)) for person in study.people]
        linked = np.array(
            [[study.linked(person, name, draws[name]) for name in study.names] for person, draws in own]
        )
        ess = min(map(least_ess, (linked, mu, sigma)))
        flat = (draws.reshape(*draws.shape[:-2], -1) for draws in (linked, mu, sigma))
        each, steps = peer_nuts.tcm_seconds_per_iteration(study, *flat)
        bound = [f"at most {1 / each:.2f}", f"at least {ess / seconds * each:.0f}×"]
        rows.append(
            [f"cartsfit, {people} people", f"{seconds:.0f}", f"{ess:.0f}", f"{ess / seconds:.0f}", ""]
        )
        rows.append(
            [f"NUTS, {people} people, one iteration of {steps:.0f} steps", f"{each:.1f}", "at most 1", *bound]
        )
    return table(HEADER, rows)
