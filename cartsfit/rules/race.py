"""A race of independent accumulators, one for each response, written once for every kind of accumulator.

Accumulators with the same inputs form a class and are computed once. A trial's record has `rt`, `guess`
and `status`, and for each class its `runners` and how many of them may have been `chosen`.

An input is one value for all classes, or a tuple or an array with a value for each.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from cartsfit.lanes import Lanes, by_precision, exp, inline, log, maximum, minimum, splat, where
from cartsfit.lanes.compiling import INLINE_OPTIONS, borrowing, subroutine
from cartsfit.lanes.maths import exp_in_range
from cartsfit.lanes.memory import align_stack
from cartsfit.lanes.vector import splat_each
from cartsfit.rules.accumulators import Clock, Passage, ballistic, clock_at, draw_arrival, started_wald, wald
from cartsfit.rules.draws import Rule
from cartsfit.rules.tally import (
    RESPONDED,
    UNSCORED,
    Out,
    count_trial,
    draw_outcome,
    keep_inputs,
    score_censored,
    score_log,
    score_mixed,
    tracing,
)

_INPUTS = 5  # of a class: v, B, A, sv and t0
_ONE_FOR_EACH = "a race takes one drift for each of the model's responses, and so does any other tuple"


@borrowing
def race(out: Out, trial: int, drifts: Any, threshold: Any, t0: Any) -> None:
    """Decide a trial by a race of diffusions with unit noise. A negative drift counts as 0."""
    _wald_race(out, trial, (drifts, threshold, 0.0, 0.0, t0))


@borrowing
def racing_diffusion(out: Out, trial: int, v: Any, B: Any, A: Any, t0: Any) -> None:
    """`race` from starts that are uniform on (0, A), to the threshold B + A."""
    _started_wald_race(out, trial, (v, B, A, 0.0, t0))


@borrowing
def lba(out: Out, trial: int, v: Any, sv: Any, B: Any, A: Any, t0: Any) -> None:
    """Decide a trial by linear ballistic accumulators, whose drifts are normal(v, sv) cut at 0."""
    _ballistic_race(out, trial, (v, B, A, sv, t0))


def _is_shared(values: Any) -> bool:
    raise NotImplementedError


@overload(_is_shared, jit_options={**INLINE_OPTIONS, "_nrt": False}, strict=False)
def _is_shared_by_type(values: Any) -> Any:
    is_shared = not isinstance(values, types.Array | types.BaseTuple)
    return lambda values: is_shared


def _pick(values: Any, index: int, count: int) -> Lanes:
    raise NotImplementedError


@overload(_pick, jit_options={**INLINE_OPTIONS, "_nrt": False}, strict=False)
def _pick_by_type(values: Any, index: Any, count: Any) -> Any:
    if not isinstance(values, types.Array | types.BaseTuple):
        return lambda values, index, count: splat(values)
    element = _of_array if isinstance(values, types.Array) else _of_tuple

    def pick(values: Any, index: int, count: int) -> Lanes:
        if len(values) != count:
            raise ValueError(_ONE_FOR_EACH)
        return element(values, index)

    return pick


@borrowing
def _of_array(values: Any, index: int) -> Lanes:
    return splat(values[index])


@borrowing
def _of_tuple(values: Any, index: int) -> Lanes:
    return splat_each(values)[index]


@borrowing
def _of_class(inputs: Any, index: int, count: int) -> tuple[Lanes, ...]:
    v, B, A, sv, t0 = inputs
    picked = _pick(v, index, count), _pick(B, index, count), _pick(A, index, count)
    return picked + (_pick(sv, index, count), _pick(t0, index, count))  # noqa: RUF005 (numba has no star here)


def _race_of(passage: Callable[..., Passage]) -> Callable[[Out, int, Any], None]:
    def with_class(
        so_far: tuple[Lanes, Lanes], index: int, observed: Any, inputs: Any, clock: Clock, candidates: int
    ) -> tuple[Lanes, Lanes]:
        """Add a class to the density that a chosen accumulator wins, and to the chance that none has."""
        count, (arrives, running) = len(observed.runners), so_far
        if index >= count or observed.runners[index] == 0:
            return arrives, running
        runners, chosen = observed.runners[index], observed.chosen[index]
        v, B, A, sv, t0 = _of_class(inputs, index, count)
        own = passage(clock if _is_shared(inputs[4]) else clock_at(observed.rt - t0), v, B, A, sv)
        height = _height(own)
        if runners == 1 and chosen == candidates:  # the only possible winner's survival is never needed
            return running * own.factor * height, running
        survival = own.base - height * own.tail
        arrives *= survival
        if chosen:
            arrives += running * height * own.factor * chosen
        running *= survival
        for _ in range(runners - 1):
            arrives, running = arrives * survival, running * survival
        return arrives, running

    def density(observed: Any, inputs: Any) -> Lanes:
        count, candidates = len(observed.runners), 0
        for index in range(count):
            candidates += observed.chosen[index]
        trial = observed, inputs, clock_at(observed.rt - _pick(inputs[4], 0, count)), candidates
        # LLVM would not unroll the loop, and the first classes are all that most races have.
        so_far = with_class((splat(0.0), splat(1.0)), 0, *trial)
        so_far = with_class(with_class(so_far, 1, *trial), 2, *trial)
        for index in range(3, count):
            so_far = with_class(so_far, index, *trial)
        return so_far[0]

    def log_survival_and_hazard(observed: Any, inputs: Any) -> tuple[Lanes, Lanes]:
        """Of all the accumulators, and of the chosen ones. Slower than `density`, but it cannot underflow."""
        align_stack()
        running, hazard, count = splat(0.0), splat(-math.inf), len(observed.runners)
        for index in range(count):
            if observed.runners[index] == 0:
                continue
            v, B, A, sv, t0 = _of_class(inputs, index, count)
            time = observed.rt - t0
            exponent, factor, base, tail = passage(clock_at(time), v, B, A, sv)
            log_survival = log(where(base > 0, base - exp(exponent) * tail, -tail))
            log_survival = where(time <= 0, 0.0, log_survival + where(base > 0, 0.0, exponent))
            running += observed.runners[index] * log_survival
            if observed.chosen[index]:
                own = log(observed.chosen[index] * factor) + exponent - log_survival
                most, least = maximum(own, hazard), minimum(own, hazard)
                hazard = where(time <= 0, hazard, most + log(1.0 + exp(least - most)))
        return running, hazard

    def decide(out: Out, trial: int, inputs: Any) -> None:
        count_trial(out, trial)
        observed = out.observed[trial]
        if tracing(out):
            count = len(observed.runners)
            for index in range(count):
                keep_inputs(out, trial, _of_class(inputs, index, count), index, count)
            draw_outcome(out.drawing, trial)
        if observed.status == RESPONDED and observed.guess > 0:
            score_mixed(out, trial, density(observed, inputs))
        elif observed.status != UNSCORED:
            log_survival, log_hazard = log_survival_and_hazard(observed, inputs)
            if observed.status == RESPONDED:
                score_log(out, trial, log_survival + log_hazard)
            else:
                score_censored(out, trial, log_survival)

    for function in (with_class, density, log_survival_and_hazard, decide):
        function.__qualname__ += passage.__name__  # cached code with equal symbol names would be confused
        (subroutine if function is log_survival_and_hazard else borrowing)(function)
    return decide


@inline
def _height(passage: Passage) -> Lanes:
    # Not a floor, which just after t0 the density's factor would raise to a spike.
    return where(passage.exponent < by_precision(-200.0, -40.0), 0.0, exp_in_range(passage.exponent))


_wald_race, _started_wald_race, _ballistic_race = map(_race_of, (wald, started_wald, ballistic))


@inline
def draw_race(inputs: Any, classes: Any, rng: np.random.Generator) -> tuple[int, float]:
    first, winner = math.inf, -1
    for runner in range(len(classes)):
        at = _INPUTS * classes[runner]
        time = inputs[at + 4] + draw_arrival(rng, inputs[at], inputs[at + 1], inputs[at + 2], inputs[at + 3])
        first, winner = (time, runner) if time < first else (first, winner)
    return winner, first if winner >= 0 else math.nan


def race_of(classes: int) -> Rule:
    return Rule(_INPUTS * classes, draw_race)
