"""A piecewise-linear map of each unpooled coordinate that makes a sample's margins normal.

Skew, hard edges and plateaus then cost the mixture no components.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.spec.priors import Floats

_SCORES = np.linspace(-2.25, 2.25, 10)
_SHARES = [NormalDist().cdf(score) for score in _SCORES]


class Warp(NamedTuple):
    knots: Floats  # [row, coordinate, knot], for the last so many coordinates
    scores: Floats  # what they map to

    @classmethod
    def of(cls, sample: Floats, pooled: int) -> Warp:
        ordered = np.sort(sample[:, pooled:])
        knots = ordered[..., (np.array(_SHARES) * sample.shape[-1]).astype(np.int64)]
        # A little of a straight line keeps the map increasing where chains have repeated a value.
        knots += (0.02 * (knots[..., -1:] - knots[..., :1]) / np.ptp(_SCORES) + 1e-9) * _SCORES
        return cls(knots.copy(), np.broadcast_to(_SCORES, knots.shape).copy())

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The mapped values, and the log of the map's slope."""
        return _interpolate(x, self.knots, self.scores)

    def back(self, y: Floats) -> tuple[Floats, Floats]:
        return _interpolate(y, self.scores, self.knots)


@compiled
def _interpolate(x: Floats, source: Floats, destination: Floats) -> tuple[Floats, Floats]:
    rows, dimensions, chains = x.shape
    mapped, slopes, pooled = x.copy(), np.ones((rows, chains)), dimensions - source.shape[1]
    for row in range(rows):
        for i in range(pooled, dimensions):
            before, after = source[row, i - pooled], destination[row, i - pooled]
            for chain in range(chains):
                piece = 0
                for knot in range(1, len(_SCORES) - 1):
                    piece += x[row, i, chain] > before[knot]
                slope = (after[piece + 1] - after[piece]) / (before[piece + 1] - before[piece])
                mapped[row, i, chain] = after[piece] + slope * (x[row, i, chain] - before[piece])
                slopes[row, chain] *= slope
    return mapped, np.log(slopes)
