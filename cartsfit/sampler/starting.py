"""Starting points from the prior."""

import numpy as np

from cartsfit.errors import RunError
from cartsfit.lanes import padded
from cartsfit.sampler.streams import Keys, generator
from cartsfit.sampler.target import Group, Integers, Target
from cartsfit.sampler.walkers import Walkers

_ROUNDS = 200


def broad_group(target: Target, width: int) -> Group:
    """A normal as wide as a new person's prior, with the group's SD at its prior median."""
    rng, shape = np.random.default_rng(0), (len(target.hyperpriors), width)
    mu, sigma = np.empty(shape), np.empty(shape)
    for index, prior in enumerate(target.hyperpriors):
        mu[index], sd = prior.mu.arguments
        sigma[index] = np.hypot(sd, np.median(prior.draw_sigma(rng, 1001)))
    return Group(mu, sigma)


def from_prior(target: Target, people: Integers, keys: Keys, chains: int) -> Walkers:
    """Chains drawn from the prior, and drawn again where the data are impossible."""
    width, rngs = padded(chains), [generator(key) for key in keys]
    mu, sigma = broad_group(target, 1)

    def draw() -> np.ndarray:
        x = np.empty((len(people), target.dimensions, width))
        for row, rng in enumerate(rngs):
            pooled = rng.normal(mu, sigma, (len(mu), chains))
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
