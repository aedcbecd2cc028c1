"""The base of models whose trials end in a race among the responses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.models.base import Columns, Flags
from cartsfit.models.tasks.base import CORRECT
from cartsfit.models.timed import TimedModel
from cartsfit.rules.draws import Rule
from cartsfit.rules.race import race_of
from cartsfit.trials import Person


class RaceModel(TimedModel):
    """Unless `classes` is overridden, the recursion gives one drift for each of `responses`, in order."""

    usual_contaminant = 0.05

    @property
    def drifts(self) -> int:
        return len(self.responses)

    @property
    def rule(self) -> Rule:  # type: ignore[override]
        return race_of(self.drifts)

    def classes(self, person: Person) -> NDArray[np.int8]:
        return np.tile(np.arange(self.drifts, dtype=np.int8), (len(person.wanted), 1))

    def chosen(self, person: Person) -> Flags:
        """[trial, response]: those that may have been given: several, where only "wrong" is known."""
        responses = np.arange(self.choices)
        return self.given(person)[:, None] == (responses == CORRECT if self.by_accuracy else responses)

    def candidates(self, person: Person) -> NDArray[Any] | int:
        return sum(self.chosen(person).T)  # NumPy is slow along so short an axis

    def observe(self, person: Person, scored: Flags) -> Columns:
        members = (
            self.classes(person).T[:, None] == np.arange(self.drifts)[:, None]
        )  # [response, drift, trial]
        chosen = members & self.chosen(person).T[:, None]
        counts = {"runners": members.sum(0, np.uint8).T, "chosen": chosen.sum(0, np.uint8).T}
        return super().observe(person, scored) | counts
