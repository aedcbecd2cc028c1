"""What the sampler needs to know about a posterior."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.population import PopulationPrior
from cartsfit.spec.priors import Floats, Prior

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Hyperprior(NamedTuple):
    """Unused here. It goes once its last caller has moved."""

    mu: Prior
    spread: Prior
    on_variance: bool


class Target(Protocol):
    """The posterior of one or more people. Their first coordinates are the pooled ones."""

    people: int
    dimensions: int
    population_prior: PopulationPrior

    def evaluate(self, people: Integers, x: Floats, wanted: Flags) -> tuple[Floats, Floats]:
        """The unpooled coordinates' log prior and, where wanted, the log likelihood, as [row, chain]."""

    @property
    def rough(self) -> "Target":
        """A faster approximation, whose likelihood is above 0 wherever this one's is; or this very target."""

    def thinned(self, stride: int) -> "Target":
        """A cheaper approximation for annealing, from about one trial in `stride`; or this very target."""

    def draw_unpooled(self, person: int, rng: np.random.Generator, count: int) -> Floats:
        """[coordinate, count] from the prior."""
