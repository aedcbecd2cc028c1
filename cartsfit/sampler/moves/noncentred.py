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
from cartsfit.sampler.population import Population, PopulationModel, on_lanes
from cartsfit.sampler.surrogate import Surrogate, condition, empty_conditional, place, standardise
from cartsfit.sampler.walkers import Position, Walkers, accepts
from cartsfit.spec.priors import Floats

_ACCEPTANCE, _MOST_SCALE = 0.25, 30.0


@dataclass
class NonCentred:
    model: PopulationModel
    proposal: CrankNicolson
    normal: Surrogate  # with one component
    scale: float
    adapting: bool = False  # whether the scale follows the acceptance rate

    def apply(self, state: State, step: Step) -> None:
        model, old, stream = self.model, state.population, state.population_stream(step.number)
        values, log_ratio = self.proposal.propose(model.unconstrained(old), self.scale, stream)
        new = model.constrained(values)

        def carry(rows: slice) -> tuple[Walkers, Position, Floats]:
            own = state.walkers[rows]
            before, after = old.of(own.people), new.of(own.people)
            carried, log_jacobian = np.empty_like(own.x), np.empty_like(own.log_prior)
            _carry(own.x, rows_of(self.normal, rows), before, after, carried, log_jacobian)
            position = own.evaluate(step.target, carried)
            return own, position, own.gain(position, before, after) + log_jacobian

        parts = step.threads.share(carry, model.people)
        log_ratio += np.concatenate([gain for _, _, gain in parts]).sum(axis=0)
        moved = accepts(log_ratio + model.log_density(new) - model.log_density(old), stream)[0]
        for own, position, _ in parts:
            own.take(position, own.active & moved)
        state.population = new.where(moved, old)
        if self.adapting:
            rate = moved[state.walkers.active[0]].mean()
            self.scale = min(self.scale * np.exp(2 * (rate - _ACCEPTANCE)), _MOST_SCALE)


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
