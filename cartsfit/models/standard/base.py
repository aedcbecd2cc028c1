"""What the standard models share: any kind of table, and trials that are sorted and counted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.encoding import Encoded, Indices, distinct_rows, records
from cartsfit.models.sequential import CONTAMINANT
from cartsfit.models.tasks import car, switching
from cartsfit.models.tasks.base import Task
from cartsfit.models.tasks.plain import PlainTask
from cartsfit.models.timed import MAX_RESPONSES, TimedModel, TimedOptions
from cartsfit.spec.links import LOG
from cartsfit.spec.priors import Floats, parse_prior
from cartsfit.spec.schema import Lines
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.records import COUNTERS, some_of
from cartsfit.trials.spelling import value_key

T0 = Parameter("t0", LOG, typical=0.3, spread=0.15, closed=True)
# The tables that these models meet have often been trimmed of outliers, and then hold almost no guesses.
_GUESSES = replace(CONTAMINANT, mu=parse_prior("normal(-5, 2)"), prior=parse_prior("normal(-5, 2.25)"))
_MOST_CELL_LEVELS, _MOST_CROSSED = 12, 3  # of the columns that `predict` breaks trials down by
_TRIALS_PER_BLOCK, _BLOCKS = 100, 4  # of a simulated design


def _distinct(labels: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(value_key, labels)) - {""}) != len(labels) or len(labels) < 2:
        raise ValueError("should be two or more different labels, as in [left, right]")
    return labels


class StandardOptions(TimedOptions):
    responses: Annotated[Lines, AfterValidator(_distinct)] | None = Field(
        None, description="A diffusion's lower bound comes first. Default: the data's, in alphabetical order."
    )


class StandardModel(TimedModel):
    Options = StandardOptions
    segment: str | None = None
    task: Task
    slowdowns: ClassVar[Mapping[str, float]] = {}  # by the variability that brings each, unless it is 0

    def read_columns(self, source: Source) -> Sequence[Column]:
        asked = self.options.responses
        kinds = (car.CarTask, switching.SwitchingTask)
        self.task = task = next((kind for kind in kinds if kind.fits(source)), PlainTask)(
            source, asked, self.planned
        )
        if not 2 <= len(task.responses) <= MAX_RESPONSES:
            raise InputError(
                f"the responses are {some_of(list(map(repr, task.responses))) or 'all missing'}, but there"
                f" should be 2 to {MAX_RESPONSES}. List them in options.responses"
            )
        self.responses, self.by_accuracy, self.caps_rts = task.responses, task.by_accuracy, task.caps_rts
        self.segment, self.rt_min, self.level_labels = task.segment, task.rt_min, task.level_labels
        self.options = self.options.model_copy(
            update={"responses": None if task.by_accuracy else task.responses}
        )
        return [*task.columns, *self.read_outcomes()]

    def settle(self, trials: Trials) -> None:
        self.task.check(trials)
        super().settle(trials)
        person, skipped = trials.people[0], (*self.outcomes, *COUNTERS)
        factors = [
            name
            for name, values in person.columns.items()
            if name not in skipped and 1 < len(np.unique(values)) <= _MOST_CELL_LEVELS
        ]
        self.cells = self.task.cells or (tuple(factors[:_MOST_CROSSED]),)

    def active_parameters(self) -> Sequence[Parameter]:
        active = (_GUESSES if each is CONTAMINANT else each for each in super().active_parameters())
        return [replace(each, by_trial=True) for each in active]

    def cost(self, parameters: Sequence[Parameter]) -> float:
        in_use = (each.name for each in parameters if each.fixed != 0)
        return self.nanoseconds * math.prod(self.slowdowns.get(name, 1.0) for name in in_use)

    def describe(self, person: Person) -> Columns:
        """With the correct response as `stimulus`, on a task's table that does not spell it out."""
        described = self.task.describe(person)
        if described and not self.by_accuracy:
            described["stimulus"] = np.array(self.responses)[self.task.calls(person)["matches"]]
        return described

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        return self.task.accuracy(person, outcomes)

    def is_graded(self, person: Person) -> bool:
        return "matches" in self.task.calls(person)

    def _arranged(self, person: Person, scored: Flags) -> tuple[Encoded, Indices | slice]:
        """Identical trials become one record, and records with the same parameters a run."""
        each = self._encoded(person, scored)
        patterns = np.sort(each.patterns.reshape(len(scored), -1))  # [trial, class]
        each.observed[~scored] = 0
        # The RT comes last, so that a run's branches on it are easy to predict.
        outcomes = structured_to_unstructured(each.observed, float)[:, ::-1]
        rows, places = distinct_rows(np.column_stack([patterns, outcomes]))
        observed = {name: each.observed[name][rows] for name in each.observed.dtype.names or ()}
        observed["repeats"] = np.bincount(places).astype(np.int32)

        patterns, lengths = patterns[rows], np.zeros(len(rows), np.int32)
        runs = np.append(distinct_rows(patterns)[0], len(rows))
        lengths[runs[:-1]] = np.diff(runs)
        trials = records({"patterns": patterns, "run": lengths}, len(rows))
        starts = runs if "contaminant" in self.slopes.parameters else runs[[0, -1]]
        first = np.ascontiguousarray(patterns[:, 0])
        return Encoded(trials, records(observed, len(rows)), first, starts, each.weights, each.bounds), places

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        trials = _TRIALS_PER_BLOCK * (segments or _BLOCKS)
        return {
            "block": 1 + np.arange(trials) // _TRIALS_PER_BLOCK,
            "stimulus": rng.permutation(np.resize(options.responses or ("left", "right"), trials)),
        }
