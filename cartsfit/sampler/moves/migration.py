"""Migration: offer each chain of a random ring its neighbour's place. Burn-in only."""

from dataclasses import dataclass

import numpy as np

from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal
from cartsfit.sampler.moves.crossover import jittered
from cartsfit.sampler.target import Target


@dataclass
class Migration(PersonMove):
    chains: int

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        x, stream = batch.walkers.x, batch.stream
        uniforms, chains, own = stream.uniform(2), self.chains, np.arange(x.shape[-1])
        order = np.argsort(uniforms[:, 0, :chains])
        size, rank = 2 + (uniforms[:, 1, :1] * (chains - 1)).astype(np.int64), np.arange(chains)
        neighbours = np.take_along_axis(order, np.where(rank < size, (rank + 1) % size, rank), axis=-1)
        sources = np.tile(own, (len(x), 1))
        np.put_along_axis(sources, order, neighbours, axis=-1)
        moved = jittered(np.take_along_axis(x, sources[:, None], axis=-1), stream)
        return Proposal(moved, np.where(sources == own, -np.inf, 0))  # chains outside the ring stay
