"""Hamiltonian Monte Carlo whose trajectory follows the emulators. The likelihood accepts or rejects its end.

So a move costs one evaluation, and can still follow a curved ridge from one end to the other.
"""

from dataclasses import dataclass

import numpy as np

from cartsfit.sampler.dynamics import Dynamics
from cartsfit.sampler.emulator import points_needed, scored
from cartsfit.sampler.leapfrog import Phase
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, State, Step
from cartsfit.sampler.moves.collective import Carry, Collective
from cartsfit.sampler.population import Population
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Target
from cartsfit.sampler.walkers import Position
from cartsfit.spec.priors import Floats

_PERSON_STEPS, _PERSON_STRIDE = 12, 1.5  # the stride is in the group's steps
_JITTER = 0.8  # the range of the log step: a chain on a narrow part of a ridge needs short ones


@dataclass
class GroupHamiltonian(Collective):
    """The population and all of its people at once. Its `scale` is the longest step."""

    dynamics: Dynamics
    steps: int
    # Burn-in's last proposals, which show where an emulator is wrong.
    seen: list[Floats]
    acceptance = 0.8

    def _propose(self, state: State, step: Step, stream: Stream) -> tuple[Population, Floats, Carry]:
        dynamics, walkers, old = self.dynamics, state.walkers, state.population
        z, log_slope = dynamics.standard(old, walkers.x)
        coordinates, moving = (root.shape[-1] for root in dynamics.roots)
        momentum = Phase(walkers.stream(step.number).normal(coordinates), stream.normal(moving)[0])
        sizes = self.scale * np.exp(-_JITTER * stream.uniform(1)[0])
        to, left = dynamics.travel(Phase(z, self.model.unconstrained(old)), momentum, sizes, self.steps)
        new = self.model.constrained(to.group)
        x, log_slope_back = dynamics.placed(new, to.people)
        gains = log_slope + log_slope_back + _slowing(momentum.people, left.people)
        x, gains = _unless_diverged(walkers.x, x, gains)
        return new, _slowing(momentum.group, left.group), lambda rows, _: (x[rows], gains[rows])

    def _learn_from(self, old: Position, new: Position) -> Floats:
        """Keep it for the next emulators, and give the error of these."""
        tapes, emulator = self.dynamics.people[:2]
        before, after = (at.log_prior + at.log_likelihood - emulator.levels(tapes, at.x) for at in (old, new))
        self.seen.append(scored(new))
        del self.seen[: -max(points_needed(tapes) // new.x.shape[-1], 1)]
        return (after - before).sum(axis=0)


@dataclass
class PersonHamiltonian(PersonMove):
    """Seldom rejected, so it frees a chain that the emulators' errors hold back from the group's move."""

    group: GroupHamiltonian

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        rows, walkers, population, stream = batch
        x, dynamics = walkers.x, self.group.dynamics.of(rows)
        at = Phase(dynamics.standard(population, x)[0], self.group.model.unconstrained(population))
        momentum = Phase(stream.normal(x.shape[1]), np.empty((0, x.shape[2])))
        sizes = _PERSON_STRIDE * self.group.scale * np.exp(-2 * _JITTER * stream.uniform(1)[:, 0] ** 2)
        to, left = dynamics.travel(at, momentum, sizes, _PERSON_STEPS)
        moved, _ = dynamics.placed(population, to.people)
        return Proposal(*_unless_diverged(x, moved, _slowing(momentum.people, left.people)))


def _slowing(before: Floats, after: Floats) -> Floats:
    """The fall in kinetic energy."""
    return 0.5 * (np.square(before) - np.square(after)).sum(axis=-2)


def _unless_diverged(old: Floats, new: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """A model is not asked about values that are no numbers."""
    finite = np.isfinite(gains + new.sum(axis=1))
    return np.where(finite[:, None], new, old), np.where(finite, gains, -np.inf)
