"""The base of models of a response and its RT: guesses, deadlines and censoring."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.learning import LearningModel
from cartsfit.models.sequential import CONTAMINANT
from cartsfit.models.tasks import car
from cartsfit.models.tasks.base import CORRECT
from cartsfit.models.timed_presentation import TimedPresentation
from cartsfit.rules.guesses import WINDOW, Guesses
from cartsfit.rules.tally import CENSORED, LEAST_CONTAMINANT, RESPONDED, UNSCORED
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase, Section
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.other_units import other_unit
from cartsfit.trials.records import some_of
from cartsfit.trials.response_times import SLOWEST_USUAL

LOGGING_SLACK = 0.1  # seconds by which a logged RT may exceed the deadline
MAX_RESPONSES = 64
_NO_DEADLINE = (
    "a response is missing. Set options.deadline to the task's deadline in seconds to score it as a timeout,"
    " or to none to leave it unscored (which biases slow people)"
)


def word_or(word: str, numbers: str) -> WrapValidator:
    def check(raw: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(raw)
        except ValidationError:
            raise ValueError(f"should be {word}, or {numbers}, not {raw!r}") from None

    return WrapValidator(check)


def _not_vanishing(share: Any) -> Any:
    if share != "estimate" and 0 < share < LEAST_CONTAMINANT:
        raise ValueError(f"should be 0 or at least {LEAST_CONTAMINANT:g}")
    return share


Seconds = Annotated[float, Field(gt=0, lt=100)]
SECONDS = "seconds between 0 and 100"
_Rate = Annotated[float, Field(ge=0, lt=1)] | Literal["estimate"]


class TimedOptions(Section):
    contaminant: Annotated[
        _Rate, word_or("estimate", "a share from 0 to under 1"), AnyCase, AfterValidator(_not_vanishing)
    ] = Field("estimate", description="The share of guesses: a parameter of each person, or a fixed number.")
    deadline: Annotated[Seconds | Literal["none"] | None, word_or("none", SECONDS), AnyCase] = Field(
        None, description="Seconds, to score a missing response as a timeout; none leaves it unscored."
    )


def refuse(person: Person, faulty: Flags, column: str, problem: str) -> None:
    """Raise at the first faulty trial, unless `score_where` leaves it out."""
    if (faulty := faulty & person.wanted).any():
        raise person.error(int(faulty.argmax()), column, problem)


def _in_other_units(people: Sequence[Person], segment: str | None) -> str:
    found = [
        f"participant {person.participant!r} {problem}"
        for person in people
        if (problem := other_unit(person, segment))
    ]
    return f"{some_of(found, separator='; ')}. Convert those RTs, or leave them out with data.exclude"


class TimedModel(TimedPresentation, LearningModel):
    Options: ClassVar[type[TimedOptions]] = TimedOptions
    responses: tuple[str, ...]
    outcomes = ("response", "correct", "rt")
    usual_contaminant: float  # for values that come without one
    by_accuracy = False  # the outcome is the column `correct`, and not `response`
    caps_rts = (
        False  # with no deadline, guesses are flat and an RT over 5 s counts as 5 s, as Lumosity has it
    )
    rt_cap = math.inf  # a slower RT counts as this

    def read_columns(self, source: Source) -> Sequence[Column]:
        own = [each for each in self.columns if each.name not in ("response", "rt")]
        if self.responses == car.RESPONSES and {"item_a", "item_b"} <= {each.name for each in own}:
            self.rt_min = self.rt_min or car.RT_MIN
        fed_back = self.feedback_columns or ()
        drawn = (
            [] if self.planned else [replace(each, nullable=True) for each in own if each.name in fed_back]
        )
        return [*self.read_outcomes(), *drawn, *(each for each in own if each.name not in fed_back)]

    def read_outcomes(self) -> Sequence[Column]:
        choice = Column("correct", "flag") if self.by_accuracy else Column("response", levels=self.responses)
        return () if self.planned else (replace(choice, nullable=True), Column("rt", "number", nullable=True))

    def settle(self, trials: Trials) -> None:
        asked = self.options.deadline
        self.options = self.options.model_copy(update={"deadline": asked or "none"})
        self.deadline = None if asked in (None, "none") else asked
        self.fixed_contaminant = 0.0 if self.options.contaminant == "estimate" else self.options.contaminant
        self.chance, deadline = 1 / self.choices, self.deadline or math.inf
        self.settle_timing(trials.rt_up_to)
        limit = min(deadline, self.rt_up_to)
        self.censored_at = limit if limit < math.inf else None
        for person in () if self.planned else trials.people:
            answered, rt = self.answered(person), person.columns["rt"]
            refuse(person, answered & np.isnan(rt), "rt", "there is a response but no RT")
            late = answered & (rt > deadline + LOGGING_SLACK) & (rt <= self.rt_up_to)
            if (late & person.wanted & (rt > SLOWEST_USUAL)).any() and other_unit(person, self.segment):
                raise InputError(_in_other_units(trials.people, self.segment))
            refuse(person, late, "rt", f"the RT is past options.deadline ({deadline:g} s)")
            if asked is None and self.censored_at is None:
                refuse(person, ~answered, "response" if "response" in person.columns else "rt", _NO_DEADLINE)
            for name in self.feedback_columns or ():
                values = person.columns[name]
                if (empty := answered & (np.isnan(values) if values.dtype.kind == "f" else values < 0)).any():
                    raise person.error(int(empty.argmax()), name, "the value is missing")

    def settle_timing(self, rt_up_to: float) -> None:
        """Set the guesses' distribution, and the RT past which a response is censored."""
        self.rt_up_to, tail = rt_up_to, self.options.contaminant == "estimate"
        self.guesses = Guesses(self.choices, tail, self.deadline or math.inf)
        if self.caps_rts and not self.deadline and not (tail and rt_up_to < math.inf):
            self.rt_cap, self.guesses = WINDOW, self.guesses._replace(tail=False)
            self.rt_up_to = rt_up_to if rt_up_to < WINDOW - 1e-9 else math.inf  # the cap leaves none beyond

    @property
    def choices(self) -> int:
        return len(self.responses)

    def active_parameters(self) -> Sequence[Parameter]:
        return [*self.parameters, *([CONTAMINANT] if self.options.contaminant == "estimate" else [])]

    def given(self, person: Person) -> NDArray[Any]:
        """Each trial's response, or whether it was correct; -1 for none."""
        return person.columns["correct" if self.by_accuracy else "response"]

    def answered(self, person: Person) -> Flags:
        timed = person.columns["rt"] > 0 if self.by_accuracy else True  # a timeout is often logged as wrong
        return (self.given(person) >= 0) & timed

    def candidates(self, person: Person) -> NDArray[Any] | int:
        """How many responses each trial's record could stand for."""
        return 1

    def scored(self, person: Person, eligible: Flags) -> Flags:
        if "rt" not in person.columns:
            return eligible
        # Programs log all sorts of RTs for a timeout, so rt_min does not apply to one.
        return np.where(self.answered(person), eligible, person.wanted & (self.censored_at is not None))

    def observe(self, person: Person, scored: Flags) -> Columns:
        rt, limit = person.columns["rt"], self.censored_at or 0.0
        censored = ~self.answered(person) | (rt > self.rt_up_to)
        time = np.where(censored, limit, np.minimum(rt, self.rt_cap))
        density = self.guesses.density(time) * self.candidates(person)
        return {
            "rt": time,
            "guess": np.where(censored, self.guesses.survival(limit), density)
            * (self.options.contaminant != 0),
            "status": np.where(scored, np.where(censored, CENSORED, RESPONDED), UNSCORED).astype(np.uint8),
        }

    def outcome(self, person: Person, choices: NDArray[np.int64], values: Floats) -> Columns:
        if self.by_accuracy:
            return {"correct": np.where(choices < 0, -1, choices == CORRECT).astype(np.int8), "rt": values}
        return {"response": choices.astype(np.int32), "rt": values}

    def twin(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Person:
        if "rt" not in person.columns:  # a plan, so no response has been given yet
            blank = self.outcome(person, np.full(len(scored), -1), np.full(len(scored), np.nan))
            levels = {"response": self.responses} if "response" in blank else {}
            for column in (each for each in self.columns if each.name in (self.feedback_columns or ())):
                blank[column.name] = np.zeros(len(scored), _TYPES[column.kind])
                levels |= {column.name: column.levels} if column.levels else {}
            person = replace(person, columns={**person.columns, **blank}, levels={**person.levels, **levels})
        return super().twin(person, scored, values, rng)


_TYPES = {"label": np.int32, "flag": np.int8, "number": np.float64, "auto": np.float64}
