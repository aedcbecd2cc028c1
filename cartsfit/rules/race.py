"""A race of Wald accumulators, one for each response, to a common threshold.

Accumulators with the same drift form a class and are computed once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes import (
    LOG_SQRT_2PI,
    Lanes,
    by_precision,
    exp,
    inline,
    log,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from cartsfit.lanes.compiling import borrowing, subroutine
from cartsfit.lanes.maths import exp_in_range, mills
from cartsfit.lanes.memory import align_stack
from cartsfit.lanes.vector import splat_each
from cartsfit.rules.tally import (
    EARLIEST,
    GUESS_WINDOW,
    RESPONDED,
    UNSCORED,
    Out,
    begin_trial,
    score_log,
    score_mixed,
    tracing,
)


def observe(
    classes: NDArray[np.integer],
    chosen: NDArray[np.bool_],
    rt: NDArray[np.float64],
    scored: NDArray[np.bool_],
    drifts: int,
) -> NDArray[np.void]:
    """The rule's records.

    `classes[trial, response]` says which of the `drifts` a response has, and `chosen[trial, response]`
    marks the responses that may have been given: several, where only "wrong" was logged.
    """
    fields = [("rt", "f8"), ("guess", "f8"), ("status", "u1")]
    observed = np.zeros(
        len(rt), np.dtype([*fields, ("runners", "u1", drifts), ("chosen", "u1", drifts)], True)
    )
    for index in range(drifts):
        members = classes == index
        observed["runners"][:, index] = sum(members.T)  # NumPy is slow along so short an axis
        observed["chosen"][:, index] = sum((members & chosen).T)
    observed["status"] = np.where(scored, RESPONDED, UNSCORED)
    observed["rt"] = np.where(scored, np.minimum(rt, GUESS_WINDOW), 0)
    observed["guess"] = sum(chosen.T) / chosen.shape[1] / GUESS_WINDOW
    return observed


@borrowing
def race(out: Out, trial: int, drifts: tuple[Lanes, ...], threshold: Lanes, t0: Lanes) -> None:
    """Decide a trial by a race with unit noise. A negative drift counts as 0."""
    begin_trial(out, trial)
    drifts = splat_each(drifts)
    observed = out.observed[trial]
    if len(drifts) != len(observed.runners):
        raise ValueError("race takes one drift for each of the model's responses")
    if tracing(out):
        out.trace[trial, 1], out.trace[trial, 2] = threshold, t0
        for index in range(len(drifts)):
            out.trace[trial, 3 + index] = maximum(drifts[index], 0.0)
    if observed.status == RESPONDED:
        time = splat(observed.rt) - t0
        root = sqrt(maximum(time, EARLIEST))
        per_root = 1.0 / root
        bound = threshold * per_root
        front = bound * per_root * per_root
        if out.contaminant > 0:
            density = front * _density(observed, drifts, bound, root) * math.exp(-LOG_SQRT_2PI)
            score_mixed(out, trial, where(time <= 0, 0.0, density))
        else:
            log_density = log(front) + _log_density(observed, drifts, bound, root) - LOG_SQRT_2PI
            score_log(out, trial, where(time <= 0, -math.inf, log_density))


@inline
def _tails(bound: Lanes, travel: Lanes) -> Lanes:
    """With z = bound - travel and e = exp(-z^2 / 2), survival is 1 - e * this if z > 0, else -e * this."""
    z = bound - travel
    near = mills(abs(z))
    return mills(bound + travel) + where(z > 0, near, -near)


@borrowing
def _density(observed: Any, drifts: tuple[Lanes, ...], bound: Lanes, root: Lanes) -> Lanes:
    """The chance that a chosen accumulator arrives while all the others are still running."""
    arrives, running = splat(0.0), splat(1.0)
    candidates = 0
    for index in range(len(drifts)):
        candidates += observed.chosen[index]
    for index in range(len(drifts)):
        runners, chosen = observed.runners[index], observed.chosen[index]
        if runners == 0:
            continue
        travel = maximum(drifts[index], 0.0) * root
        z = bound - travel
        height = exp_in_range(maximum(-0.5 * z * z, by_precision(-200.0, -25.0)))
        if runners == 1 and chosen == candidates:  # the only possible winner's survival is never needed
            arrives = running * height
            continue
        survival = where(z > 0, 1.0, 0.0) - height * _tails(bound, travel)
        arrives, running = arrives * survival + running * height * chosen, running * survival
        for _ in range(runners - 1):
            arrives, running = arrives * survival, running * survival
    return arrives


@subroutine
def _log_density(observed: Any, drifts: tuple[Lanes, ...], bound: Lanes, root: Lanes) -> Lanes:
    """The same in logs: all survive, times the chosen ones' hazard. Slower, but it cannot underflow."""
    align_stack()
    running, hazard = splat(0.0), splat(-math.inf)
    for index in range(len(drifts)):
        travel = maximum(drifts[index], 0.0) * root
        z, tails = bound - travel, _tails(bound, travel)
        log_height = -0.5 * z * z
        log_survival = log(where(z > 0, 1.0 - exp(log_height) * tails, -tails)) + where(
            z > 0, 0.0, log_height
        )
        running += observed.runners[index] * log_survival
        if observed.chosen[index]:
            own = math.log(observed.chosen[index]) + log_height - log_survival
            hazard = maximum(own, hazard) + log(1.0 + exp(minimum(own, hazard) - maximum(own, hazard)))
    return running + hazard
