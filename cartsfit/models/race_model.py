"""The base of models whose trials end in a race among the responses."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cartsfit.models.base import Columns, Flags
from cartsfit.models.sequential import Contaminant, SequentialModel
from cartsfit.rules import race
from cartsfit.rules.draws import contaminate, draw_race
from cartsfit.rules.tally import GUESS_WINDOW
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Section
from cartsfit.trials import Person


class RaceOptions(Section):
    contaminant: Contaminant = 0.05


class RaceModel(SequentialModel):
    """Unless `classes` is overridden, the recursion gives one drift for each of `responses`, in order."""

    Options: ClassVar[type[RaceOptions]] = RaceOptions

    @property
    def drifts(self) -> int:
        return len(self.responses)

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return 2 + self.drifts

    def classes(self, person: Person) -> NDArray[np.int8]:
        """[trial, response]: which of the recursion's drifts that response has."""
        return np.tile(np.arange(self.drifts, dtype=np.int8), (len(person.wanted), 1))

    def chosen(self, person: Person) -> Flags:
        """[trial, response]: whether that response may be the one given."""
        return person.columns["response"][:, None] == np.arange(len(self.responses))

    def answered(self, person: Person) -> Flags:
        return person.columns["response"] >= 0

    def outcome(self, response: NDArray[np.int64]) -> Columns:
        return {"response": response}

    def scored(self, person: Person, eligible: Flags) -> Flags:
        return eligible & self.answered(person)

    def observe(self, person: Person, scored: Flags) -> NDArray[np.void]:
        return race.observe(
            self.classes(person), self.chosen(person), person.columns["rt"], scored, self.drifts
        )

    def simulate(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Columns:
        inputs, classes = self.run_trace(person, np.zeros_like(scored), values)[..., 1:], self.classes(person)
        drawn = draw_race(inputs, classes, rng)
        response, rt = contaminate(drawn, self.options.contaminant, classes.shape[1], GUESS_WINDOW, rng)
        return {**self.outcome(response), "rt": rt}
