"""Keeps the draws exact while the chains step by the rough likelihood.

The moves between two stored draws are one proposal, which the exact likelihood accepts or rejects (a
surrogate transition). That needs the run of moves to be reversible, so it starts at a random place in their
cycle and goes forward or backward at random.
"""

from typing import NamedTuple

import numpy as np

from cartsfit.sampler.moves.base import State
from cartsfit.sampler.population import Population
from cartsfit.sampler.target import Flags, Integers, Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Position, Walkers
from cartsfit.spec.priors import Floats

_MOST_REJECTED = 0.1


def log_likelihood_by(target: Target, walkers: Walkers, threads: Threads) -> Floats:
    parts = threads.share(lambda rows: walkers[rows].evaluate(target, walkers.x[rows]), len(walkers.x))
    return np.concatenate([part.log_likelihood for part in parts])


def close_enough(errors: Floats, interacting: bool) -> bool:
    """Whether few runs would be rejected, where the rough likelihood is off by errors[person, chain]."""
    squares = np.square(errors - np.median(errors, axis=1, keepdims=True)).sum(axis=0)
    spread = np.sqrt(squares.sum() if interacting else squares)
    return bool(np.fmin(spread, 1).mean() < _MOST_REJECTED)


class Snapshot(NamedTuple):
    """The chains as they stood when the run of moves began."""

    people: Position
    accepted: Integers
    population: Population
    exact: Floats  # the log likelihood, [person, chain]

    @classmethod
    def of(cls, state: State, exact: Floats) -> Snapshot:
        people = Position(*(array.copy() for array in state.walkers.position))
        return cls(people, state.walkers.accepted.copy(), state.population, exact)

    def log_ratio(self, walkers: Walkers, exact: Floats, interacting: bool) -> Floats:
        """For each chain. Chains that have seen each other stand or fall together."""
        change = (exact - walkers.log_likelihood) - (self.exact - self.people.log_likelihood)
        return np.atleast_1d(np.sum(change, axis=None if interacting else 0, where=walkers.active))

    def restore(self, chains: Flags, state: State, exact: Floats) -> Floats:
        """Put these chains back, and give the exact log likelihood as it then is."""
        state.walkers.take(self.people, state.walkers.active & chains)
        np.copyto(state.walkers.accepted, self.accepted, where=chains)
        state.population = self.population.where(chains, state.population)
        return np.where(chains, self.exact, exact)
