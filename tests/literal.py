"""Both models read straight off their equations: slow, dense and in high precision.

Nothing here is shared with the package. A trial is a dict, a block or game is a list of trials, and a
missing response is None.
"""

import math
from functools import cache

import mpmath as mp
import numpy as np

DIGITS = 60


def lower_density(t, v, a, w):
    """First passage through 0 of a unit Wiener process that starts at w·a (Navarro & Fuss, 2009)."""
    if t <= 0:
        return mp.mpf(0)
    t, v, a, w = map(mp.mpf, (t, v, a, w))
    u = t / a**2
    if u < 1:
        series = mp.fsum((w + 2 * k) * mp.exp(-((w + 2 * k) ** 2) / (2 * u)) for k in range(-6, 7))
        series /= mp.sqrt(2 * mp.pi * u**3)
    else:
        series = mp.pi * mp.fsum(
            k * mp.exp(-(k**2) * mp.pi**2 * u / 2) * mp.sin(k * mp.pi * w) for k in range(1, 7)
        )
    return series * mp.exp(-v * a * w - v**2 * t / 2) / a**2


@mp.workdps(DIGITS)
def wiener_density(t, upper, v, a, w):
    return lower_density(t, -v, a, 1 - mp.mpf(w)) if upper else lower_density(t, v, a, w)


def wiener_survival(t, v, a, w):
    """The mass that is still between the bounds, by the method of images, with digits for what cancels."""
    if t <= 0:
        return mp.mpf(1)
    digits = DIGITS + int(2.2 * t / a**2)
    with mp.workdps(digits):
        t, v, a, w = map(mp.mpf, (t, v, a, w))
        if v < 0:  # the mirror image
            v, w = -v, 1 - w

        def mass(start):
            low, high = ((bound - start - v * t) / mp.sqrt(t) for bound in (0, a))
            inside = mp.ncdf(-low) - mp.ncdf(-high) if low > 0 else mp.ncdf(high) - mp.ncdf(low)
            return mp.exp(v * (start - w * a)) * inside

        reach = 3 + int(mp.sqrt(2 * digits * t) / a)
        return mp.fsum(mass((2 * k + w) * a) - mass((2 * k - w) * a) for k in range(-reach, reach + 1))


def unit(vector):
    return vector / np.linalg.norm(vector)


def tcm_states(block, p):
    items = sorted({trial[side] for trial in block for side in ("item_a", "item_b")})
    size = len(items) + 1
    t = np.eye(size)[-1]
    M = np.zeros((size, size))
    for trial in block:
        A, B = items.index(trial["item_a"]), items.index(trial["item_b"])
        f = np.eye(size)[A] + np.eye(size)[B]
        readout = f @ t
        familiarity = p["lambda"] * -math.expm1(-readout / p["tau"])
        match = M[A] @ M[B]
        mismatch = p["gamma"] * np.linalg.norm(M[A] - M[B])
        drift = familiarity + match - mismatch - p["nu"]
        yield {"familiarity": familiarity, "match": match, "mismatch": mismatch, "drift": drift}
        e = f - np.clip(M @ t, 0, 1)
        M = M + p["alpha"] * np.outer(np.maximum(e, 0) + p["kappa"] * np.minimum(e, 0), t)
        r = math.exp(-readout)
        t = unit((1 - r * p["rho"]) * t + r * p["rho"] * unit(f))


def guess_density(rt, window, tail):
    """Of a guess's time."""
    if tail:
        return mp.mpf(2) / (3 * window) * min(1, (window / mp.mpf(rt)) ** 3)
    return (rt <= window) / mp.mpf(window)


@cache
def guess_survival(time, window, tail):
    if time >= window and not tail:
        return 0
    return max(0, 1 - mp.quad(lambda t: guess_density(t, window, tail), [0, min(time, window), time]))


def rate_of(contaminant, p):
    """The share of guesses, and whether their times have a tail."""
    return (p["contaminant"], True) if contaminant == "estimate" else (contaminant, False)


def tcm(block, p, contaminant="estimate", deadline=None, rt_min=0.35, rt_max=math.inf):
    """Each trial's latent states and log likelihood, which is NaN where the trial is not scored."""
    window, limit, (rate, tail) = deadline or 5.0, min(deadline or math.inf, rt_max), rate_of(contaminant, p)
    for trial, state in zip(block, tcm_states(block, p), strict=True):
        decision, likelihood = (state["drift"], p["a"], p["w"]), None
        if trial["response"] is None or trial["rt"] > rt_max:
            if limit < math.inf:
                survival = wiener_survival(limit - p["t0"], *decision)
                likelihood = (1 - rate) * survival + rate * guess_survival(limit, window, tail)
        elif trial["rt"] > rt_min:
            density = wiener_density(trial["rt"] - p["t0"], trial["response"] == "old", *decision)
            likelihood = (1 - rate) * density + rate * guess_density(trial["rt"], window, tail) / 2
        yield {**state, "log_likelihood": math.nan if likelihood is None else float(mp.log(likelihood))}


def wald_density(t, mean, shape):
    return mp.sqrt(shape / (2 * mp.pi * t**3)) * mp.exp(-shape * (t - mean) ** 2 / (2 * mean**2 * t))


def wald_survival(t, mean, shape):
    root = mp.sqrt(shape / t)
    return mp.ncdf(-root * (t / mean - 1)) - mp.exp(2 * shape / mean) * mp.ncdf(-root * (t / mean + 1))


@mp.workdps(DIGITS)
def race_densities(t, drifts, alpha, sigma):
    """For each accumulator, the density of its finishing first, at t."""
    if t <= 0:
        return [mp.mpf(0)] * len(drifts)
    t, alpha = mp.mpf(t), mp.mpf(alpha)
    shape = (alpha / sigma) ** 2
    survival = {drift: wald_survival(t, alpha / drift, shape) for drift in set(drifts)}
    return [
        wald_density(t, alpha / drift, shape) * mp.fprod(survival[c] for j, c in enumerate(drifts) if j != k)
        for k, drift in enumerate(drifts)
    ]


@mp.workdps(DIGITS)
def race_survival(t, drifts, alpha, sigma):
    if t <= 0:
        return mp.mpf(1)
    return mp.fprod(wald_survival(mp.mpf(t), mp.mpf(alpha) / c, (mp.mpf(alpha) / sigma) ** 2) for c in drifts)


def practised(p, n, practice):
    """v, u, g and h in the nth game."""

    def curve(x):
        start = 1.0 if x == "v" else p[f"tau_{x}"]
        if not practice:
            return start
        return p[f"gamma_{x}"] + (start - p[f"gamma_{x}"]) * math.exp(-math.exp(p[f"delta_{x}"]) * (n - 1))

    return curve("v"), curve("u"), math.exp(curve("g")), math.exp(curve("h"))


def activations(cues, v, u, g, h, previous_run=False):
    """The cued and the uncued task's activation at each decision of one game."""
    cued, uncued, run = v, u, 0
    for index, cue in enumerate(cues):
        if index and cue != cues[index - 1]:
            cued, uncued = uncued, cued
            if previous_run:
                cued = v + (u - v) * (1 - math.exp(-h * run))
                uncued = u + (v - u) * (1 - math.exp(-g * run))
            run = 0
        run += 1
        cued += (v - cued) * (1 - math.exp(-g))
        uncued += (u - uncued) * (1 - math.exp(-h))
        yield cued, uncued


def task_switching(
    game,
    p,
    responses,
    n=1,
    practice=True,
    previous_run=False,
    contaminant="estimate",
    deadline=None,
    rt_max=math.inf,
):
    """As `tcm`, for the nth game.

    A trial has `task`, `rt`, the response that each task calls for (`cued`, `uncued`), and `chosen`: the
    responses that the person may have given, which are all the wrong ones where only `correct` is known.
    """
    cues = [trial["task"] for trial in game]
    states = activations(cues, *practised(p, n, practice), previous_run)
    window, limit, (rate, tail) = deadline or 5.0, min(deadline or math.inf, rt_max), rate_of(contaminant, p)
    tail = tail and limit < math.inf
    for trial, (cued, uncued) in zip(game, states, strict=True):
        drifts = [
            cued * p["theta_c" if trial["cued"] == response else "theta_o"]
            + uncued * p["theta_c" if trial["uncued"] == response else "theta_o"]
            for response in responses
        ]
        likelihood = None
        if trial["chosen"] is None or trial["rt"] > rt_max:
            if limit < math.inf:
                survival = race_survival(limit - p["t0"], drifts, p["alpha"], p["sigma"])
                likelihood = (1 - rate) * survival + rate * guess_survival(limit, window, tail)
        else:
            rt = trial["rt"] if deadline or tail else min(trial["rt"], 5)
            densities = race_densities(rt - p["t0"], drifts, p["alpha"], p["sigma"])
            guess = guess_density(rt, window, tail) / len(responses)
            likelihood = mp.fsum(
                (1 - rate) * densities[responses.index(each)] + rate * guess for each in trial["chosen"]
            )
        log_likelihood = math.nan if likelihood is None else float(mp.log(likelihood))
        yield {"w_cued": cued, "w_uncued": uncued, "log_likelihood": log_likelihood}
