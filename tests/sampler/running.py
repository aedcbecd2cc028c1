"""Runs a sampler on a target, with no study around it."""

from collections import deque

import numpy as np

from cartsfit.sampler.recording import advance
from cartsfit.sampler.threads import Threads
from cartsfit.spec.population import PopulationDraws
from cartsfit.spec.schema import SamplerSpec


def run(kind, target, threads=1, **settings):
    sampler = SamplerSpec(**settings)
    chains, draws = kind(target, range(target.people), sampler.chains, sampler.burn_in), deque()
    with Threads(threads) as pool:
        while chains.iteration < sampler.iterations:
            advance(draws, chains, target, sampler, pool)
    return chains, draws


def stacked(draws):
    x, *population = (
        np.concatenate(part, -1) for part in zip(*((one.x, *one.population) for one in draws), strict=True)
    )
    return x, PopulationDraws(*population)
