"""Compiles a model's recursion into the one function that fitting, evaluating and simulating all call."""

import keyword
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple

from cartsfit.decision.tally import LOG_SUM, ONCE_A_TRIAL, PRODUCT, Out
from cartsfit.lanes import WIDTH, as_lanes, compiled, log
from cartsfit.lanes.compiling import INLINE_OPTIONS, folder_digest
from cartsfit.lanes.memory import align_stack

Recursion = Callable[[Any, Any, Out], None]
PACKAGE = Path(__file__).parents[1]


@cache
def build_kernel(recursion: Recursion, names: tuple[str, ...], source_key: str) -> Callable[..., None]:
    fields = [f"{name}_" if keyword.iskeyword(name) else name for name in names]
    Values = namedtuple("Values", fields)  # type: ignore[misc]
    count = len(names)
    # A slip in a user's indexing should be an error, not a wrong number.
    own = PACKAGE not in Path(recursion.__code__.co_filename).parents
    register_jitable(**INLINE_OPTIONS, boundscheck=own)(recursion)

    def kernel(
        data: Any, contaminant: float, people: Any, values: Any, wanted: Any, totals: Any, trace: Any
    ) -> None:
        align_stack()
        trials, observed, starts, first_segments, places, latent = data
        decided = np.zeros(1, np.int64)
        gathered, tally = np.zeros(count * WIDTH), np.empty(2 * WIDTH)
        parameters, sums, traced = as_lanes(gathered), as_lanes(tally), as_lanes(trace)
        for row, person in enumerate(people):
            chains = np.flatnonzero(wanted[row])
            for first in range(0, len(chains), WIDTH):
                pack = chains[first : first + WIDTH]
                for index, place in enumerate(places):
                    for lane in range(WIDTH):
                        gathered[place * WIDTH + lane] = values[row, index, pack[min(lane, len(pack) - 1)]]
                p = Values(*to_fixed_tuple(parameters, count))
                sums[PRODUCT], sums[LOG_SUM] = 1.0, 0.0
                for segment in range(first_segments[person], first_segments[person + 1]):
                    span = slice(starts[segment], starts[segment + 1])
                    decided[0] = 0
                    recursion(
                        p, trials[span], Out(observed[span], contaminant, sums, decided, traced[span], latent)
                    )
                    if decided[0] != span.stop - span.start:
                        raise ValueError(ONCE_A_TRIAL)
                sums[LOG_SUM] += log(sums[PRODUCT])
                for lane, chain in enumerate(pack):
                    totals[row, chain] = tally[LOG_SUM * WIDTH + lane]

    return compiled(kernel, key=f"{source_key}{names}{folder_digest(PACKAGE / 'decision')}")
