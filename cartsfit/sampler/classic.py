"""The papers' sampler: one population from the prior, crossover, and migration during burn-in."""

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import Steering, update_group
from cartsfit.sampler.moves import crossover, migration
from cartsfit.sampler.starting import broad_group, from_prior
from cartsfit.sampler.target import Target

MIGRATION_EVERY = 20


class Classic(Chains):
    interacting = True

    def _prepare(self, target: Target) -> None:
        self.walkers = from_prior(target, np.arange(target.people), self.keys, self.chains)
        self.group = broad_group(target, padded(self.chains))
        self.populations = np.zeros(self.chains, np.int64)

    def _advance(self, target: Target, crew: Crew) -> None:
        for update in (self._update_group, self._update_people)[:: self.direction]:
            update(target, crew)
        self.iteration += 1
        self.step += 1

    def _update_group(self, target: Target, crew: Crew) -> None:
        stream = self.group_stream()
        self.group = update_group(
            self.walkers.x, self.group, target.hyperpriors, stream, Steering(), self.direction
        )

    def _update_people(self, target: Target, crew: Crew) -> None:
        crew.share(lambda rows: self._move_people(target, rows), target.people)

    def _move_people(self, target: Target, rows: slice) -> None:
        walkers = self.walkers[rows]
        stream = walkers.stream(self.step)
        if self.burning_in and self.iteration % MIGRATION_EVERY == MIGRATION_EVERY - 1:
            proposal, migrating = migration.propose(walkers.x, self.chains, stream)
            walkers.only(migrating).step(target, proposal, self.group, stream)
            return
        first, second = crossover.halves(self.chains, walkers.x.shape[-1])
        for moving, still in ((first, second), (second, first))[:: self.direction]:
            walkers.only(moving).step(target, crossover.propose(walkers.x, still, stream), self.group, stream)
