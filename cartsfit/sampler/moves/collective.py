"""Metropolis-Hastings moves in which the population steps and all of its people follow, as one proposal."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cartsfit.sampler.learning import joined
from cartsfit.sampler.moves.base import State, Step
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.walkers import Position, Walkers, accepts
from cartsfit.spec.priors import Floats

# (some rows, their walkers) -> where they go, and the log Jacobian of that as [row, chain]
Carry = Callable[[slice, Walkers], tuple[Floats, Floats]]
_MOST_SCALE = 30.0


@dataclass
class Collective(ABC):
    model: PopulationModel
    scale: float
    adapting: bool = field(default=False, kw_only=True)  # whether the scale follows the acceptance rate
    acceptance: ClassVar[float]  # that is aimed at

    def apply(self, state: State, step: Step) -> None:
        model, old, stream = self.model, state.population, state.population_stream(step.number)
        new, log_ratio, carry = self._propose(state, step, stream)

        def move(rows: slice) -> tuple[Walkers, Position, Floats]:
            own = state.walkers[rows]
            carried, log_jacobian = carry(rows, own)
            position = own.evaluate(step.target, carried)
            return own, position, own.gain(position, old.of(own.people), new.of(own.people)) + log_jacobian

        parts = step.threads.share(move, step.target.costs)
        log_ratio += np.concatenate([gain for _, _, gain in parts]).sum(axis=0)
        log_ratio += model.log_density(new) - model.log_density(old)
        log_ratio[~(old.computable & new.computable)] = -np.inf
        moved = accepts(log_ratio, stream)[0]
        if self.adapting:
            proposed = joined([position for _, position, _ in parts])
            chances = np.exp(np.minimum(log_ratio - self._learn_from(state.walkers.position, proposed), 0))
            rate = np.nan_to_num(chances)[state.walkers.active[0]].mean()
            self.scale = min(self.scale * np.exp(2 * (rate - self.acceptance)), _MOST_SCALE)
        for own, position, _ in parts:
            own.take(position, own.active & moved)
        state.population = new.where(moved, old)

    def _learn_from(self, old: Position, new: Position) -> Floats | float:
        """Note a proposal of burn-in, and give the part of its log ratio that no smaller scale would mend."""
        return 0.0

    @abstractmethod
    def _propose(self, state: State, step: Step, stream: Stream) -> tuple[Population, Floats, Carry]:
        """The new population, its log Hastings ratio in unconstrained values, and how its people follow."""
