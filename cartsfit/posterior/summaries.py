"""Summaries of draws, which lie along the last axis."""

import math

import numpy as np

MASS = 0.95


def spread_evenly(draws: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced draws, which repeat if there are too few."""
    if count == draws.shape[-1]:
        return draws
    return draws.take(np.arange(count) * draws.shape[-1] // count, axis=-1)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    place = share * (ordered.shape[-1] - 1)
    return (ordered[..., math.floor(place)] + ordered[..., math.ceil(place)]) / 2


def _shortest_interval(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    span = math.ceil(MASS * ordered.shape[-1]) - 1
    start = np.argmin(ordered[..., span:] - ordered[..., : ordered.shape[-1] - span], axis=-1, keepdims=True)
    return np.take_along_axis(ordered, start, -1)[..., 0], np.take_along_axis(ordered, start + span, -1)[
        ..., 0
    ]


def hpd(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shortest interval that holds 95% of the draws."""
    return _shortest_interval(np.sort(draws))


def describe(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that every table of posteriors has."""
    ordered = np.sort(draws)
    low, high = _shortest_interval(ordered)
    median = _quantile(ordered, 0.5)
    # About the median, so that a fixed parameter keeps its exact value and an SD of 0.
    offsets = ordered - median[..., None]
    return {
        "mean": median + offsets.mean(-1),
        "sd": offsets.std(-1, ddof=1),
        "median": median,
        "hpd_low": low,
        "hpd_high": high,
        "pct_above_zero": 100 * (ordered > 0).mean(-1),
    }


def against_prior(posterior: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much the interquartile range contracted, and the share of the prior under the posterior median."""
    posterior, prior = np.sort(posterior), np.sort(prior)
    after, before = (_quantile(ordered, 0.75) - _quantile(ordered, 0.25) for ordered in (posterior, prior))
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - after / before, (prior < _quantile(posterior, 0.5)[..., None]).mean(-1)


def prior_share(quantities: np.ndarray, coordinates: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The share of each quantity's posterior precision that the prior of the coordinates supplies.

    It is (Σ P Σ) / Σ, for a posterior covariance Σ and a prior precision P. Along a ridge of the likelihood
    it is 1, also where several priors together make the posterior narrower than any one of them.
    """
    quantities, coordinates = (each - each.mean(-1, keepdims=True) for each in (quantities, coordinates))
    covariance = quantities @ coordinates.T / quantities.shape[-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return ((covariance @ precision) * covariance).sum(-1) / np.square(quantities).mean(-1)
