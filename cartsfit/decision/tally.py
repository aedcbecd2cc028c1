"""Where a model's recursion leaves its results: a running log likelihood and, on request, a trace."""

from typing import Any, NamedTuple

from cartsfit.lanes import Lanes, log
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.vector import splat_each

GUESS_WINDOW = 5.0  # seconds over which a contaminant RT is uniform, where no deadline sets it
UNSCORED, RESPONDED, TIMED_OUT = 0, 1, 2

# Densities are multiplied, and one log serves this many. Sixteen cannot underflow above this contaminant.
_PER_LOG = 16
LEAST_CONTAMINANT = 1e-12
PRODUCT, LOG_SUM = 0, 1
ONCE_A_TRIAL = "the recursion must call wiener or race once for each trial, in order from 0"


class Out(NamedTuple):
    observed: Any  # the rule's record of each trial's outcome
    contaminant: float
    tally: Any
    decided: Any  # one integer: how many of the segment's trials have been decided
    trace: Any  # [trial, slot]: log likelihood, the rule's inputs, the latent states. No rows during a fit
    latent: int  # the number of latent states


@borrowing
def tracing(out: Out) -> bool:
    return len(out.trace) > 0


@borrowing
def record(out: Out, trial: int, states: tuple[Lanes, ...]) -> None:
    """Keep a trial's latent states for `evaluate`, in the order of the model's `latent`."""
    if len(states) != out.latent or trial != out.decided[0] - 1:
        raise ValueError("call record after the trial's decision, with one value for each name in `latent`")
    if tracing(out):
        for index, state in enumerate(splat_each(states)):
            out.trace[trial, out.trace.shape[1] - len(states) + index] = state


@borrowing
def begin_trial(out: Out, trial: int) -> None:
    if trial != out.decided[0] or trial >= len(out.observed):
        raise ValueError(ONCE_A_TRIAL)
    out.decided[0] += 1
    if trial % _PER_LOG == 0:
        out.tally[LOG_SUM] += log(out.tally[PRODUCT])
        out.tally[PRODUCT] = 1.0


@borrowing
def score_mixed(out: Out, trial: int, density: Lanes) -> None:
    """Score a trial that a guess could also explain."""
    mixed = (1.0 - out.contaminant) * density + out.contaminant * out.observed[trial].guess
    out.tally[PRODUCT] *= mixed
    if tracing(out):
        out.trace[trial, 0] = log(mixed)


@borrowing
def score_log(out: Out, trial: int, log_density: Lanes) -> None:
    """Score a trial that no guess explains, whose density may be too small for a float."""
    log_likelihood = log_density + log(1.0 - out.contaminant)
    out.tally[LOG_SUM] += log_likelihood
    if tracing(out):
        out.trace[trial, 0] = log_likelihood
