"""What the sampler needs to know about a posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.priors import Floats, Prior

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Hyperprior:
    """The priors of one pooled coordinate's group mean and spread."""

    mu: Prior  # a normal
    spread: Prior
    on_variance: bool = False

    def log_density_of_log_sigma(self, log_sigma: Floats) -> Floats:
        log_spread = log_sigma * (2 if self.on_variance else 1)
        spread, (low, high) = np.exp(log_spread), self.spread.support
        return np.where(
            (spread > low) & (spread < high), self.spread.log_density(spread) + log_spread, -np.inf
        )

    def draw_sigma(self, rng: np.random.Generator, size: int) -> Floats:
        return self.spread.draw(rng, size) ** (0.5 if self.on_variance else 1)


class Group(NamedTuple):
    """Each chain's normal distribution of the pooled coordinates, as [coordinate, chain]."""

    mu: Floats
    sigma: Floats


class Target(Protocol):
    """The posterior of one or more people. Their first coordinates are pooled, one for each hyperprior."""

    people: int
    dimensions: int
    hyperpriors: Sequence[Hyperprior]

    def evaluate(self, people: Integers, x: Floats, wanted: Flags) -> tuple[Floats, Floats]:
        """The unpooled coordinates' log prior and, where wanted, the log likelihood, as [row, chain]."""

    @property
    def rough(self) -> "Target":
        """A faster likeness, whose likelihood is above 0 wherever this one's is; or this very target."""

    def thinned(self, stride: int) -> "Target":
        """A cheaper likeness for annealing, from about one trial in `stride`; or this very target."""

    def draw_unpooled(self, person: int, rng: np.random.Generator, count: int) -> Floats:
        """[coordinate, count] from the prior."""
