"""Groups' averages of what was fitted person by person, with Dirichlet(1, ..., 1) weights on each draw.

The weights carry the uncertainty about who was sampled, which a plain average leaves out.
"""

from collections.abc import Sequence

import numpy as np

from cartsfit.posterior.summaries import spread_evenly

_BINS = 256


def draw_weights(rng: np.random.Generator, draws: int) -> np.ndarray:
    """One person's weights. Divided by their sum over any set of people, they are Dirichlet."""
    return rng.standard_exponential(draws)


class Average:
    """A weighted average of (quantities, draws), built one person at a time."""

    def __init__(self, quantities: int, draws: int) -> None:
        self.people = np.zeros(quantities, int)
        self._sum = np.zeros((quantities, draws))
        self._weight = np.zeros((quantities, draws))

    def add(self, values: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> None:
        """Count a person in the quantities for which `rows` is true."""
        self.people += rows
        np.add(self._sum, values * weights, out=self._sum, where=rows[:, None])
        np.add(self._weight, weights, out=self._weight, where=rows[:, None])

    def draws(self) -> np.ndarray:
        """NaN in the quantities that nobody has."""
        with np.errstate(invalid="ignore"):
            return self._sum / self._weight


def distributions(groups: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each group's (draws, occasions, bins) of weighted shares of people, in the same fine bins.

    A group is (people, occasions, draws), NaN where a person lacks an occasion, and its weights are
    (people, draws). Through bins, the work of comparing people grows with them and not with their pairs.
    """
    sample = np.concatenate([spread_evenly(values, 8).ravel() for values in groups])
    edges = spread_evenly(np.sort(sample[~np.isnan(sample)]), _BINS)[1:]
    return [_histograms(*group, edges) for group in zip(groups, weights, strict=True)]


def share_ahead(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of pairs of people in which the one from `a` has the higher value; ties count half.

    From two `distributions`, as (occasions of a, occasions of b, draws).
    """
    below = np.cumsum(b, axis=-1) - b / 2
    return np.moveaxis(a @ below.transpose(0, 2, 1), 0, -1)


def _histograms(values: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    _, occasions, draws = values.shape
    mass = np.empty((draws, occasions, _BINS))
    for occasion in range(occasions):
        present = ~np.isnan(values[:, occasion, 0])
        bins = np.searchsorted(edges, values[present, occasion]) + _BINS * np.arange(draws)
        shares = weights[present] / weights[present].sum(0)
        mass[:, occasion] = np.bincount(bins.ravel(), shares.ravel(), draws * _BINS).reshape(draws, _BINS)
    return mass
