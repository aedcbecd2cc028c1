"""What a kind of trial table holds: its responses, the correct one of each trial, and its design columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.priors import Floats
from cartsfit.trials import Column, Person, Trials

Codes = NDArray[Any]  # of a response on each trial, and NO_CALL where there is none
NO_CALL = -1
CORRECT = 1  # the code of the correct response, in a table that gives only accuracy
BY_ACCURACY = ("error", "correct")


class Task:
    responses: tuple[str, ...] = BY_ACCURACY
    by_accuracy = False  # the outcome is the column `correct`, and not `response`
    columns: Sequence[Column] = ()  # besides the outcomes
    segment: str | None = None
    rt_min = 0.0
    caps_rts = False  # see TimedModel
    cells: tuple[tuple[str, ...], ...] = ()  # the breakdowns that `predict` makes
    level_labels: Mapping[str, Mapping[Any, str]] = {}

    def check(self, trials: Trials) -> None:
        """Refuse what the columns' kinds alone do not."""

    def calls(self, person: Person) -> dict[str, Codes]:
        """The responses that each trial calls for, by their names in a race's formulas.

        `matches` is the correct one, where the table tells.
        """
        return {}

    def describe(self, person: Person) -> dict[str, NDArray[Any]]:
        return {}

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        given = outcomes["correct" if self.by_accuracy else "response"]
        called = self.calls(person).get("matches", NO_CALL)
        return np.where((given < 0) | (called < 0) | ~(outcomes["rt"] > 0), np.nan, given == called)
