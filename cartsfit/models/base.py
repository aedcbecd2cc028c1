"""What the rest of the program asks of a model. Most models extend WienerModel or RaceModel instead."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.parameters import Parameter
from cartsfit.design.slopes import NoSlopes, Slopes
from cartsfit.errors import InputError
from cartsfit.models.chart import Step
from cartsfit.models.presentation import Presentation
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Section, Spec
from cartsfit.trials import Column, Person, Source, Trials

Flags = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]
Encoded = Any  # everything that the likelihood sees of one person
# (each row's person, values[row, parameter, chain], wanted[row, chain]) -> totals[row, chain]
Likelihood = Callable[[NDArray[np.int64], Floats, Flags], Floats]


class Model(Presentation, ABC):
    parameters: Sequence[Parameter]
    Options: ClassVar[type[Section]] = Section
    segment: str | None = None  # the column at whose every change the model's state starts afresh
    latent: tuple[str, ...] = ()  # the states that `evaluate` writes
    cells: tuple[tuple[str, ...], ...] = ((),)  # the breakdowns that `predict` makes by default
    outcomes: tuple[str, ...] = ()  # columns whose values a filter may not select on
    slopes: Slopes = NoSlopes()  # set by the study, from the spec's formulas
    version = 2  # raise it when the likelihood changes, so that stored draws are not added to
    planned = False  # the trials have no outcomes yet, since they are to be simulated
    published = False  # the spec asks for the papers' priors
    format_1 = False  # the study is built to open results of that format
    pooling = "group"  # the default; the study then sets what it chose
    least_pooled = 1  # by default groups are pooled if each has so many people
    chance: float | None = None  # the accuracy of guessing
    deadline: float | None = None  # seconds
    censored_at: float | None = None  # seconds: the deadline, or an earlier bound in data.score_where
    rt_up_to = math.inf  # that bound alone
    source_digest = ""  # of a user's model: changes with its file, and with what that imports
    rt_min = 0.0
    nanoseconds = 10.0  # roughly, for one trial of one chain
    unimodal = False  # the likelihood is known to have one peak, so no others are searched for

    def __init__(self, name: str, options: Any) -> None:
        self.name = name
        self.options = options

    @abstractmethod
    def read_columns(self, source: Source) -> Sequence[Column]:
        """The columns to read."""

    def settle(self, trials: Trials) -> None:
        """Check the data as a whole, and fill in the options whose defaults depend on them."""

    def active_parameters(self) -> Sequence[Parameter]:
        return self.parameters

    def link(self, person: Person, scored: Flags, parameter: Parameter) -> Link:
        """The parameter's link for this person."""
        return parameter.link

    def scored(self, person: Person, eligible: Flags) -> Flags:
        """The trials that count, out of those that `score_where` and `rt_min` leave."""
        return eligible

    def from_others(self, person: Person, scored: Flags) -> str:
        """A digest of whatever this person's likelihood takes from other people's data."""
        return ""

    @abstractmethod
    def encode(self, person: Person, scored: Flags) -> Encoded: ...

    @abstractmethod
    def likelihood(self, people: Sequence[Encoded]) -> Likelihood: ...

    def rough_likelihood(self, people: Sequence[Encoded]) -> Likelihood:
        """A faster approximation, if there is one. The sampler steps by it, and corrects by the exact one."""
        return self.likelihood(people)

    @abstractmethod
    def trace(self, person: Person, scored: Flags, values: Floats) -> dict[str, Floats]:
        """`log_likelihood` and the latent states, each [draw, trial], at values[draw, parameter]."""

    @abstractmethod
    def simulate(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Columns:
        """The outcome columns, each [draw, trial], on this person's own sequence."""

    def twin(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Person:
        """The person with simulated outcomes, at values[parameter]."""
        outcomes = {
            name: drawn[0] for name, drawn in self.simulate(person, scored, values[None], rng).items()
        }
        return replace(person, columns={**person.columns, **outcomes})

    def notes(self, person: Person) -> list[str]:
        """What a user should know of the model as the spec has left it, judged on one person's trials."""
        return []

    def cost(self, parameters: Sequence[Parameter]) -> float:
        """`nanoseconds`, where that depends on which parameters are free."""
        return self.nanoseconds

    def not_generative(self) -> list[str]:
        """Settings under which even a right posterior gives uneven ranks."""
        return []

    def chart(self, person: Person) -> Sequence[Step]:
        """Changes of coordinates that make a lone person's posterior rounder. They never change its law."""
        return ()

    def jumps(self, person: Person) -> Sequence[Mapping[str, Sequence[float]]]:
        """Where to look for modes. Each jump sets some of the chart's coordinates to one of these values."""
        return ()

    def features(self, person: Person, values: Mapping[str, Any]) -> Sequence[Any]:
        """Functions of the parameters in which the log likelihood is nearly quadratic. Groups use them."""
        return ()

    def ratios(self, person: Person, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Quantities to report beside the parameters."""
        return {}

    def describe(self, person: Person) -> Columns:
        """Design columns that follow from the sequence of trials."""
        return {}

    def formula_rows(self, person: Person, names: Collection[str]) -> Person:
        """The rows that formulas in these variables are read on. A race has one for each accumulator."""
        return person

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        """1 or 0 for each outcome, and NaN where there was no response or none is correct."""
        return np.full(outcomes["rt"].shape, np.nan)

    def is_graded(self, person: Person) -> bool:
        """Whether responses can be correct."""
        return type(self).accuracy is not Model.accuracy

    @classmethod
    def stand_ins(cls, spec: Spec, source: Source) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """For trials with no outcomes yet: the constant columns and the options that reading them needs."""
        return None if any(map(source.has, ("rt", "response"))) else ({}, {})

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        """One person's trials in the task's own design, without outcomes."""
        raise InputError("this model has no design of its own: leave out simulate.groups to use your data's")
