"""Exact random draws from both rules, with no time steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes import compiled, inline

Outcomes = tuple[NDArray[np.int64], NDArray[np.float64]]  # response and RT, each [draw, trial]


@inline
def _passage_time(normal: float, uniform: float, drift: float) -> float:
    """The time to reach 1 under a drift of 0 or more (Michael, Schucany & Haas 1976)."""
    half_square = 0.5 * normal**2
    shorter = 1.0 / (drift + half_square + math.sqrt(half_square * (half_square + 2.0 * drift)))
    return shorter if uniform * (1.0 + drift * shorter) <= 1.0 else 1.0 / (drift * drift * shorter)


@inline
def _exit_time(rng: np.random.Generator, drift: float) -> float:
    """The time to leave (-1, 1) from 0: a passage at one end, kept if the path missed the other."""
    while True:
        time = _passage_time(rng.standard_normal(), rng.random(), drift)
        if time > 40.0:  # kept less than once in 1e18
            continue
        missed, k, term = 0.0, 0, 1.0
        while term > 1e-16:
            missed += -term if k % 2 else term
            k += 1
            term = (2 * k + 1) * math.exp(-2.0 * k * (k + 1) / time)
        if rng.random() < missed:
            return time


@compiled
def draw_wiener(inputs: Any, rng: np.random.Generator) -> Outcomes:
    """From inputs[draw, trial] = (drift, a, w, t0).

    The path hops across the widest interval centred on it, whose exit time and side are independent.
    """
    response, rt = np.full(inputs.shape[:2], -1), np.full(inputs.shape[:2], np.nan)
    for draw in range(inputs.shape[0]):
        for trial in range(inputs.shape[1]):
            drift, a, w, time = inputs[draw, trial, :4]
            if not math.isfinite(drift + a + w + time):
                continue
            below, above = w * a, (1.0 - w) * a
            while below > 0 and above > 0:
                radius = min(below, above)
                time += radius * radius * _exit_time(rng, abs(drift) * radius)
                hop = radius if rng.random() * (1.0 + math.exp(-2.0 * drift * radius)) < 1.0 else -radius
                below, above = below + hop, above - hop
            response[draw, trial], rt[draw, trial] = above <= 0, time
    return response, rt


@compiled
def draw_race(inputs: Any, classes: Any, rng: np.random.Generator) -> Outcomes:
    """From inputs[draw, trial] = (threshold, t0, drifts...), and each response's class on each trial."""
    response, rt = np.full(inputs.shape[:2], -1), np.full(inputs.shape[:2], np.nan)
    trials, runners = classes.shape
    normals, uniforms, drifts = np.empty(classes.size), np.empty(classes.size), np.empty(classes.size)
    times = np.empty(classes.size)
    for draw in range(inputs.shape[0]):
        # Separate loops, so that the arithmetic runs as vectors and with no branch to mispredict.
        for index in range(classes.size):
            normals[index], uniforms[index] = rng.standard_normal(), rng.random()
        for trial in range(trials):
            for runner in range(runners):
                drift = inputs[draw, trial, 2 + classes[trial, runner]]
                drifts[trial * runners + runner] = inputs[draw, trial, 0] * drift
        for index in range(classes.size):
            times[index] = _passage_time(normals[index], uniforms[index], drifts[index])
        for trial in range(trials):
            first, winner = math.inf, -1
            for runner in range(runners):
                time = times[trial * runners + runner]
                first, winner = (time, runner) if time < first else (first, winner)
            if winner >= 0:
                threshold, t0 = inputs[draw, trial, 0], inputs[draw, trial, 1]
                response[draw, trial], rt[draw, trial] = winner, t0 + threshold**2 * first
    return response, rt


def contaminate(
    outcomes: Outcomes, share: float, responses: int, window: float, rng: np.random.Generator
) -> Outcomes:
    """Replace a share of the outcomes by guesses: any response, at any time in the window."""
    response, rt = outcomes
    guessed = rng.random(rt.shape) < share
    response[guessed] = rng.integers(responses, size=guessed.sum())
    rt[guessed] = rng.uniform(0, window, guessed.sum())
    return response, rt
