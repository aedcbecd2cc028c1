"""A trial's densities sum to 1 with the guesses and the timeouts, and simulated outcomes follow them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from tests.models import irregular
from tests.models.irregular import as_values, study_of

SIMULATIONS = 40_000
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def last_trial_law(study, values, outcome, codes, edges):
    """[outcome, bin]: the probabilities of the last trial's outcomes, by integrating its likelihood."""
    half = np.diff(edges)[:, None] / 2
    times = edges[:-1, None] + half * (NODES + 1)
    densities = [last_trial_likelihood(study, values, outcome, code, times.ravel()) for code in codes]
    return (np.reshape(densities, (len(codes), *times.shape)) * half * WEIGHTS).sum(axis=-1)


def last_trial_likelihood(study, values, outcome, code, times):
    """One copy of the person's only block or game for each time, ending in that outcome."""
    person = study.people[0]
    length, copies = len(person.rows), len(times)
    columns = {name: np.tile(column, copies) for name, column in person.columns.items()}
    last = slice(length - 1, None, length)
    columns[outcome][last], columns["rt"][last] = code, times
    starts, rows = np.arange(copies + 1) * length, np.arange(copies * length)
    repeated = replace(person, columns=columns, starts=starts, wanted=rows >= 0, rows=rows)
    return np.exp(study.trace(repeated, values)["log_likelihood"][0, last])


def assert_simulations_follow(study, values, outcome, codes, edges, timeout=0.0):
    law = np.append(last_trial_law(study, values, outcome, codes, edges), timeout)
    assert law.sum() == pytest.approx(1, abs=1e-6)
    drawn = study.simulate(study.people[0], values.repeat(SIMULATIONS, 0), np.random.default_rng(1))
    choice, rt = drawn[outcome][:, -1], drawn["rt"][:, -1]
    counts = np.append([np.histogram(rt[choice == code], edges)[0] for code in codes], np.isnan(rt).sum())
    assert counts.sum() == SIMULATIONS
    expected = SIMULATIONS * law / law.sum()
    rare = expected < 10
    # The rare outcomes make one cell with the commonest.
    rare[expected.argmax()] = True
    cells = [np.append(each[~rare], each[rare].sum()) for each in (counts, expected)]
    assert chisquare(*cells).pvalue > 0.001


def edges_from(t0, *ends):
    return np.unique([0, t0, *(t0 + np.geomspace(1e-4, max(ends) - t0, 70)[:-1]), *ends])


@pytest.mark.parametrize(
    ("contaminant", "deadline"),
    [(0, None), (0.1, None), (0, 1.2), (0.1, 2.5), ("estimate", None), ("estimate", 1.2)],
)
@pytest.mark.parametrize(("a", "w", "nu"), [(2.0, 0.53, 2.0), (3.5, 0.15, 0.3), (0.6, 0.8, 6.0)])
def test_tcm(contaminant, deadline, a, w, nu):
    pairs = ("ab", "cd", "ab", "ad")
    rows = [{"block": 1, "item_a": x, "item_b": y, "response": "old", "rt": 1.0} for x, y in pairs]
    study = study_of("tcm", rows, {"rt_min": 0}, contaminant=contaminant, deadline=deadline or "none")
    memory = {"rho": 0.27, "lambda": 3.4, "tau": 0.13, "alpha": 0.75, "kappa": 1.25, "gamma": 1.5}
    values = as_values(study, [{**memory, "nu": nu, "a": a, "w": w, "t0": 0.4, "contaminant": 0.1}])
    timeout = last_trial_likelihood(study, values, "response", -1, [np.nan])[0] if deadline else 0
    edges = (
        edges_from(0.4, deadline)
        if deadline
        else np.append(edges_from(0.4, 5, 60), np.geomspace(90, 1e5, 20))
    )
    assert_simulations_follow(study, values, "response", [0, 1], edges, timeout)


@pytest.mark.parametrize("outcome", ["response", "correct"])
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("congruent", [False, True])
@pytest.mark.parametrize(
    ("contaminant", "deadline"), [(0, None), ("estimate", None), (0.05, 1.0), ("estimate", 1.0)]
)
def test_task_switching(outcome, count, congruent, contaminant, deadline):
    responses = "abcd"[:count]
    trials = [*(("colour", each, "a") for each in responses), ("shape", "a" if congruent else "b", "a")]
    rows = [
        {"game": 1, "task": task, "colour": colour, "shape": shape, "response": "a", "rt": 1.0}
        for task, colour, shape in trials
    ]
    rows = rows if outcome == "response" else irregular.without_responses(rows)
    study = study_of("task_switching", rows, contaminant=contaminant, deadline=deadline, responses=count)
    # Fast enough that no race lasts 5 s, past which RTs are scored as 5 s and so have no density.
    evidence = {"theta_c": 4.0, "theta_o": 1.5, "tau_u": 0.4, "tau_g": -0.5, "tau_h": 0.2}
    values = as_values(study, [{**evidence, "alpha": 2.0, "sigma": 1.3, "t0": 0.3, "contaminant": 0.1}])
    codes = range(count if outcome == "response" else 2)
    timeout = last_trial_likelihood(study, values, outcome, -1, [np.nan])[0] if deadline else 0
    assert_simulations_follow(study, values, outcome, codes, edges_from(0.3, deadline or 5), timeout)
