"""Starting points from the prior."""

import numpy as np

from cartsfit.errors import RunError
from cartsfit.lanes import padded
from cartsfit.sampler.population import Population
from cartsfit.sampler.streams import Keys, generator
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.walkers import Walkers

_ROUNDS = 200


def from_prior(target: Target, broad: Population, people: Integers, keys: Keys, chains: int) -> Walkers:
    """Chains drawn from the prior and this uncorrelated population; again where the data are impossible."""
    width, rngs = padded(chains), [generator(key) for key in keys]

    def draw() -> np.ndarray:
        x = np.empty((len(people), target.dimensions, width))
        for row, rng in enumerate(rngs):
            means = broad.of(people[row : row + 1]).means[0, :, :1]
            pooled = rng.normal(means, broad.sds[:, :1], (len(means), chains))
            drawn = np.concatenate([pooled, target.draw_unpooled(people[row], rng, chains)])
            x[row] = drawn[:, np.arange(width) % chains]
        return x

    walkers = Walkers.at(target, people, keys, draw(), chains)
    for _ in range(_ROUNDS):
        lost = walkers.only(np.isneginf(walkers.log_likelihood))
        if not lost.active.any():
            return walkers
        lost.take(lost.evaluate(target, draw()), lost.active)
    possible = np.isfinite(walkers.log_likelihood)
    if not possible.any(axis=1).all():
        raise RunError(
            "no value drawn from the prior gives the data a likelihood above 0. With `contaminant: 0`, t0"
            " must lie under every scored RT: look at t0's prior or fixed value, and at data.rt_min"
        )
    walkers.copy_chains(np.array([np.resize(np.flatnonzero(row), width) for row in possible]))
    return walkers
