"""The standard models' loops. Records come in runs with the same parameters, which are looked up once."""

from collections.abc import Callable
from functools import cache
from typing import Any

from cartsfit.lanes import Lanes, any_lane, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.rules.diffusion import diffusion
from cartsfit.rules.kernel import Recursion
from cartsfit.rules.race import lba, racing_diffusion
from cartsfit.rules.tally import Out, on_trial
from cartsfit.rules.wiener import wiener


def diffusion_recursion(p: Any, trials: Any, out: Out) -> None:
    first = 0
    while first < len(trials):
        now, run = on_trial(p, out, first), range(first, first + trials[first].run)
        if any_lane(now.sv + now.sw + now.st0 > 0):
            for i in run:
                diffusion(out, i, now.v, now.a, now.w, now.t0, now.sv, now.sw, now.st0)
        else:  # a loop of its own, which keeps what does not depend on the RT in registers
            for i in run:
                wiener(out, i, now.v, now.a, now.w, now.t0)
        first += trials[first].run


# Each takes inputs[parameter, class], in the order of its model's parameters.
@borrowing
def decide_by_racing_diffusion(out: Out, trial: int, inputs: Any, t0: Any) -> None:
    racing_diffusion(out, trial, inputs[0], inputs[1], inputs[2], t0)


@borrowing
def decide_by_lba(out: Out, trial: int, inputs: Any, t0: Any) -> None:
    lba(out, trial, inputs[0], inputs[1], inputs[2], inputs[3], t0)


@borrowing
def _of_each(t0: Any) -> Any:
    return t0


@borrowing
def _of_all(t0: Any) -> Lanes:
    return t0[0]


@cache
def race_recursion(decide: Callable[..., None], shares_t0: bool) -> Recursion:
    """Accumulators that share t0 share a square root and a division."""
    t0_of = _of_all if shares_t0 else _of_each

    def recursion(p: Any, trials: Any, out: Out) -> None:
        _run(trials, out, zeros(len(p) - 1, len(trials[0].patterns)))

    def _run(trials: Any, out: Out, inputs: Any) -> None:
        first = 0
        while first < len(trials):
            for index in range(len(trials[first].patterns)):
                for place in range(len(inputs)):
                    inputs[place, index] = out.values[trials[first].patterns[index], place]
            t0 = t0_of(inputs[-1])
            for i in range(first, first + trials[first].run):
                decide(out, i, inputs, t0)
            first += trials[first].run

    for function in (recursion, _run):  # compiled code is cached by name
        function.__qualname__ += decide.__name__ + t0_of.__name__
    borrowing(_run)
    return recursion
