"""Differential-evolution MCMC (ter Braak 2006): step along the difference between two other chains."""

from dataclasses import dataclass

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, State, Step
from cartsfit.sampler.moves.differential import distinct_pair
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Flags, Integers, Target
from cartsfit.spec.priors import Floats

_NOISE = 1e-3


@dataclass
class Crossover(PersonMove):
    """Chains that move together must take their differences from chains that stand still."""

    still: Flags  # [chain]

    @classmethod
    def of_halves(cls, chains: int, width: int) -> list[Crossover]:
        """Two moves that between them move every chain."""
        index = np.arange(width)
        first = index < (16 * round(chains / 32) if chains >= 24 else chains // 2)  # whole packs of lanes
        return [cls(~first & (index < chains)), cls(first)]

    def apply(self, state: State, step: Step) -> None:
        super().apply(State(state.walkers.only(~self.still), state.population), step)

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        x, stream = batch.walkers.x, batch.stream
        moved = jittered(x, stream)
        _add_differences(x, np.flatnonzero(self.still), stream.uniform(3), moved)
        return Proposal(moved)


def jittered(x: Floats, stream: Stream) -> Floats:
    return x + (stream.uniform(x.shape[1]) - 0.5) * (2 * _NOISE)


@compiled
def _add_differences(x: Floats, others: Integers, uniforms: Floats, moved: Floats) -> None:
    rows, dimensions, chains = x.shape
    for row in range(rows):
        for chain in range(chains):
            first, second = distinct_pair(uniforms[row, 0, chain], uniforms[row, 1, chain], len(others))
            step = 2.38 / np.sqrt(2 * dimensions) * (0.5 + 0.5 * uniforms[row, 2, chain])
            for i in range(dimensions):
                moved[row, i, chain] += step * (x[row, i, others[first]] - x[row, i, others[second]])
