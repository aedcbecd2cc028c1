"""The regressions' likelihood, over cells: the trials of one person that have the same predictors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes import LOG_SQRT_2PI, WIDTH, Lanes, as_lanes, compiled, exp, inline, log, maximum, splat
from cartsfit.models.base import Encoded, Flags, Likelihood
from cartsfit.spec.priors import Floats


@inline
def logistic(eta: Lanes, count: Any, mean: Any) -> Lanes:
    return count * (mean * eta - maximum(eta, 0.0) - log(1.0 + exp(-abs(eta))))


@inline
def linear(eta: Lanes, count: Any, mean: Any, scatter: Any, precision: Lanes, log_sd: Lanes) -> Lanes:
    """`scatter` is the outcomes' sum of squares about their mean."""
    squares = scatter + count * (mean - eta) * (mean - eta)
    return -0.5 * precision * squares - count * (log_sd + LOG_SQRT_2PI)


def collapse(predictors: Floats, outcome: Floats) -> Floats:
    """A row for each cell: its predictors, then the count, mean and scatter of its outcomes."""
    cells, cell, count = np.unique(predictors, axis=0, return_inverse=True, return_counts=True)
    mean = np.bincount(cell, outcome) / count
    return np.column_stack([cells, count, mean, np.bincount(cell, np.square(outcome - mean[cell]))])


@compiled
def _sum_cells(cells: Any, starts: Any, people: Any, values: Any, wanted: Any, totals: Any) -> None:
    terms, parameters = cells.shape[1] - 3, values.shape[1]
    is_linear = parameters > terms
    gathered, sums = np.ones(parameters * WIDTH), np.empty(WIDTH)
    p = as_lanes(gathered)
    for row, person in enumerate(people):
        chains = np.flatnonzero(wanted[row])
        for first in range(0, len(chains), WIDTH):
            pack = chains[first : first + WIDTH]
            for index in range(parameters):
                for lane in range(len(pack)):
                    gathered[index * WIDTH + lane] = values[row, index, pack[lane]]
            sd = p[terms] if is_linear else splat(1.0)
            precision, log_sd, total = 1.0 / (sd * sd), log(sd), splat(0.0)
            for cell in range(starts[person], starts[person + 1]):
                eta = splat(0.0)
                for term in range(terms):
                    eta += cells[cell, term] * p[term]
                count, mean = cells[cell, terms], cells[cell, terms + 1]
                if is_linear:
                    total += linear(eta, count, mean, cells[cell, terms + 2], precision, log_sd)
                else:
                    total += logistic(eta, count, mean)
            as_lanes(sums)[0] = total
            for lane in range(len(pack)):
                totals[row, pack[lane]] = sums[lane]


def bind(people: Sequence[Encoded]) -> Likelihood:
    """Values hold the coefficients and, where the model is linear, the residual SD after them."""
    own = [collapse(*person) for person in people]
    cells, starts = np.concatenate(own), np.cumsum([0, *map(len, own)])

    def likelihood(rows: NDArray[np.int64], values: Floats, wanted: Flags) -> Floats:
        totals = np.full(wanted.shape, -np.inf)
        _sum_cells(cells, starts, rows, values, wanted, totals)
        return totals

    return likelihood
