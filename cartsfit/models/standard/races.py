"""The base of the standard races, whose formulas can tell a trial's accumulators apart."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.encoding import patterns_of
from cartsfit.models.race_model import RaceModel
from cartsfit.models.standard import kernel
from cartsfit.models.standard.base import StandardModel
from cartsfit.trials import Person
from cartsfit.trials.records import some_of


class StandardRace(StandardModel, RaceModel):
    """Its last parameter is t0."""

    decide: Callable[..., None]

    @property
    def recursion(self) -> Any:
        return kernel.race_recursion(self.decide, "t0" not in self.slopes.parameters)

    def cost(self, parameters: Sequence[Parameter]) -> float:
        return super().cost(parameters) * self.choices / 2

    def formula_rows(self, person: Person, names: Collection[str]) -> Person:
        count, calls = self.choices, self.task.calls(person)
        if "matches" in names and "matches" not in calls:
            raise InputError(
                "a race's `matches` needs a column 'stimulus' that holds the correct response:"
                f" {some_of(list(map(repr, self.responses)))}. data.columns and data.values can make one,"
                " and data.columns: {response: null} models a column 'correct' instead."
                " Where none is correct, give v a formula, as in parameters: {v: {formula: accumulator}}"
            )
        known = {**(self.describe(person) if names else {}), **person.columns}
        columns = {name: known[name].repeat(count) for name in names if name in known}
        accumulator = np.tile(np.arange(count, dtype=np.int32), len(person.rows))
        columns |= {name: 1.0 * (accumulator == calls[name].repeat(count)) for name in names if name in calls}
        return replace(
            person,
            columns={**columns, "accumulator": accumulator},
            levels={**person.levels, "accumulator": self.responses},
            starts=count * person.starts,
            wanted=person.wanted.repeat(count),
            rows=person.rows.repeat(count),
        )

    def classes(self, person: Person) -> NDArray[np.int8]:
        """An accumulator's class is the first place of its pattern among the trial's sorted ones."""
        weights = self.slopes.weights(self.formula_rows(person, ()))
        guessing = weights[:, np.equal(self.slopes.parameters, "contaminant")] if weights.size else weights
        if np.ptp(guessing.reshape(len(person.rows), self.choices, guessing.shape[1]), axis=1).any():
            raise InputError(
                "parameters.contaminant.formula: guesses belong to a trial, not to an accumulator"
            )
        patterns = patterns_of(weights)[1].reshape(-1, self.choices)
        return (patterns[:, None] < patterns[..., None]).sum(axis=-1, dtype=np.int8)
