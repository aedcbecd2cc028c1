"""Runs a sampler on a target, with no study around it."""

from collections import deque

import numpy as np

from cartsfit.sampler.crew import Crew
from cartsfit.sampler.recording import advance
from cartsfit.sampler.target import Group
from cartsfit.spec.schema import SamplerSpec


def run(kind, target, threads=1, **settings):
    sampler = SamplerSpec(**settings)
    chains, draws = kind(target, range(target.people), sampler.chains, sampler.burn_in), deque()
    with Crew(threads) as crew:
        while chains.iteration < sampler.iterations:
            advance(draws, chains, target, sampler, crew)
    return chains, draws


def stacked(draws):
    x, mu, sigma = (
        np.concatenate([getattr(draw, name) for draw in draws], -1) for name in ("x", "mu", "sigma")
    )
    return x, Group(mu, sigma)
