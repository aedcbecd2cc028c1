"""Redraw one pooled coordinate from the group distribution: the quickest move where the data say little.

The person's other coordinates follow the ridge along which they trade off with it, and out onto any plateau.
"""

from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Group
from cartsfit.sampler.walkers import Proposal
from cartsfit.spec.priors import Floats

_BIN_EDGES = np.array([0, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95, 1])


class Ridges(NamedTuple):
    means: Floats  # [row, pooled coordinate, bin of it, coordinate]
    weakness: Floats  # [row, pooled coordinate]: times a chain's group variance, its odds of being redrawn

    @classmethod
    def of(cls, sample: Floats, history: Group) -> "Ridges":
        pooled, count = len(history.mu), sample.shape[-1]
        bins = np.searchsorted(_BIN_EDGES[1:] * count, np.argsort(np.argsort(sample[:, :pooled])) + 0.5)
        members = bins[:, :, None] == np.arange(len(_BIN_EDGES) - 1)[:, None]
        means = members @ sample.mT[:, None] / members.sum(axis=-1, keepdims=True)
        usual = np.median(history.sigma, axis=1) ** 2
        return cls(means, np.minimum(sample[:, :pooled].var(axis=-1) / usual, 1) / usual)


def propose(x: Floats, ridges: Ridges, group: Group, stream: Stream) -> Proposal:
    proposal = Proposal(x.copy(), np.empty((len(x), x.shape[-1])))
    _redraw(*proposal, *ridges, *group, stream.uniform(1), stream.normal(1))
    return proposal


@compiled
def _redraw(
    x: Floats,
    ratio: Floats,
    means: Floats,
    weakness: Floats,
    mu: Floats,
    sigma: Floats,
    chance: Floats,
    noise: Floats,
) -> None:
    odds = np.empty(len(mu))
    for row in range(x.shape[0]):
        for chain in range(x.shape[2]):
            total, k = 0.0, 0
            for pooled in range(len(mu)):  # a chain whose group is unusually wide has most to gain
                total += weakness[row, pooled] * sigma[pooled, chain] ** 2
                odds[pooled] = total
            while k < len(mu) - 1 and odds[k] < chance[row, 0, chain] * total:
                k += 1
            old, new = x[row, k, chain], mu[k, chain] + sigma[k, chain] * noise[row, 0, chain]
            _add_ridge(x[row, :, chain], means[row, k], k, old, -1.0)
            _add_ridge(x[row, :, chain], means[row, k], k, new, 1.0)
            x[row, k, chain] = new
            ratio[row, chain] = 0.5 * (
                noise[row, 0, chain] ** 2 - ((old - mu[k, chain]) / sigma[k, chain]) ** 2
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
