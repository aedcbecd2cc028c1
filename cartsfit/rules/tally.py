"""Where a model's recursion leaves its results: a running log likelihood and, on request, a trace."""

import math
from typing import Any, NamedTuple

from numba import types
from numba.extending import overload
from numba.np.unsafe.ndarray import to_fixed_tuple

from cartsfit.lanes import Lanes, by_precision, exp, log, maximum, where
from cartsfit.lanes.compiling import INLINE_OPTIONS, borrowing
from cartsfit.lanes.maths import exp_in_range
from cartsfit.lanes.memory import add_to_doubles
from cartsfit.lanes.vector import splat_each

UNSCORED, RESPONDED, CENSORED = 0, 1, 2  # a record's `status`
EARLIEST = 1e-12  # seconds; a shorter decision time counts as this, and its density is 0 anyway
LOG_LIKELIHOOD, CONTAMINANT, FIRST_INPUT = 0, 1, 2  # the slots of a trace. The latent states come last

# Densities are multiplied, and one log serves this many. Doubles cannot underflow above this contaminant.
_PER_LOG, _PER_ROUGH_LOG = 16, 8
LEAST_CONTAMINANT = 1e-12
ONCE_A_TRIAL = "the recursion must call its rule once for each trial, in order from 0"


class Out(NamedTuple):
    observed: Any  # the rule's record of each trial's outcome
    contaminant: Lanes
    product: Any  # one pack of lanes: the densities that are not yet in `log_sum`
    log_sum: Any  # a double for each lane
    decided: Any  # one integer: how many of the segment's trials have been decided
    trace: Any  # [trial, slot]. No rows during a fit
    latent: int  # the number of latent states
    values: Any  # [pattern, parameter]
    patterns: Any  # each trial's
    drawing: Any  # None, unless outcomes are drawn as the recursion goes


def on_trial(p: Any, out: Out, trial: int) -> Any:
    """`p` as the spec's formulas make it on this trial."""
    raise NotImplementedError


@overload(on_trial, jit_options={**INLINE_OPTIONS, "_nrt": False}, strict=False)
def _on_trial(p: Any, out: Any, trial: Any) -> Any:
    Values, count = p.instance_class, len(p)
    return lambda p, out, trial: Values(*to_fixed_tuple(out.values[out.patterns[trial]], count))


def draw_outcome(drawing: Any, trial: int) -> None:
    """Once the trial's inputs are traced, if the recursion is to see a simulated outcome."""
    raise NotImplementedError


@overload(draw_outcome, jit_options=INLINE_OPTIONS, strict=False)
def _draw_outcome_if_asked(drawing: Any, trial: Any) -> Any:
    return (lambda drawing, trial: None) if drawing == types.none else drawing.instance_class.draw_outcome


@borrowing
def tracing(out: Out) -> bool:
    return by_precision(len(out.trace) > 0, False)


@borrowing
def record(out: Out, trial: int, states: tuple[Lanes, ...]) -> None:
    """Keep a trial's latent states for `evaluate`, in the order of the model's `latent`."""
    if len(states) != out.latent or trial != out.decided[0] - 1:
        raise ValueError("call record after the trial's decision, with one value for each name in `latent`")
    if tracing(out):
        for index, state in enumerate(splat_each(states)):
            out.trace[trial, out.trace.shape[1] - len(states) + index] = state


@borrowing
def begin_trial(out: Out, trial: int, inputs: tuple[Lanes, ...]) -> None:
    """A rule starts with this, or with its three steps. `inputs` are what its draw takes."""
    count_trial(out, trial)
    if tracing(out):
        keep_inputs(out, trial, inputs, 0, 1)
        draw_outcome(out.drawing, trial)


@borrowing
def count_trial(out: Out, trial: int) -> None:
    if trial != out.decided[0] or trial >= len(out.observed):
        raise ValueError(ONCE_A_TRIAL)
    out.decided[0] += 1
    if trial % by_precision(_PER_LOG, _PER_ROUGH_LOG) == 0:
        take_log(out.product, out.log_sum)


@borrowing
def keep_inputs(out: Out, trial: int, inputs: tuple[Lanes, ...], part: int, parts: int) -> None:
    """Trace one of the equal parts of a decision's inputs."""
    if FIRST_INPUT + parts * len(inputs) + out.latent != out.trace.shape[1]:
        raise ValueError("call a rule of the model's own kind")
    out.trace[trial, CONTAMINANT] = out.contaminant
    for index, value in enumerate(splat_each(inputs)):
        out.trace[trial, FIRST_INPUT + part * len(inputs) + index] = value


@borrowing
def take_log(product: Any, log_sum: Any) -> None:
    add_to_doubles(log_sum, log(product[0]))
    product[0] = 1.0


def _repeats(observed: Any) -> int:
    """How many identical trials the record stands for. A trace shows one of them."""
    raise NotImplementedError


@overload(_repeats, jit_options=INLINE_OPTIONS, strict=False)
def _repeats_if_counted(observed: Any) -> Any:
    return (lambda observed: observed.repeats) if "repeats" in observed.fields else lambda observed: 1


@borrowing
def _multiply(out: Out, trial: int, factor: Lanes) -> None:
    repeats = _repeats(out.observed[trial])
    if repeats == 1:
        out.product[0] *= factor
    else:
        add_to_doubles(out.log_sum, repeats * log(factor))


@borrowing
def score_mixed(out: Out, trial: int, density: Lanes) -> None:
    """Score a trial that a guess could also explain."""
    mixed = (1.0 - out.contaminant) * density + out.contaminant * out.observed[trial].guess
    _multiply(out, trial, mixed)
    if tracing(out):
        out.trace[trial, LOG_LIKELIHOOD] = log(mixed)


@borrowing
def score_log(out: Out, trial: int, log_density: Lanes) -> None:
    """Score a trial that no guess explains, whose density may be too small for a float."""
    add_to_doubles(out.log_sum, _repeats(out.observed[trial]) * log_density)
    _multiply(out, trial, 1.0 - out.contaminant)
    if tracing(out):
        out.trace[trial, LOG_LIKELIHOOD] = log_density + log(1.0 - out.contaminant)


@borrowing
def score_censored(out: Out, trial: int, log_survival: Lanes) -> None:
    if out.observed[trial].guess > 0:
        score_mixed(out, trial, exp(log_survival))
    else:
        score_log(out, trial, log_survival)


@borrowing
def score_response(out: Out, trial: int, time: Lanes, factor: Lanes, exponent: Lanes) -> None:
    """Score a decision time whose density is factor * exp(exponent)."""
    if out.observed[trial].guess > 0:
        density = factor * exp_in_range(maximum(exponent, by_precision(-600.0, -60.0)))
        score_mixed(out, trial, where(time <= 0, 0.0, density))
    else:
        score_log(out, trial, where(time <= 0, -math.inf, log(factor) + exponent))
