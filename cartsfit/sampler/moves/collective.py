"""Metropolis-Hastings moves in which the population steps and all of its people follow, as one proposal."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cartsfit.sampler.crank_nicolson import CrankNicolson
from cartsfit.sampler.moves.base import State, Step
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.walkers import Position, Walkers, accepts
from cartsfit.spec.priors import Floats

# (some rows, their walkers) -> where they go, and the log Jacobian of that as [row, chain]
Carry = Callable[[slice, Walkers], tuple[Floats, Floats]]
_ACCEPTANCE, _MOST_SCALE = 0.25, 30.0


@dataclass
class Collective(ABC):
    model: PopulationModel
    proposal: CrankNicolson
    scale: float
    adapting: bool = field(default=False, kw_only=True)  # whether the scale follows the acceptance rate

    def apply(self, state: State, step: Step) -> None:
        model, old, stream = self.model, state.population, state.population_stream(step.number)
        values, log_ratio = self.proposal.propose(model.unconstrained(old), self.scale, stream)
        new, carry = self._follow(state, values, step)

        def move(rows: slice) -> tuple[Walkers, Position, Floats]:
            own = state.walkers[rows]
            carried, log_jacobian = carry(rows, own)
            position = own.evaluate(step.target, carried)
            return own, position, own.gain(position, old.of(own.people), new.of(own.people)) + log_jacobian

        parts = step.threads.share(move, model.people)
        log_ratio += np.concatenate([gain for _, _, gain in parts]).sum(axis=0)
        moved = accepts(log_ratio + model.log_density(new) - model.log_density(old), stream)[0]
        for own, position, _ in parts:
            own.take(position, own.active & moved)
        state.population = new.where(moved, old)
        if self.adapting:
            rate = moved[state.walkers.active[0]].mean()
            self.scale = min(self.scale * np.exp(2 * (rate - _ACCEPTANCE)), _MOST_SCALE)

    @abstractmethod
    def _follow(self, state: State, values: Floats, step: Step) -> tuple[Population, Carry]:
        """The new population, from the proposed unconstrained values, and how its people get there."""
