"""The papers' sampler: one ensemble from the prior, crossover, and migration during burn-in."""

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.moves.base import State
from cartsfit.sampler.moves.crossover import Crossover
from cartsfit.sampler.moves.gibbs import gibbs_moves
from cartsfit.sampler.moves.migration import Migration
from cartsfit.sampler.starting import from_prior
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads

MIGRATION_EVERY = 20


class Classic(Chains):
    interacting = True

    def _prepare(self, target: Target) -> None:
        population = self.model.broad(padded(self.chains))
        walkers = from_prior(target, population, np.arange(target.people), self.keys, self.chains)
        self.state, self.ensembles = State(walkers, population), np.zeros(self.chains, np.int64)
        self.gibbs = gibbs_moves(self.model, 0.0)

    def _advance(self, target: Target, threads: Threads) -> None:
        if self.burning_in and self.iteration % MIGRATION_EVERY == MIGRATION_EVERY - 1:
            self._apply([*self.gibbs, Migration(self.chains)], target, threads)
        else:
            self._apply(
                [*self.gibbs, *Crossover.of_halves(self.chains, padded(self.chains))], target, threads
            )
        self.iteration += 1
