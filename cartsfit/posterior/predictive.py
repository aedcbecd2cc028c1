"""Statistics of trials by cell, for many simulated data sets at once.

`cells` is (data sets, trials): each trial's cell from 0 to `count` - 1, or `count` to leave it out.
Results are (cells, data sets), and NaN where a cell has no value.
"""

from collections.abc import Sequence

import numpy as np

_SPAN = 2.0**20  # above any RT, so that one sort orders trials by cell and then by value


def _totals(cells: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    bins = cells + (count + 1) * np.arange(len(cells))[:, None]
    totals = np.bincount(bins.ravel(), weights.ravel(), len(cells) * (count + 1))
    return totals.reshape(len(cells), -1)[:, :count]


def cell_means(values: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """Of the values that are not NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return (_totals(cells, count, np.where(known, values, 0)) / _totals(cells, count, known)).T


def cell_quantiles(values: np.ndarray, cells: np.ndarray, count: int, shares: Sequence[float]) -> np.ndarray:
    """(shares, cells, data sets), interpolated as NumPy and R do by default."""
    known = ~np.isnan(values)
    keys = np.sort(np.where(known, cells * _SPAN + values.clip(-_SPAN / 2, _SPAN / 2), np.inf))
    sizes = _totals(cells, count, known)
    places = np.cumsum(sizes, 1) - sizes + np.multiply.outer(shares, sizes - 1)
    below, above = (
        keys[np.arange(len(keys))[:, None], ends.astype(int).clip(0, keys.shape[1] - 1)]
        for ends in (np.floor(places), np.ceil(places))
    )
    with np.errstate(invalid="ignore"):
        quantiles = below + (above - below) * (places % 1) - _SPAN * np.arange(count)
    return np.where(sizes > 0, quantiles, np.nan).transpose(0, 2, 1)


def bands(predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and central intervals over the last axis, leaving out data sets in which a cell was empty."""
    ordered = np.sort(predicted)
    sizes = (~np.isnan(ordered)).sum(-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        found = {"predicted": np.nansum(ordered, -1) / sizes[..., 0]}
    for percent in (75, 95):
        outside = np.floor((sizes + 1) * (100 - percent) / 200 - 1).clip(0).astype(int)
        found[f"low_{percent}"] = np.take_along_axis(ordered, outside, -1)[..., 0]
        found[f"high_{percent}"] = np.take_along_axis(ordered, sizes - 1 - outside, -1)[..., 0]
    return found
