"""How far two posteriors differ: the overlap η̂ of Pastore & Calcagnì (2019), and their difference."""

import numpy as np

from cartsfit.posterior.summaries import describe, spread_evenly

_BINS = 1024


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """∫ min(p, q), from draws of p and of q.

    A monotone change of scale leaves the integral alone, so the kernel density estimates are made on the
    pooled ranks, where neither skew nor the ratio of scales matters. They only decide where each
    density is the lower; the mass there is counted from the draws, so that smoothing cannot inflate it.
    """
    size = min(a.size, b.size)
    a, b = (np.sort(spread_evenly(draws.ravel(), size)) for draws in (a, b))
    edges = np.sort(np.concatenate([a, b]))[np.arange(1, _BINS + 1) * 2 * size // _BINS - 1]
    edges[: _BINS // (2 * size)] = -np.inf  # fewer draws than bins
    excess = np.diff(np.searchsorted(a, edges, "right") - np.searchsorted(b, edges, "right"), prepend=0)
    bandwidth = _BINS * min(0.1, 0.65 * size ** (-1 / 3))
    in_errors = excess / np.sqrt(2 * size / _BINS)
    gap = _smooth(in_errors, bandwidth)
    # A stretch between crossings counts in full only if it peaks at four standard errors, so that noise
    # cannot part equal densities.
    starts = np.flatnonzero(np.diff(np.sign(gap), prepend=2))
    peaks = np.repeat(np.maximum.reduceat(np.abs(gap), starts), np.diff(starts, append=_BINS))
    side = np.sign(gap) * np.minimum(peaks / 4, 1)
    for finer in (3, 9):  # a narrow kernel overrules a wider one where it is sure
        detail = _smooth(in_errors, bandwidth / finer)
        side = np.where(np.abs(detail) > 4, np.sign(detail), side)
    return float(1 - max(excess @ side / (2 * size), 0))


def _smooth(counts: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian kernel's sum, scaled so that independent noise keeps its variance."""
    reach = int(4 * bandwidth)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / bandwidth) ** 2)
    return np.convolve(counts, kernel / np.linalg.norm(kernel), "same")


def contrast(a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of a contrast between (quantities, draws) of `a` and of `b`, draw by draw."""
    difference = describe(a - b)
    return {
        "overlap": np.array([overlap(*pair) for pair in zip(a, b, strict=True)]),
        **{f"diff_{name}": difference[name] for name in ("mean", "hpd_low", "hpd_high", "pct_above_zero")},
    }
