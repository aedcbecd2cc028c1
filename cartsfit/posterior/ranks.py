"""Draws as the normal quantiles of their ranks, with ties averaged."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from cartsfit.lanes import compiled, inline


def normal_scores(draws: np.ndarray, shares: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Of an even number of draws[parameter, ...], stacked with those of their distances from the median.

    The second result is the draws' quantiles at `shares`, as [share, parameter].
    """
    flat = draws.reshape(len(draws), -1)
    order, size = np.argsort(flat), flat.shape[1]
    quantiles = np.take_along_axis(flat, order[:, [int(share * (size - 1)) for share in shares]], axis=1)
    return _scores(flat, order, _score_of_half_rank(size)).reshape(2, *draws.shape), quantiles.T


@lru_cache(maxsize=4)
def _score_of_half_rank(size: int) -> np.ndarray:
    return ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))


@compiled
def _scores(draws: np.ndarray, order: np.ndarray, table: np.ndarray) -> np.ndarray:
    count, size = draws.shape
    scores, ordered, distances = np.empty((2, count, size)), np.empty(size), np.empty(size)
    outward = np.empty(size, np.int64)
    for row in range(count):
        for rank in range(size):
            ordered[rank] = draws[row, order[row, rank]]
        _score(ordered, order[row], table, scores[0, row])
        # The distances need no second sort: they rise from the middle to either end.
        below, above = size // 2 - 1, size // 2
        median = (ordered[below] + ordered[above]) / 2
        for rank in range(size):
            down = median - ordered[below] if below >= 0 else np.inf
            up = ordered[above] - median if above < size else np.inf
            lower = down < up or above == size
            distances[rank], outward[rank] = min(down, up), order[row, below if lower else above]
            below, above = below - lower, above + (not lower)
        _score(distances, outward, table, scores[1, row])
    return scores


@inline
def _score(ordered: np.ndarray, places: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    first = 0
    for last in range(len(ordered)):
        if last + 1 == len(ordered) or ordered[last + 1] != ordered[first]:
            for rank in range(first, last + 1):
                out[places[rank]] = table[first + last]
            first = last + 1
