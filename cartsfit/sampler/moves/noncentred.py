"""A partially non-centred Metropolis-Hastings move: the population steps, and carries its people along.

Each person keeps their standard coordinates in a normal surrogate. Where their data say nothing this is the
usual non-centred move, and where the data are decisive they stay put. So the population moves as if its
people were integrated out, which Gibbs updates cannot do near an SD of 0.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.sampler.crank_nicolson import CrankNicolson
from cartsfit.sampler.moves.base import State, Step, rows_of
from cartsfit.sampler.moves.collective import Carry, Collective
from cartsfit.sampler.population import Population, on_lanes
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.surrogate import Surrogate, condition, empty_conditional, place, standardise
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats


@dataclass
class NonCentred(Collective):
    proposal: CrankNicolson
    normal: Surrogate  # with one component
    acceptance = 0.25

    def _propose(self, state: State, step: Step, stream: Stream) -> tuple[Population, Floats, Carry]:
        values, log_hastings = self.proposal.propose(
            self.model.unconstrained(state.population), self.scale, stream
        )
        old, new = state.population, self.model.constrained(values)

        def carry(rows: slice, own: Walkers) -> tuple[Floats, Floats]:
            carried, log_jacobian = np.empty_like(own.x), np.empty_like(own.log_prior)
            before, after = old.of(own.people), new.of(own.people)
            _carry(own.x, rows_of(self.normal, rows), before, after, carried, log_jacobian)
            return carried, log_jacobian

        return new, log_hastings, carry


@compiled
def _carry(x: Any, normal: Surrogate, old: Population, new: Population, out: Any, jacobian: Any) -> None:
    source, result, log_jacobian = as_lanes(x), as_lanes(out), as_lanes(jacobian)
    before, after = on_lanes(old), on_lanes(new)
    posterior, standard = empty_conditional(normal), zeros(source.shape[1])
    for row in range(source.shape[0]):
        centre = normal.centre[row, 0]
        for pack in range(source.shape[2]):
            condition(posterior, normal, before, row, pack)
            standardise(posterior, 0, centre, source[row, :, pack], standard)
            log_jacobian[row, pack] = posterior.log_slope[0]
            condition(posterior, normal, after, row, pack)
            place(posterior, 0, centre, standard, result[row, :, pack])
            log_jacobian[row, pack] -= posterior.log_slope[0]
