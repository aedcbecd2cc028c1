"""The task-switching model's recursion, over one game."""

from typing import Any

from cartsfit.lanes import Lanes, exp, inline, splat
from cartsfit.rules.race import race
from cartsfit.rules.tally import Out, on_trial, record

# The race's drifts: of the cued task's response, of the other task's where it differs, and of the rest.
TARGET, DISTRACTOR, NEITHER = range(3)


@inline
def practised(start: Lanes, end: Lanes, delta: Lanes, games: Lanes) -> Lanes:
    """A quantity after so many games since the first."""
    return end + (start - end) * exp(-exp(delta) * games)


def recursion(p: Any, trials: Any, out: Out) -> None:
    games = trials[0].practice
    v = practised(1.0, p.gamma_v, p.delta_v, games)
    u = practised(p.tau_u, p.gamma_u, p.delta_u, games)
    left_cued = exp(-exp(practised(p.tau_g, p.gamma_g, p.delta_g, games)))
    left_uncued = exp(-exp(practised(p.tau_h, p.gamma_h, p.delta_h, games)))
    per_sigma = 1.0 / p.sigma

    cued, uncued = v, u
    run_cued, run_uncued = splat(1.0), splat(1.0)  # exp(-g f) and exp(-h f) after f trials of this run
    for i in range(len(trials)):
        trial, now = trials[i], on_trial(p, out, i)
        theta_c, theta_o, alpha = now.theta_c * per_sigma, now.theta_o * per_sigma, now.alpha * per_sigma
        if trial.switch:
            cued, uncued = uncued, cued
        if trial.previous_run:
            if trial.switch:
                cued, uncued = u + (v - u) * run_uncued, v + (u - v) * run_cued
                run_cued, run_uncued = splat(1.0), splat(1.0)
            run_cued, run_uncued = run_cued * left_cued, run_uncued * left_uncued
        cued, uncued = v + (cued - v) * left_cued, u + (uncued - u) * left_uncued

        target = cued * theta_c + uncued * (theta_c if trial.congruent else theta_o)
        race(out, i, (target, cued * theta_o + uncued * theta_c, (cued + uncued) * theta_o), alpha, now.t0)
        record(out, i, (cued, uncued))
