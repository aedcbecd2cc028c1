"""Trial by trial, the terms of PSIS-LOO (Vehtari et al., 2024) and WAIC (Watanabe, 2010)."""

import math
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled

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
    """Only the tail needs double precision. The rest keeps the input's, since single is far quicker."""
    draws = ordered.shape[1]
    tail = int(min(draws / 5, 3 * math.sqrt(draws)))
    lowest, highest = ordered[:, :1], ordered[:, -1:]
    log_ratios = lowest - ordered[:, tail::-1].astype(float)  # of importance, rising from the cutoff to 0
    ratios = np.exp(log_ratios)
    smoothed, k = _smooth_tail(ratios[:, 1:], ratios[:, :1])
    # Outside the tail a weight is the likelihood's reciprocal, so their products are all alike.
    with np.errstate(divide="ignore"):
        products = np.log(smoothed) - log_ratios[:, 1:]
    top = products.max(1, initial=0)
    numerator = top + np.log(np.exp(products - top[:, None]).sum(1) + (draws - tail) * np.exp(-top))
    rest = np.exp(lowest - ordered[:, tail:]).sum(1)
    elpd = lowest[:, 0] + numerator - np.log(smoothed.sum(1) + rest)
    below = ordered - highest
    lppd = highest[:, 0] + np.log(np.exp(below).mean(1), dtype=float)
    return Pointwise(elpd, k, lppd, below.var(1, float, ddof=1))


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
    shapes = _shapes(grid, np.ascontiguousarray(excess))
    profile = size * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(1, keepdims=True))
    best = (grid * weights).sum(1) / weights.sum(1)
    shape = np.log1p(-best[:, None] * excess).mean(1)
    return (size * shape + 5) / (size + 10), -shape / best


@compiled
def _shapes(grid: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The mean of log(1 - grid * excess) at each point, by way of products, which need few logs."""
    shapes = np.empty(grid.shape)
    for trial in range(len(grid)):
        for point in range(grid.shape[1]):
            total, product = 0.0, 1.0
            for each in excess[trial]:
                product *= 1 - grid[trial, point] * each
                if not 1e-200 < product < 1e200:
                    total, product = total + math.log(product), 1.0
            shapes[trial, point] = (total + math.log(product)) / excess.shape[1]
    return shapes
