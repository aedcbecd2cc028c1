"""Differential evolution from an archive (ter Braak & Vrugt 2008): step along two past points' difference."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled, inline
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, rows_of
from cartsfit.sampler.target import Integers, Target
from cartsfit.spec.priors import Floats

_JITTER = (-1.5, 0.2)  # the range of the log of the step, against the best one for a normal target


class Archive(NamedTuple):
    points: Floats  # [row, point, coordinate]
    neighbours: Integers  # [row, coordinate, rank]: itself, then the others by partial correlation

    @classmethod
    def of(cls, sample: Floats) -> Archive:
        """From sample[row, coordinate, point]."""
        centred = sample - sample.mean(axis=-1, keepdims=True)
        centred /= np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-300
        precision = np.linalg.inv(centred @ centred.mT + 1e-6 * np.eye(sample.shape[1]))
        scale = np.sqrt(np.diagonal(precision, axis1=1, axis2=2))
        neighbours = np.argsort(-np.abs(precision / scale[:, None]), kind="stable")
        return cls(sample.mT.copy(), neighbours)


@dataclass
class Differential(PersonMove):
    """Moves a block: one coordinate and some of those that it is most tied to."""

    archive: Archive

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        rows, walkers, _, stream = batch
        moved = walkers.x.copy()
        _add_differences(moved, *rows_of(self.archive, rows), stream.uniform(5))
        return Proposal(moved)


@inline
def distinct_pair(uniform: float, other_uniform: float, count: int) -> tuple[int, int]:
    first, second = int(uniform * count), int(other_uniform * (count - 1))
    return first, second + (second >= first)


@compiled
def _add_differences(x: Floats, points: Floats, neighbours: Integers, uniforms: Floats) -> None:
    rows, dimensions, chains = x.shape
    count = points.shape[1]
    for row in range(rows):
        for chain in range(chains):
            first, second = distinct_pair(uniforms[row, 0, chain], uniforms[row, 1, chain], count)
            lead = int(uniforms[row, 2, chain] * dimensions)
            size = min(int((1.5 * dimensions) ** uniforms[row, 3, chain]), dimensions)
            jitter = _JITTER[0] + (_JITTER[1] - _JITTER[0]) * uniforms[row, 4, chain]
            step = 2.38 / math.sqrt(2 * size) * math.exp(jitter)
            for rank in range(size):
                moving = neighbours[row, lead, rank]
                x[row, moving, chain] += step * (points[row, first, moving] - points[row, second, moving])
