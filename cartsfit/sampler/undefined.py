"""Finds where NaN likelihoods cut a posterior off.

Wild proposals meet NaNs that do no harm, and so do proposals past the point where a likelihood has fallen to
0. What matters is the density at the edge of the NaNs, which bisection finds.
"""

import numpy as np

from cartsfit.sampler.moves.base import State
from cartsfit.sampler.target import Target
from cartsfit.spec.priors import Floats

_BISECTIONS = 24
_LEAST_CHAINS = 3
_NEGLIGIBLE = -4.0  # in log density against a typical draw: 3 SDs out, in a normal


def nan_edges(target: Target, state: State) -> dict[int, Floats]:
    """For each person whose posterior is cut off, points on the cut, as [coordinate, point]."""
    met = np.isnan(state.walkers.last_nan).sum(axis=1) == 0
    people = np.flatnonzero(met.sum(axis=1) >= _LEAST_CHAINS)
    if not len(people):
        return {}
    walkers = state.walkers[people].only(met[people])
    inside, outside = walkers.x, np.where(walkers.active[:, None], walkers.last_nan, walkers.x)
    for _ in range(_BISECTIONS):
        middle, walkers.last_nan[:] = (inside + outside) / 2, np.nan
        walkers.evaluate(target, middle)
        defined = np.isnan(walkers.last_nan)
        inside, outside = np.where(defined, middle, inside), np.where(defined, outside, middle)
    walkers.log_likelihood = walkers.evaluate(
        target, walkers.x
    ).log_likelihood  # it may have been the rough one
    population = state.population.of(people)
    gains = walkers.gain(walkers.evaluate(target, inside), population, population)
    return {
        int(person): edge[:, chains]
        for person, edge, gain, chains in zip(people, inside, gains, walkers.active, strict=True)
        if np.median(gain[chains]) > _NEGLIGIBLE
    }
