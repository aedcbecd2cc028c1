"""Finds the modes among stored draws, by the valleys in each parameter's histogram."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_BINS = 48
_MERGERS = (4, 2, 1)  # wide bins find shallow valleys, and narrow ones find narrow modes
_DEPTH = 2.0  # the lesser peak holds so many times the valley's draws
_LEAST_T = 5.0  # by which each peak exceeds the valley, with the chains as replicates
_MOST_SPLITS, _MOST_TELLING = 2, 5


def valley(draws: np.ndarray) -> tuple[float, float]:
    """The clarity and place of the clearest valley in the finite draws[chain, draw]; or 0 and NaN."""
    ordered, chains = np.sort(draws[np.isfinite(draws)]), len(draws)
    low, high = ordered[[len(ordered) // 200, -1 - len(ordered) // 200]] if len(ordered) else (0, 0)
    if chains < 2 or not 0 < high - low < np.inf:
        return 0.0, np.nan
    edges, best = np.linspace(low, high, _BINS + 1), (0.0, np.nan)
    for merged in _MERGERS:
        cuts = edges[::merged]
        counts = np.diff(np.searchsorted(ordered, cuts))
        lesser = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        scores = np.where(lesser >= _DEPTH * counts, (lesser - counts) / np.sqrt(lesser + counts + 1), 0)
        if scores.max() < _LEAST_T:
            continue
        lowest = np.flatnonzero(scores == scores.max())
        k = lowest[len(lowest) // 2]
        bins = counts[:k].argmax(), k, k + counts[k:].argmax()
        held = np.array([((draws >= cuts[each]) & (draws < cuts[each + 1])).sum(axis=1) for each in bins])
        rises = held[[0, 2]] - held[1]
        clarity = (rises.mean(axis=1) / np.sqrt((rises.var(axis=1, ddof=1) + 1e-9) / chains)).min()
        if clarity > max(_LEAST_T, best[0]):
            best = float(clarity), float(cuts[k : k + 2].mean())
    return best


def spans_modes(draws: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each of draws[parameter, chain, draw], whether a valley lies inside its interval."""
    places = np.array([valley(own)[1] for own in draws])
    for k in np.flatnonzero((places <= low) | (places >= high)):  # a less clear one may still lie inside
        places[k] = valley(np.where((draws[k] >= low[k]) & (draws[k] <= high[k]), draws[k], np.nan))[1]
    return (low < places) & (places < high)


def modes_of(draws: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """Each mode's weight, and its medians of the parameters that tell them apart. Empty if there is one."""
    parts, cut_on = [np.ones(next(iter(draws.values())).shape, bool)], []
    for _ in range(_MOST_SPLITS):
        wholes, parts = parts, []
        for part in wholes:
            found = {name: valley(np.where(part, own, np.nan)) for name, own in draws.items()}
            name = max(found, key=lambda each: found[each][0])
            below = draws[name] < found[name][1]
            parts += [part & below, part & ~below] if found[name][0] else [part]
            cut_on += [name] if found[name][0] else []
        if not cut_on:
            return []
    parts.sort(key=lambda part: -part.sum())
    quartiles = {
        name: np.array([np.quantile(own[part], [0.25, 0.5, 0.75]) for part in parts])
        for name, own in draws.items()
    }
    apart = [
        name
        for name, own in quartiles.items()
        if own[:, 0].max() - own[:, 2].min() > np.ptp(own, 1).mean() / 2
    ]
    telling = list(dict.fromkeys(cut_on + apart))[:_MOST_TELLING]
    return [
        {"weight": float(part.mean()), "medians": {name: float(quartiles[name][k, 1]) for name in telling}}
        for k, part in enumerate(parts)
    ]
