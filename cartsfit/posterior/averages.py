"""Groups' averages of people's own values: on each draw, mean + t(n − 1) · sd / √n.

The second term is the uncertainty about who was sampled. The draws' SD also holds each person's posterior
noise, which the mean has already, so the intervals err on the safe side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cartsfit.posterior.summaries import describe, spread_evenly

_BINS = 256


class Estimate(NamedTuple):
    draws: np.ndarray  # [quantity, draw]; NaN in a quantity that nobody has
    has_interval: np.ndarray  # [quantity]: one person says nothing of how their group varies

    def minus(self, other: Estimate) -> Estimate:
        return Estimate(self.draws - other.draws, self.has_interval & other.has_interval)

    def describe(self) -> dict[str, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):  # exp() of two people's t has no moments
            columns = describe(self.draws)
        spread = ("sd", "hpd_low", "hpd_high", "pct_above_zero")
        return columns | {name: np.where(self.has_interval, columns[name], np.nan) for name in spread}


def t_draws(people: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """[quantity, draw] of t(people − 1), or 0 under two people. Shuffled quantiles add the least noise."""
    counts, which = np.unique(people, return_inverse=True)
    shares = (rng.permutation(draws) + 0.5) / draws
    return np.nan_to_num(stdtrit(counts[:, None] - 1, shares))[which]


class Average:
    """An average of [quantity, draw], built one person at a time."""

    def __init__(self, quantities: int, draws: int) -> None:
        self.people = np.zeros(quantities, int)
        self._mean, self._squares = np.zeros((2, quantities, draws))

    def add(self, values: np.ndarray) -> None:
        """By Welford's method. `values` is NaN in the quantities that the person lacks."""
        present = ~np.isnan(values[:, :1])
        self.people += present[:, 0]
        count = np.maximum(self.people, 1)[:, None]
        step = np.where(present, values - self._mean, 0)
        self._mean += step / count
        self._squares += np.square(step) * (1 - 1 / count)

    def estimate(self, rng: np.random.Generator) -> Estimate:
        people = self.people[:, None]
        error = np.sqrt(self._squares / np.maximum(people * (people - 1), 1))
        draws = self._mean + error * t_draws(self.people, error.shape[1], rng)
        return Estimate(np.where(people > 0, draws, np.nan), self.people > 1)


class Distribution(NamedTuple):
    """A group's values, in fine bins, so that comparing people costs as they do and not as their pairs."""

    shares: np.ndarray  # [draw, occasion, bin]
    people: np.ndarray  # [occasion]


def distributions(groups: Sequence[np.ndarray]) -> list[Distribution]:
    """In the same bins for all. A group is [person, occasion, draw], NaN where a person lacks an occasion."""
    sample = np.concatenate([spread_evenly(values, 8).ravel() for values in groups])
    edges = spread_evenly(np.sort(sample[~np.isnan(sample)]), _BINS)[1:]
    return [_distribution(values, edges) for values in groups]


def _distribution(values: np.ndarray, edges: np.ndarray) -> Distribution:
    _, occasions, draws = values.shape
    present = ~np.isnan(values[..., 0])
    counts = np.empty((draws, occasions, _BINS))
    for occasion in range(occasions):
        bins = np.searchsorted(edges, values[present[:, occasion], occasion]) + _BINS * np.arange(draws)
        counts[:, occasion] = np.bincount(bins.ravel(), minlength=draws * _BINS).reshape(draws, _BINS)
    return Distribution(counts / present.sum(0)[:, None], present.sum(0))


def share_ahead(a: Distribution, b: Distribution, rng: np.random.Generator) -> tuple[np.ndarray, Estimate]:
    """The share of pairs of people in which a's has the higher value, with ties as halves.

    Its posterior mean among these people, and its estimate for their populations, by each pair of occasions.
    It is either group's average of how many of the other its people beat (DeLong et al., 1988).
    """
    beaten_of_b = (np.cumsum(b.shares, -1) - b.shares / 2).mT
    beating_of_a = 1 - np.cumsum(a.shares, -1) + a.shares / 2

    def by_pair(products: np.ndarray) -> np.ndarray:
        return products.reshape(len(products), -1).T

    share = by_pair(a.shares @ beaten_of_b)
    squares = by_pair(a.shares @ beaten_of_b**2), by_pair(beating_of_a**2 @ b.shares.mT)
    counts = np.repeat(a.people, len(b.people)), np.tile(b.people, len(a.people))
    draws = share.copy()
    for square, people in zip(squares, counts, strict=True):
        count = people[:, None]
        # One more person, at ½, keeps two small groups that do not overlap from looking certain.
        scatter = count * (square - share**2).clip(0) + (share - 0.5) ** 2
        draws += np.sqrt(scatter / np.maximum(count * (count - 1), 1)) * t_draws(people, share.shape[1], rng)
    return share.mean(1).clip(0, 1), Estimate(draws.clip(0, 1), np.minimum(*counts) > 1)
