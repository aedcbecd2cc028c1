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

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.lanes.compiling import INLINE_OPTIONS, folder_digest
from cartsfit.lanes.memory import align_stack
from cartsfit.lanes.precision import EXACT, ROUGH, LanesType
from cartsfit.rules.tally import ONCE_A_TRIAL, Out, take_log

Recursion = Callable[[Any, Any, Out], None]
Kernel = Callable[..., None]
PACKAGE = Path(__file__).parents[1]


@cache
def build_kernels(recursion: Recursion, names: tuple[str, ...], source_key: str) -> dict[type, Kernel]:
    """The exact kernel and the rough one, by their type of float. Each compiles when it is first called."""
    # A slip in a user's indexing should be an error, not a wrong number.
    own = PACKAGE not in Path(recursion.__code__.co_filename).parents
    register_jitable(**INLINE_OPTIONS, boundscheck=own)(recursion)
    key = f"{source_key}{names}{folder_digest(PACKAGE / 'rules')}"
    return {
        lanes.real: compiled(_kernel(recursion, names, lanes), key=key, rough=lanes == ROUGH)
        for lanes in (EXACT, ROUGH)
    }


def _kernel(recursion: Recursion, names: tuple[str, ...], lanes: LanesType) -> Kernel:
    fields = [f"{name}_" if keyword.iskeyword(name) else name for name in names]
    Values = namedtuple("Values", fields)  # type: ignore[misc]
    count, width, real = len(names), lanes.width, lanes.real

    def kernel(
        data: Any, contaminant: float, people: Any, values: Any, wanted: Any, totals: Any, trace: Any
    ) -> None:
        align_stack()
        trials, observed, starts, first_segments, places, latent = data
        gathered, decided = np.zeros(count * width, real), np.zeros(1, np.int64)
        parameters, traced = as_lanes(gathered), as_lanes(trace)
        product, log_sum = zeros(1), np.empty(width)
        for row, person in enumerate(people):
            chains = np.flatnonzero(wanted[row])
            for first in range(0, len(chains), width):
                pack = chains[first : first + width]
                for index, place in enumerate(places):
                    for lane in range(width):
                        gathered[place * width + lane] = values[row, index, pack[min(lane, len(pack) - 1)]]
                p = Values(*to_fixed_tuple(parameters, count))
                product[0], log_sum[:] = 1.0, 0.0
                for segment in range(first_segments[person], first_segments[person + 1]):
                    span = slice(starts[segment], starts[segment + 1])
                    decided[0] = 0
                    out = Out(observed[span], contaminant, product, log_sum, decided, traced[span], latent)
                    recursion(p, trials[span], out)
                    if decided[0] != span.stop - span.start:
                        raise ValueError(ONCE_A_TRIAL)
                take_log(product, log_sum)
                for lane, chain in enumerate(pack):
                    totals[row, chain] = log_sum[lane]

    return kernel
