"""What the sampler needs to know about a posterior."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cartsfit.sampler.tape import Tapes
from cartsfit.spec.population import PopulationPrior
from cartsfit.spec.priors import Floats

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Jumps(Protocol):
    """What the model knows of its own modes."""

    @property
    def unimodal(self) -> bool: ...

    def offered(self, person: int) -> list[Floats]:
        """Each jump's settings[alternative, coordinate], in the model's chart. NaN leaves a value alone."""

    def apply(self, person: int, x: Floats, settings: Floats) -> Floats:
        """Each of x[point, coordinate] with its own settings."""


class Target(Protocol):
    """The posterior of one or more people. Their first coordinates are the pooled ones."""

    people: int
    dimensions: int
    population_prior: PopulationPrior
    costs: Floats  # [person]: the seconds that an evaluation takes, roughly

    @property
    def features(self) -> Tapes | None:
        """For each person in a group, functions of x in which the log likelihood is nearly quadratic."""

    @property
    def jumps(self) -> Jumps: ...

    def evaluate(self, people: Integers, x: Floats, wanted: Flags) -> tuple[Floats, Floats]:
        """The unpooled coordinates' log prior and, where wanted, the log likelihood, as [row, chain]."""

    def height(self, people: Integers, x: Floats, wanted: Flags) -> Floats:
        """The sum of `evaluate`'s terms, with a barrier that keeps climbs off the edges of x's support."""

    @property
    def rough(self) -> Target:
        """A faster approximation, whose likelihood is above 0 wherever this one's is; or this very target."""

    def thinned(self, stride: int) -> Target:
        """A cheaper approximation for annealing, from about one trial in `stride`; or this very target."""

    def draw_unpooled(self, person: int, rng: np.random.Generator, count: int) -> Floats:
        """[coordinate, count] from the prior."""
