"""A race of Wald accumulators, one for each response, to a common threshold.

Accumulators with the same drift form a class and are computed once. A trial's record has `rt`, `guess`
and `status`, and for each class its `runners` and how many of them may have been `chosen`.
"""

import math
from typing import Any

import numpy as np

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
from cartsfit.rules.draws import Rule, passage_time
from cartsfit.rules.tally import (
    EARLIEST,
    RESPONDED,
    UNSCORED,
    Out,
    begin_trial,
    score_censored,
    score_log,
    score_mixed,
)


@borrowing
def race(out: Out, trial: int, drifts: tuple[Lanes, ...], threshold: Lanes, t0: Lanes) -> None:
    """Decide a trial by a race with unit noise. A negative drift counts as 0."""
    drifts = splat_each(drifts)
    begin_trial(out, trial, (splat(threshold), splat(t0)) + drifts)  # noqa: RUF005 (numba has no star here)
    observed = out.observed[trial]
    if len(drifts) != len(observed.runners):
        raise ValueError("race takes one drift for each of the model's responses")
    if observed.status == UNSCORED:
        return
    time = splat(observed.rt) - t0
    root = sqrt(maximum(time, EARLIEST))
    per_root = 1.0 / root
    bound = threshold * per_root
    front = bound * per_root * per_root * math.exp(-LOG_SQRT_2PI)
    if observed.status == RESPONDED and observed.guess > 0:
        score_mixed(out, trial, where(time <= 0, 0.0, front * _density(observed, drifts, bound, root)))
        return
    log_survival, log_hazard = _log_survival_and_hazard(observed, drifts, bound, root)
    if observed.status == RESPONDED:
        score_log(out, trial, where(time <= 0, -math.inf, log(front) + log_survival + log_hazard))
    else:
        score_censored(out, trial, where(time <= 0, 0.0, log_survival))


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
def _log_survival_and_hazard(observed: Any, drifts: tuple[Lanes, ...], bound: Lanes, root: Lanes) -> Any:
    """Of all the accumulators, and of the chosen ones. Slower than `_density`, but it cannot underflow."""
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
    return running, hazard


@inline
def draw_race(inputs: Any, classes: Any, rng: np.random.Generator) -> tuple[int, float]:
    threshold, t0, first, winner = inputs[0], inputs[1], math.inf, -1
    for runner in range(len(classes)):
        time = passage_time(rng, threshold * np.maximum(inputs[2 + classes[runner]], 0.0))
        first, winner = (time, runner) if time < first else (first, winner)
    return winner, t0 + threshold**2 * first if winner >= 0 else math.nan


def race_of(classes: int) -> Rule:
    return Rule(2 + classes, draw_race)
