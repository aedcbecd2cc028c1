"""What a move is, and what it acts on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from cartsfit.sampler.population import Population
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import InverseTemperatures, Walkers, accepts
from cartsfit.spec.priors import Floats


@dataclass
class State:
    walkers: Walkers
    population: Population

    def population_stream(self, step: int) -> Stream:
        """One row of random numbers, apart from the people's."""
        return Stream(self._population_key, step, self.walkers.x.shape[-1])

    @cached_property
    def _population_key(self) -> Keys:
        return self.walkers.keys.sum(keepdims=True, dtype=np.uint64) + 1


class Step(NamedTuple):
    """The circumstances of one move."""

    target: Target
    threads: Threads
    number: int  # names its random numbers
    direction: int = 1  # at -1, a move with several parts makes them in the opposite order
    powers: InverseTemperatures | None = None  # while annealing


class Move(Protocol):
    def apply(self, state: State, step: Step) -> None:
        """Move every chain, in place."""


class Proposal(NamedTuple):
    x: Floats  # [row, coordinate, chain]
    log_hastings: Any = 0.0  # [row, chain]: log q(old | new) - log q(new | old)


class Batch(NamedTuple):
    """The rows that one thread moves."""

    rows: slice | Integers
    walkers: Walkers
    population: Population
    stream: Stream


class PersonMove(ABC):
    """A Metropolis-Hastings move of each person on their own, given the population."""

    def apply(self, state: State, step: Step) -> None:
        def move(rows: slice) -> None:
            walkers = state.walkers[rows]
            population, stream = state.population.of(walkers.people), walkers.stream(step.number)
            powers = rows_of(step.powers, rows) if step.powers else None
            proposal = self._propose(Batch(rows, walkers, population, stream), step.target)
            position = walkers.evaluate(step.target, proposal.x)
            gain = walkers.gain(position, population, population, powers)
            taken = accepts(gain + proposal.log_hastings, stream)
            walkers.take(position, taken)
            walkers.accepted += taken

        step.threads.share(move, step.target.costs[state.walkers.people] * self._effort())

    def _effort(self) -> Floats | float:
        """For each row, against one evaluation."""
        return 1.0

    @abstractmethod
    def _propose(self, batch: Batch, target: Target) -> Proposal: ...


def rows_of[Arrays: tuple[Any, ...]](arrays: Arrays, rows: slice | Integers) -> Arrays:
    """The same rows of each array in a named tuple."""
    return type(arrays)(*(array[rows] for array in arrays))
