"""Keeps the draws exact while the chains step by the rough likelihood.

The moves between two stored draws are one proposal, which the exact likelihood accepts or rejects (a
surrogate transition). That needs the run of moves to be reversible, so it starts at a random place in their
cycle and goes forward or backward at random.
"""

from typing import NamedTuple

import numpy as np

from cartsfit.sampler.crew import Crew
from cartsfit.sampler.target import Flags, Group, Integers, Target
from cartsfit.sampler.walkers import Candidate, Walkers
from cartsfit.spec.priors import Floats

_MOST_REJECTED = 0.1


def log_likelihood_by(target: Target, walkers: Walkers, crew: Crew) -> Floats:
    parts = crew.share(lambda rows: walkers[rows].evaluate(target, walkers.x[rows]), len(walkers.x))
    return np.concatenate([part.log_likelihood for part in parts])


def close_enough(errors: Floats, interacting: bool) -> bool:
    """Whether few runs would be rejected, where the rough likelihood is off by errors[person, chain]."""
    squares = np.square(errors - np.median(errors, axis=1, keepdims=True)).sum(axis=0)
    spread = np.sqrt(squares.sum() if interacting else squares)
    return bool(np.fmin(spread, 1).mean() < _MOST_REJECTED)


class Anchor(NamedTuple):
    """The chains as they stood when the run of moves began."""

    people: Candidate
    accepted: Integers
    group: Group
    exact: Floats  # the log likelihood

    @classmethod
    def at(cls, walkers: Walkers, group: Group, exact: Floats) -> "Anchor":
        people = Candidate(walkers.x.copy(), walkers.log_prior.copy(), walkers.log_likelihood.copy())
        return cls(people, walkers.accepted.copy(), group, exact)

    def log_ratio(self, walkers: Walkers, exact: Floats, interacting: bool) -> Floats:
        """For each chain. Chains that have seen each other stand or fall together."""
        change = (exact - walkers.log_likelihood) - (self.exact - self.people.log_likelihood)
        return np.atleast_1d(np.sum(change, axis=None if interacting else 0, where=walkers.active))

    def restore(self, chains: Flags, walkers: Walkers, group: Group, exact: Floats) -> tuple[Group, Floats]:
        """Put these chains back. Gives the group and the exact log likelihood as they then are."""
        walkers.take(self.people, walkers.active & chains)
        np.copyto(walkers.accepted, self.accepted, where=chains)
        return Group(*np.where(chains, self.group, group)), np.where(chains, self.exact, exact)
