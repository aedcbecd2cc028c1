"""Offer each chain of a random ring its neighbour's place. It is not reversible: burn-in only."""

import numpy as np

from cartsfit.sampler.moves.crossover import jittered
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Flags
from cartsfit.sampler.walkers import Proposal
from cartsfit.spec.priors import Floats


def propose(x: Floats, chains: int, stream: Stream) -> tuple[Proposal, Flags]:
    """The proposal, and the chains in the ring."""
    uniforms = stream.uniform(2)
    order = np.argsort(uniforms[:, 0, :chains])
    size, rank = 2 + (uniforms[:, 1, :1] * (chains - 1)).astype(np.int64), np.arange(chains)
    neighbours = np.take_along_axis(order, np.where(rank < size, (rank + 1) % size, rank), axis=-1)
    sources = np.tile(np.arange(x.shape[-1]), (len(x), 1))
    np.put_along_axis(sources, order, neighbours, axis=-1)
    moved = jittered(np.take_along_axis(x, sources[:, None], axis=-1), stream)
    return Proposal(moved, np.zeros((1, 1))), sources != np.arange(x.shape[-1])
