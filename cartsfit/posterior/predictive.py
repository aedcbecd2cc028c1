"""Statistics of trials by bin, for many simulated data sets at once.

`bins` is (data sets, trials): each trial's bin from 0 to `count` - 1, or `count` to leave it out.
Results are NaN where a bin has no value.
"""

import math
from collections.abc import Sequence

import numpy as np

from cartsfit.lanes import compiled


def bin_means(measures: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
    """(bins, measures, data sets), from the values in (measures, data sets, trials) that are not NaN."""
    shape = len(bins), count + 1, len(measures)
    sums, sizes = np.zeros(shape), np.zeros(shape, np.int64)
    _add_up(measures, bins, sums, sizes)
    with np.errstate(invalid="ignore"):
        return (sums / sizes)[:, :count].transpose(1, 2, 0)


@compiled
def _add_up(measures: np.ndarray, bins: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> None:
    for row in range(len(bins)):
        for trial, own in enumerate(bins[row]):
            for measure in range(len(measures)):
                value = measures[measure, row, trial]
                sums[row, own, measure] += value if value == value else 0.0
                sizes[row, own, measure] += value == value


@compiled
def bin_quantiles(
    values: np.ndarray, order: np.ndarray, bins: np.ndarray, count: int, shares: Sequence[float]
) -> np.ndarray:
    """(bins, shares, data sets), interpolated as NumPy and R do. `order` is from `rising_order`."""
    quantiles = np.full((count, len(shares), len(bins)), np.nan)
    by_cell = np.empty(bins.shape[1])
    for row in range(len(bins)):
        sizes = np.zeros(count + 1, np.int64)
        for trial, own in enumerate(bins[row]):
            sizes[own] += not np.isnan(values[row, trial])
        ends = np.cumsum(sizes) - sizes
        for trial in order[row]:
            if not np.isnan(values[row, trial]):
                by_cell[ends[bins[row, trial]]] = values[row, trial]
                ends[bins[row, trial]] += 1
        for own in range(count):
            for index in range(len(shares) if sizes[own] else 0):
                place = shares[index] * (sizes[own] - 1)
                first = ends[own] - sizes[own]
                below, above = by_cell[first + math.floor(place)], by_cell[first + math.ceil(place)]
                quantiles[own, index, row] = below + (above - below) * (place % 1)
    return quantiles


def rising_order(values: np.ndarray) -> np.ndarray:
    """One sort serves every breakdown. A NaN would put NumPy on a far slower path."""
    return np.argsort(np.fmin(values, np.inf))


def bands(predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and central intervals over the last axis, leaving out data sets in which a bin was empty."""
    ordered = np.sort(predicted)
    sizes = (~np.isnan(ordered)).sum(-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        found = {"predicted": np.nansum(ordered, -1) / sizes[..., 0]}
    for percent in (75, 95):
        outside = np.floor((sizes + 1) * (100 - percent) / 200 - 1).clip(0).astype(int)
        found[f"low_{percent}"] = np.take_along_axis(ordered, outside, -1)[..., 0]
        found[f"high_{percent}"] = np.take_along_axis(ordered, sizes - 1 - outside, -1)[..., 0]
    return found
