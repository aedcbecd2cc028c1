"""Compiles a model's recursion into the one function that fitting, evaluating and simulating all call."""

import keyword
import math
from collections import namedtuple
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from cartsfit.lanes import Lanes, as_lanes, compiled, exp, inline, maximum, splat, where, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.memory import align_stack
from cartsfit.lanes.precision import ROUGH, LanesType
from cartsfit.rules.draws import Drawing
from cartsfit.rules.tally import LEAST_CONTAMINANT, ONCE_A_TRIAL, Out, take_log

Recursion = Callable[[Any, Any, Out], None]
Kernel = Callable[..., None]


class Data(NamedTuple):
    """Some people's trials. Those with the same weights on every slope have the same pattern."""

    trials: Any
    observed: Any
    patterns: Any  # each trial's, among its person's
    starts: Any  # of the segments among the trials, with their number last
    first_segments: Any  # of each person, likewise
    weights: Any  # [pattern, slope]
    first_patterns: Any  # of each person, likewise
    sloped: Any  # the parameters that have slopes
    bounds: Any  # [person, sloped parameter, (low, high)]
    slope_of: Any  # each slope's parameter
    places: Any  # of the given values among the parameters, which the slopes follow
    constants: Any  # for the places that no value is given for
    latent: int


def build_kernel(
    recursion: Recursion, names: tuple[str, ...], lanes: LanesType, key: str, drawing: type[Drawing] | None
) -> Kernel:
    """The last of `names` is the rate of guesses. The kernel compiles when it is first called."""
    fields = [f"{name}_" if keyword.iskeyword(name) else name for name in names]
    Values = namedtuple("Values", fields)  # type: ignore[misc]
    count, width, real, within = len(names), lanes.width, lanes.real, _within(drawing)

    def kernel(
        data: Data, people: Any, values: Any, wanted: Any, totals: Any, trace: Any, draws: Any
    ) -> None:
        align_stack()
        gathered, decided = np.empty(len(data.constants) * width, real), np.zeros(1, np.int64)
        for index in range(len(gathered)):
            gathered[index] = data.constants[index // width]
        most = 1
        for person in people:
            most = max(most, data.first_patterns[person + 1] - data.first_patterns[person])
        given, traced, table = as_lanes(gathered), as_lanes(trace), zeros(most, count)
        product, log_sum, chains = zeros(1), np.empty(width), np.empty(wanted.shape[1], np.int64)
        for row, person in enumerate(people):
            found = 0
            for chain in range(len(chains)):
                chains[found] = chain
                found += wanted[row, chain]
            for first in range(0, found, width):
                for index, place in enumerate(data.places):
                    for lane in range(width):
                        gathered[place * width + lane] = values[
                            row, index, chains[min(first + lane, found - 1)]
                        ]
                _tabulate(data, person, given, table)
                product[0], log_sum[:] = 1.0, 0.0
                for segment in range(data.first_segments[person], data.first_segments[person + 1]):
                    span = slice(data.starts[segment], data.starts[segment + 1])
                    p = Values(*to_fixed_tuple(table[data.patterns[span.start]], count))
                    rate = where(p[count - 1] > 0, maximum(p[count - 1], LEAST_CONTAMINANT), 0.0)
                    decided[0] = 0
                    out = Out(
                        data.observed[span],
                        rate,
                        product,
                        log_sum,
                        decided,
                        traced[span],
                        data.latent,
                        table,
                        data.patterns[span],
                        within(draws, span),
                    )
                    recursion(p, data.trials[span], out)
                    if decided[0] != span.stop - span.start:
                        raise ValueError(ONCE_A_TRIAL)
                take_log(product, log_sum)
                for lane in range(min(width, found - first)):
                    totals[row, chains[first + lane]] = log_sum[lane]

    return compiled(kernel, key=f"{key}{names}{drawing}", rough=lanes == ROUGH)


def _within(drawing: Any) -> Any:
    """The function that gives a segment's part of a Drawing."""

    def part(whole: Drawing, span: slice) -> Drawing:
        rows = whole.trials[span], whole.slots[span], whole.classes[span]
        drawn = whole.choices[span], whole.values[span]
        return drawing(*(rows + drawn + (whole.guesses, whole.least_seen, whole.rng)))

    return inline(part) if drawing else _nothing


@inline
def _nothing(whole: None, span: slice) -> None:
    return None


@borrowing
def _tabulate(data: Data, person: int, given: Any, table: Any) -> None:
    """Fill table[pattern, parameter] from the person's values and slopes."""
    first, count = data.first_patterns[person], table.shape[1]
    for pattern in range(data.first_patterns[person + 1] - first):
        for place in range(count):
            table[pattern, place] = given[place]
        for index in range(len(data.sloped)):
            place, shift = data.sloped[index], splat(0.0)
            for slope in range(len(data.slope_of)):
                if data.slope_of[slope] == place:
                    shift += data.weights[first + pattern, slope] * given[count + slope]
            low, high = data.bounds[person, index, 0], data.bounds[person, index, 1]
            table[pattern, place] = _shifted(given[place], shift, low, high)


@inline
def _shifted(value: Lanes, shift: Lanes, low: float, high: float) -> Lanes:
    """The value after a shift on the scale of the link that has these bounds."""
    if low == -math.inf:
        return value + shift
    above = (value - low) * exp(shift)
    return low + (above if high == math.inf else (high - low) * above / (above + (high - value)))
