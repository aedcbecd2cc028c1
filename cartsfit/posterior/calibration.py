"""Simulation-based calibration: ranks of true values, and simultaneous bands for their ECDF.

Talts et al. (2018); Säilynoja, Bürkner & Vehtari (2022).
"""

from functools import lru_cache

import numpy as np
from scipy.special import bdtr

from cartsfit.posterior.summaries import spread_evenly

RANKS = 100  # a rank is 0 to 99
FALSE_ALARMS = 0.01
_GRID = np.arange(1, RANKS) / RANKS


def rank_of(truth: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """How many of 99 well-spaced draws lie under the truth. Uniform if the posterior is right."""
    return (spread_evenly(draws, RANKS - 1) < truth[..., None]).sum(-1)


@lru_cache(maxsize=16)
def ecdf_band(cases: int, false_alarms: float = FALSE_ALARMS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid, and the limits that the ECDF of uniform ranks leaves, anywhere, with at most this chance."""
    counts = np.arange(cases + 1)
    below = bdtr(counts, cases, _GRID[:, None])
    # Bisect for the widest tail, the same at every point, that keeps the whole path inside often enough.
    safe, unsafe = false_alarms / (2 * len(_GRID)), false_alarms
    for _ in range(12):
        tail = np.sqrt(safe * unsafe)
        if _chance_inside(cases, *_limits(below, tail)) >= 1 - false_alarms:
            safe = tail
        else:
            unsafe = tail
    low, high = _limits(below, safe)
    return _GRID, low / cases, high / cases


def _limits(below: np.ndarray, tail: float) -> tuple[np.ndarray, np.ndarray]:
    return (below < tail).sum(1), (below < 1 - tail).sum(1)


def _chance_inside(cases: int, low: np.ndarray, high: np.ndarray) -> float:
    """Exact: the counts of each rank are independent Poisson counts, given their sum."""
    counts = np.arange(cases + 1)
    log_factorial = np.cumsum(np.log(np.maximum(counts, 1)))
    step = np.trim_zeros(np.exp(counts * np.log(cases / RANKS) - cases / RANKS - log_factorial), "b")
    chance, first = np.ones(1), 0
    for least, most in zip([*low, cases], [*high, cases], strict=True):
        chance, first = np.convolve(chance, step)[least - first : most - first + 1], least
    return float(chance.sum() / np.exp(cases * np.log(cases) - cases - log_factorial[-1]))


def is_calibrated(ranks: np.ndarray, false_alarms: float = FALSE_ALARMS) -> bool:
    """Whether the ECDF of independent ranks stays inside its band."""
    _, low, high = ecdf_band(len(ranks), false_alarms)
    ecdf = np.cumsum(np.bincount(ranks, minlength=RANKS))[:-1] / len(ranks)
    return bool(((low <= ecdf) & (ecdf <= high)).all())
