"""What a model needs to know of a design: how its parameters change over a person's trials."""

from typing import Protocol

import numpy as np

from cartsfit.spec.priors import Floats
from cartsfit.trials import Person


class Slopes(Protocol):
    """A person's values are the model's active parameters, on the natural scale, and then the slopes.

    On a trial, a parameter is link⁻¹(link(its value) + the sum of its slopes times their weights).
    """

    @property
    def parameters(self) -> tuple[str, ...]:
        """For each slope, the model's parameter that it adds to."""

    def weights(self, person: Person) -> Floats:
        """[trial, slope], finite on every trial."""


class NoSlopes:
    parameters: tuple[str, ...] = ()

    def weights(self, person: Person) -> Floats:
        return np.empty((len(person.wanted), 0))
