"""Where a model's recursion leaves its results: a running log likelihood and, on request, a trace."""

from typing import Any, NamedTuple

from cartsfit.lanes import Lanes, by_precision, log
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.memory import add_to_doubles
from cartsfit.lanes.vector import splat_each

GUESS_WINDOW = 5.0  # seconds over which a contaminant RT is uniform, where no deadline sets it
UNSCORED, RESPONDED, TIMED_OUT = 0, 1, 2
EARLIEST = 1e-12  # seconds; a shorter decision time counts as this, and its density is 0 anyway

# Densities are multiplied, and one log serves this many. Doubles cannot underflow above this contaminant.
_PER_LOG, _PER_ROUGH_LOG = 16, 8
LEAST_CONTAMINANT = 1e-12
ONCE_A_TRIAL = "the recursion must call wiener or race once for each trial, in order from 0"


class Out(NamedTuple):
    observed: Any  # the rule's record of each trial's outcome
    contaminant: float
    product: Any  # one pack of lanes: the densities that are not yet in `log_sum`
    log_sum: Any  # a double for each lane
    decided: Any  # one integer: how many of the segment's trials have been decided
    trace: Any  # [trial, slot]: log likelihood, the rule's inputs, the latent states. No rows during a fit
    latent: int  # the number of latent states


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
def begin_trial(out: Out, trial: int) -> None:
    if trial != out.decided[0] or trial >= len(out.observed):
        raise ValueError(ONCE_A_TRIAL)
    out.decided[0] += 1
    if trial % by_precision(_PER_LOG, _PER_ROUGH_LOG) == 0:
        take_log(out.product, out.log_sum)


@borrowing
def take_log(product: Any, log_sum: Any) -> None:
    add_to_doubles(log_sum, log(product[0]))
    product[0] = 1.0


@borrowing
def score_mixed(out: Out, trial: int, density: Lanes) -> None:
    """Score a trial that a guess could also explain."""
    mixed = (1.0 - out.contaminant) * density + out.contaminant * out.observed[trial].guess
    out.product[0] *= mixed
    if tracing(out):
        out.trace[trial, 0] = log(mixed)


@borrowing
def score_log(out: Out, trial: int, log_density: Lanes) -> None:
    """Score a trial that no guess explains, whose density may be too small for a float."""
    log_likelihood = log_density + log(1.0 - out.contaminant)
    add_to_doubles(out.log_sum, log_likelihood)
    if tracing(out):
        out.trace[trial, 0] = log_likelihood
