"""The effective sample size, by Geyer's initial monotone sequence."""

import numpy as np

_FEW_LAGS = 14  # most sequences end within these, which cost less than a Fourier transform


def effective_size(draws: np.ndarray) -> np.ndarray:
    """Of draws[parameter, chain, draw]."""
    _, chains, length = draws.shape
    means = draws.mean(-1, keepdims=True)
    centred, between = draws - means, means.var(1, ddof=1)
    time, ended = np.empty(len(draws)), np.zeros(len(draws), bool)
    if length >= _FEW_LAGS + 4:
        time, ended = _time(_first_products(centred) / (chains * length), between, length)
    if not ended.all():
        time[~ended] = _time(_all_products(centred[~ended]) / (chains * length), between[~ended], length)[0]
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))


def _first_products(centred: np.ndarray) -> np.ndarray:
    """[parameter, lag]: the sums of products of draws so far apart. Zeros keep the chains out of reach."""
    apart = np.zeros((*centred.shape[:2], centred.shape[2] + _FEW_LAGS))
    apart[..., :-_FEW_LAGS] = centred
    flat = apart.reshape(len(apart), -1)
    shifted = np.lib.stride_tricks.sliding_window_view(flat, flat.shape[1] - _FEW_LAGS, axis=1)
    return np.vecdot(shifted[:, :1], shifted[:, :-1])


def _all_products(centred: np.ndarray) -> np.ndarray:
    length = centred.shape[-1]
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(centred, padded).view(float)
    squares = np.einsum("pcf,pcf->pf", spectrum, spectrum)
    return np.fft.irfft(squares[:, ::2] + squares[:, 1::2], padded)[:, :length]


def _time(covariance: np.ndarray, between: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The autocorrelation time, and whether the sequence ended within covariance[parameter, lag]."""
    count, lags = covariance.shape
    within = covariance[:, :1] * length / (length - 1)
    # Always count lag 1: otherwise the shortest chains would look better than independent draws.
    pairs = max(1, (min(length, lags + 2) - 3) // 2)
    correlation = np.zeros((count, lags + 2))
    correlation[:, :lags] = 1 - (within - covariance) / (covariance[:, :1] + between)
    correlation[:, 0] = 1
    even = correlation[:, : 2 * pairs + 1 : 2]
    sums = even + correlation[:, 1 : 2 * pairs + 2 : 2]
    counted = np.logical_and.accumulate(sums[:, :-1] > 0, axis=1)
    last = np.arange(count), counted.sum(1)
    rest = np.where((even[last] > 0) | (sums[last] >= 0), even[last], 0)
    time = 2 * (np.minimum.accumulate(sums[:, :-1], axis=1) * counted).sum(1) - 1 + rest
    return time, ~(sums[last] > 0)
