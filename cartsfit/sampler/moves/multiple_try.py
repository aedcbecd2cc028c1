"""Multiple-try Metropolis (Liu, Liang & Wong 2000): one of several independence proposals is picked.

In a group, a single proposal seldom lands in a person's other mode at a place that the population allows. And
a group is as slow as its slowest person, so those few get the most tries.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.lanes import as_lanes, compiled
from cartsfit.sampler.emulator import Emulator
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, rows_of
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.population import Population, on_lanes, squared_distance
from cartsfit.sampler.tape import Tapes
from cartsfit.sampler.target import Integers, Target
from cartsfit.spec.priors import Floats


@dataclass
class MultipleTry(PersonMove):
    independence: Independence
    tries: Integers  # [person]
    tapes: Tapes
    emulator: Emulator  # it weighs the tries, in place of the likelihood

    def _effort(self) -> Floats | float:
        return 1 + 0.05 * self.tries

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        walkers, counts = batch.walkers, self.tries[batch.rows]
        proposal = Proposal(np.empty_like(walkers.x), np.empty_like(walkers.log_prior))
        for tries in np.unique(counts):
            own = np.flatnonzero(counts == tries)
            some = Batch(walkers.people[own], walkers[own], batch.population.of(own), batch.stream.apart(own))
            proposal.x[own], proposal.log_hastings[own] = self._pick(
                some, self.independence.draw(some, tries)
            )
        return proposal

    def _pick(self, batch: Batch, drawn: Proposal) -> Proposal:
        _, walkers, population, stream = batch
        count, dimensions, width = walkers.x.shape
        tapes, emulator = rows_of(self.tapes, walkers.people), rows_of(self.emulator, walkers.people)
        before, after = emulator.levels(tapes, walkers.x), emulator.levels(tapes, drawn.x)
        after = (after - _half_distances(population, drawn.x)).reshape(count, -1, width)
        gains = after - (before - _half_distances(population, walkers.x))[:, None]
        # Each try's importance weight over that of the old point.
        log_weights = gains + np.reshape(drawn.log_hastings, gains.shape)
        log_weights[~np.isfinite(log_weights)] = -np.inf
        top = log_weights.max(axis=1, keepdims=True)
        weights = np.exp(log_weights - top)
        total = weights.sum(axis=1, keepdims=True)
        chosen = (weights.cumsum(axis=1) >= stream.uniform(1) * total).argmax(axis=1, keepdims=True)
        np.put_along_axis(weights, chosen, 0, axis=1)
        back = np.logaddexp(np.log(weights.sum(axis=1, keepdims=True)), -top)
        log_hastings = np.log(total) - back - np.take_along_axis(gains, chosen, axis=1)
        moved = np.take_along_axis(drawn.x.reshape(count, dimensions, -1, width), chosen[:, None], axis=2)
        return Proposal(moved[:, :, 0], log_hastings[:, 0])


@compiled
def _half_distances(population: Population, x: Any) -> Floats:
    """Of x[row, coordinate, (try, chain)] from the population's means."""
    halves = np.empty((len(x), x.shape[-1]))
    points, out, prior = as_lanes(x), as_lanes(halves), on_lanes(population)
    for row in range(len(points)):
        for pack in range(points.shape[2]):
            own = pack % prior.means.shape[2]
            out[row, pack] = 0.5 * squared_distance(prior, row, own, points[row, :, pack])
    return halves
