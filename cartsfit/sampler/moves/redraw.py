"""Metropolis-Hastings with the prior as its proposal: one pooled coordinate is redrawn from the population.

It is the quickest move where the data say little. The person's other coordinates follow the ridge along which
they trade off with that one, and out onto any plateau.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, rows_of
from cartsfit.sampler.population import Population, TypicalPopulation, row_of_means
from cartsfit.sampler.target import Target
from cartsfit.spec.priors import Floats

_BIN_EDGES = np.array([0, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95, 1])


class Ridges(NamedTuple):
    means: Floats  # [row, pooled coordinate, bin of it, coordinate]
    weakness: (
        Floats  # [row, pooled coordinate]: times a chain's variance of people, its odds of being redrawn
    )

    @classmethod
    def of(cls, sample: Floats, typical: TypicalPopulation) -> Ridges:
        """From sample[row, coordinate, point]."""
        pooled, count = len(typical.covariance), sample.shape[-1]
        order = np.argsort(sample[:, :pooled])
        bins = np.empty(order.shape, np.int8)
        np.put_along_axis(
            bins, order, np.searchsorted(_BIN_EDGES[1:] * count, np.arange(count) + 0.5), axis=-1
        )
        members = bins[:, :, None] == np.arange(len(_BIN_EDGES) - 1)[:, None]
        means = members @ sample.mT[:, None] / members.sum(axis=-1, keepdims=True)
        usual = np.diagonal(typical.covariance)
        return cls(means, np.minimum(sample[:, :pooled].var(axis=-1) / usual, 1) / usual)


@dataclass
class Redraw(PersonMove):
    ridges: Ridges

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        rows, walkers, population, stream = batch
        moved, log_hastings = walkers.x.copy(), np.empty_like(walkers.log_prior)
        _redraw(
            moved, log_hastings, rows_of(self.ridges, rows), population, stream.uniform(1), stream.normal(1)
        )
        return Proposal(moved, log_hastings)


@compiled
def _redraw(
    x: Floats, ratio: Floats, ridges: Ridges, population: Population, chance: Floats, noise: Floats
) -> None:
    sds, odds = population.sds, np.empty(len(population.sds))
    for row in range(x.shape[0]):
        means = population.means[row_of_means(population, row)]
        for chain in range(x.shape[2]):
            total, k = 0.0, 0
            for pooled in range(len(sds)):  # a chain whose population is unusually wide has most to gain
                total += ridges.weakness[row, pooled] * sds[pooled, chain] ** 2
                odds[pooled] = total
            while k < len(sds) - 1 and odds[k] < chance[row, 0, chain] * total:
                k += 1
            old, new = x[row, k, chain], means[k, chain] + sds[k, chain] * noise[row, 0, chain]
            _add_ridge(x[row, :, chain], ridges.means[row, k], k, old, -1.0)
            _add_ridge(x[row, :, chain], ridges.means[row, k], k, new, 1.0)
            x[row, k, chain] = new
            ratio[row, chain] = 0.5 * (
                noise[row, 0, chain] ** 2 - ((old - means[k, chain]) / sds[k, chain]) ** 2
            )


@borrowing
def _add_ridge(x: Floats, means: Floats, k: int, at: float, sign: float) -> None:
    """Add the ridge's point where coordinate k is `at`. Past its ends the ridge is level."""
    piece = 0
    while piece < len(means) - 2 and means[piece + 1, k] < at:
        piece += 1
    along = min(max((at - means[piece, k]) / (means[piece + 1, k] - means[piece, k] + 1e-300), 0.0), 1.0)
    for i in range(len(x)):
        x[i] += sign * (means[piece, i] + along * (means[piece + 1, i] - means[piece, i]))
