"""Trial by trial, the terms of PSIS-LOO (Vehtari et al., 2024) and WAIC (Watanabe, 2010)."""

import math
from typing import NamedTuple

import numpy as np

LEAST_DRAWS = 25  # the Pareto fit needs five in the tail
_VALUES_AT_ONCE = 2**17


class Pointwise(NamedTuple):
    elpd_loo: np.ndarray
    pareto_k: np.ndarray
    lppd: np.ndarray  # log of the posterior mean likelihood
    p_waic: np.ndarray


def pointwise(log_likelihood: np.ndarray) -> Pointwise:
    """From (draws, trials) of log likelihoods, whose draws are about independent."""
    draws, trials = log_likelihood.shape
    step = max(1, _VALUES_AT_ONCE // draws)
    found = np.empty((len(Pointwise._fields), trials))
    for start in range(0, trials, step):
        found[:, start : start + step] = _block(np.sort(log_likelihood[:, start : start + step].T.copy()))
    return Pointwise(*found)


def reliable_k(draws: int) -> float:
    """The Pareto k up to which an estimate from this many draws can be trusted."""
    return min(0.7, 1 - 1 / math.log10(draws))


def _block(ordered: np.ndarray) -> Pointwise:
    ordered = ordered.astype(float)
    draws = ordered.shape[1]
    tail = int(min(draws / 5, 3 * math.sqrt(draws)))
    lowest, highest = ordered[:, :1], ordered[:, -1:]
    log_ratios = lowest - ordered  # of importance, falling from 0
    ratios = np.exp(log_ratios)
    smoothed, k = _smooth_tail(ratios[:, tail - 1 :: -1], ratios[:, tail : tail + 1])
    # Outside the tail a weight is the likelihood's reciprocal, so their products are all alike.
    with np.errstate(divide="ignore"):
        products = np.log(smoothed) - log_ratios[:, tail - 1 :: -1]
    top = products.max(1, initial=0)
    numerator = top + np.log(np.exp(products - top[:, None]).sum(1) + (draws - tail) * np.exp(-top))
    elpd = lowest[:, 0] + numerator - np.log(smoothed.sum(1) + ratios[:, tail:].sum(1))
    lppd = highest[:, 0] + np.log(np.exp(ordered - highest).mean(1))
    return Pointwise(elpd, k, lppd, ordered.var(1, ddof=1))


def _smooth_tail(ratios: np.ndarray, cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace the largest ratios, in rising order, by quantiles of a fitted Pareto; also give its k."""
    size = ratios.shape[1]
    smoothed = ratios.copy()
    excess = ratios - cutoff
    fits = excess[:, int(size / 4 + 0.5) - 1] > 1e-30
    # A flat tail needs no smoothing (a trial that only the contaminant explains), and one that a few
    # draws own outright is beyond it.
    k = np.where(cutoff[:, 0] > 0.5, 0, np.inf)
    k[fits], scale = _fit_pareto(excess[fits])
    quantiles = np.expm1(-k[fits, None] * np.log1p(-(np.arange(size) + 0.5) / size))
    smoothed[fits] = np.minimum(cutoff[fits] + (scale / k[fits])[:, None] * quantiles, 1)
    return smoothed, k


def _fit_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale by Zhang & Stephens (2009), the shape drawn toward 0.5 as in PSIS."""
    size = excess.shape[1]
    points = 30 + int(math.sqrt(size))
    quartile = excess[:, int(size / 4 + 0.5) - 1, None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    # The profile only weighs the grid, so single precision does, at several times the speed.
    shapes = np.log1p(-grid.astype(np.float32)[..., None] * excess.astype(np.float32)[:, None]).mean(-1)
    profile = size * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(1, keepdims=True))
    best = (grid * weights).sum(1) / weights.sum(1)
    shape = np.log1p(-best[:, None] * excess).mean(1)
    return (size * shape + 5) / (size + 10), -shape / best
