"""The papers' sampler: one population from the prior, crossover, and migration during burn-in."""

from collections.abc import Sequence

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import update_group
from cartsfit.sampler.moves import crossover, migration
from cartsfit.sampler.starting import broad_group, from_prior
from cartsfit.sampler.target import Target

MIGRATION_EVERY = 20


class Classic(Chains):
    def __init__(self, target: Target, labels: Sequence[object], chains: int, burn_in: int) -> None:
        super().__init__(target, labels, chains, burn_in)
        self.walkers = from_prior(target, np.arange(target.people), self.keys, chains)
        self.group = broad_group(target, padded(chains))
        self.populations = np.zeros(chains, np.int64)

    def _advance(self, target: Target, crew: Crew) -> None:
        if target.hyperpriors:
            self.group = update_group(self.walkers.x, self.group, target.hyperpriors, self.group_stream())
        crew.share(lambda rows: self._move_people(target, rows), target.people)
        self.iteration += 1
        self.step += 1

    def _move_people(self, target: Target, rows: slice) -> None:
        walkers = self.walkers[rows]
        stream = walkers.stream(self.step)
        if self.burning_in and self.iteration % MIGRATION_EVERY == MIGRATION_EVERY - 1:
            proposal, migrating = migration.propose(walkers.x, self.chains, stream)
            walkers.only(migrating).step(target, proposal, self.group, stream)
            return
        first, second = crossover.halves(self.chains, walkers.x.shape[-1])
        for moving, still in ((first, second), (second, first)):
            walkers.only(moving).step(target, crossover.propose(walkers.x, still, stream), self.group, stream)
