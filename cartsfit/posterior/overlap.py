"""How far two posteriors differ: the overlap η̂ of Pastore & Calcagnì (2019)."""

import numpy as np

from cartsfit.posterior.summaries import spread_evenly

_MOST_BINS = 1024


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """∫ min(p, q), from draws of p and of q along the last axis.

    A monotone change of scale leaves the integral alone, so the kernel density estimates are made on the
    pooled ranks, where neither skew nor the ratio of scales matters. They only decide where each
    density is the lower; the mass there is counted from the draws, so that smoothing cannot inflate it.
    """
    shape, size = a.shape[:-1], min(a.shape[-1], b.shape[-1])
    bins = min(_MOST_BINS, 1 << (size // 4).bit_length())
    a, b = (np.sort(spread_evenly(draws, size)).reshape(-1, size) for draws in (a, b))
    excess = _excess(a, b, bins)
    spectrum = np.fft.rfft(excess / np.sqrt(2 * size / bins), 2 * bins)  # in standard errors
    bandwidth = bins * min(0.1, 0.65 * size ** (-1 / 3))
    side = _lower_side(_smooth(spectrum, bandwidth))
    for finer in (3, 9):  # a narrow kernel overrules a wider one where it is sure
        detail = _smooth(spectrum, bandwidth / finer)
        side = np.where(np.abs(detail) > 4, np.sign(detail), side)
    return (1 - ((excess * side).sum(1) / (2 * size)).clip(0)).reshape(shape)


def _excess(a: np.ndarray, b: np.ndarray, bins: int) -> np.ndarray:
    """How many more of the sorted `a` than of `b` lie in each bin, all bins being equally full."""
    pooled = np.sort(np.concatenate([a, b], 1))
    edges = pooled[:, np.arange(1, bins + 1) * pooled.shape[1] // bins - 1]
    ahead = [
        first.searchsorted(own, "right") - second.searchsorted(own, "right")
        for first, second, own in zip(a, b, edges, strict=True)
    ]
    return np.diff(np.reshape(ahead, edges.shape), prepend=0)


def _smooth(spectrum: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian kernel's sum, scaled so that independent noise keeps its variance."""
    bins = spectrum.shape[1] - 1
    kernel = np.exp(-0.5 * (np.fft.ifftshift(np.arange(-bins, bins)) / bandwidth) ** 2)
    return np.fft.irfft(spectrum * np.fft.rfft(kernel / np.linalg.norm(kernel)).real)[:, :bins]


def _lower_side(gap: np.ndarray) -> np.ndarray:
    """The gap's sign. So that noise cannot part equal densities, a stretch between two crossings counts
    in full only if it peaks at four standard errors."""
    starts = np.flatnonzero(np.diff(np.sign(gap), prepend=2))
    peaks = np.repeat(np.maximum.reduceat(np.abs(gap).ravel(), starts), np.diff(starts, append=gap.size))
    return np.sign(gap) * np.minimum(peaks / 4, 1).reshape(gap.shape)
