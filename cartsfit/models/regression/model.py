"""The regression model: its options, its columns, and the way between an outcome and its column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cartsfit.design.formula import evaluate, parse, sides_of, variables_of
from cartsfit.design.group import INTERCEPT
from cartsfit.design.parameters import Parameter
from cartsfit.design.table import Table
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.linear_model import LinearModel
from cartsfit.models.regression.parameters import OUTCOME, RESIDUAL_SD, parameters_of
from cartsfit.models.regression.presentation import RegressionPresentation
from cartsfit.models.tasks import car
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase, Section, Spec
from cartsfit.spec.validation import validate
from cartsfit.trials import Column, Person, Source, Trials, expressions, names_in
from cartsfit.trials.records import about
from cartsfit.trials.source import IDENTIFIERS

RESERVED = ("chain", "draw", "converged", "log_likelihood", RESIDUAL_SD.name)  # columns of the draws
MOST_CELL_VALUES = 12  # `predict` breaks down by the variables that have no more values than this
_FROM_RESPONSE = ("old", "correct")
CAR_DERIVED = (*car.DESCRIBED, "d_recombined", "d_new", *_FROM_RESPONSE)
# What can be undone, to simulate the column behind an outcome.
SCALES = {"": (np.positive, np.positive), "log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
_SCALED = re.compile(r"(?:np\.)?(log|log1p)\(`?([^`()]+)`?\)")


class RegressionOptions(Section):
    formula: str = Field(description="As in R: log1p(rt) ~ new + recombined.")
    family: Annotated[Literal["linear", "logistic"] | None, AnyCase] = Field(
        None, description="Default: logistic where the outcome is always 0 or 1."
    )
    where: str | None = Field(None, description="The trials to fit. It may name derived columns.")


class Regression(RegressionPresentation, LinearModel):
    Options = RegressionOptions
    segment = None
    nanoseconds = 1.0
    unimodal = True

    def __init__(self, name: str, options: Any) -> None:
        super().__init__(name, options)
        with about("options.formula"):
            self.left, self.right = sides_of(options.formula)
            self.outcome_variables, self.predictor_variables = map(variables_of, (self.left, self.right))
        self.parameters = [replace(OUTCOME, formula=self.right)]

    @classmethod
    def stand_ins(cls, spec: Spec, source: Source) -> tuple[dict[str, Any], dict[str, Any]] | None:
        model = cls(spec.model, validate(cls.Options, spec.options, "options"))
        name = next(iter(model.outcome_variables), "participant")
        if source.has(name) or (name in _FROM_RESPONSE and source.has("response")):
            return None
        family = model.options.family or ("logistic" if name in _FROM_RESPONSE else "linear")
        if name in _FROM_RESPONSE and source.has("item_a"):
            return {"response": "old"}, {"family": family}
        return {name: model._planned_outcome(spec) if family == "linear" else 1.0}, {"family": family}

    def _planned_outcome(self, spec: Spec) -> float:
        """The intercept, which should pass any bound on the outcome."""
        asked = spec.simulate
        given = {name: each.fixed for name, each in spec.parameters.items() if each.fixed is not None}
        for values in (*(each.values for each in asked.groups.values()), asked.values):
            given |= values
        given |= asked.effects.get(OUTCOME.name, {})
        has_intercept = "1" in map(str, parse(self.right))
        if given.pop(RESIDUAL_SD.name, None) is None or (has_intercept and INTERCEPT not in given):
            raise InputError(
                f"simulate: with no data, nothing says what scale {self.left} has. Give simulate.values"
                " for Intercept and residual_sd, or set options.family: logistic"
            )
        natural = SCALES[self._source[0] if self._source else ""][1]
        with np.errstate(over="ignore"):
            return float(natural(given.get(INTERCEPT, np.mean(list(given.values()) or 1.0))))

    def read_columns(self, source: Source) -> Sequence[Column]:
        named = [*self.outcome_variables, *self.predictor_variables, *names_in(self.options.where or "1")]
        # A file's own column comes before a derived one of its name.
        derived = [name for name in named if name in CAR_DERIVED and not source.has(name)]
        self.is_car = all(map(source.has, ("item_a", "item_b", "response"))) and (
            bool(derived) or any(label.casefold() in car.RESPONSES for label in source.distinct("response"))
        )
        self.derived = derived if self.is_car else []
        columns = [Column("rt", "number", required="rt" in named, nullable=True)]
        if self.is_car:
            self.segment, self.rt_min = "block", car.RT_MIN
            columns += [*car.ITEMS, Column("response", nullable=True, levels=car.RESPONSES)]
        known = {*IDENTIFIERS, *self.derived, *(column.name for column in columns)}
        return columns + [
            Column(name, "auto", nullable=True) for name in dict.fromkeys(named) if name not in known
        ]

    def settle(self, trials: Trials) -> None:
        variables = [*self.outcome_variables, *self.predictor_variables]
        table = Table.of(trials.people, [*variables, *names_in(self.options.where or "1")], self._car_columns)
        kept = self._kept(table, variables)
        with about("options.formula"):
            outcome = self._evaluate_outcome(table, kept)
            predictors = evaluate(self.right, table, kept, strict=not self.format_1)
        for term in set(predictors.columns) & set(RESERVED):
            raise InputError(f"options.formula: results have a column {term!r} already; write I({term})")
        family = self._family(outcome[kept])
        self.options = self.options.model_copy(update={"family": family})
        self.parameters = parameters_of(
            self.right, predictors, outcome, kept, table.starts, family, self.published
        )
        # By a trial's place in the input, which a simulated twin shares with the real one. NaN: not scored.
        rows = np.concatenate([person.rows for person in trials.people])
        self.by_row = np.full(rows.max() + 1, np.nan)
        self.by_row[rows[kept]] = outcome[kept]
        shown = [name for name in self.predictor_variables if name not in ("rt", *_FROM_RESPONSE)]
        self.cells = (
            tuple(name for name in shown if len(np.unique(table.columns[name][kept])) <= MOST_CELL_VALUES),
        )
        self.outcome_scale = f"{family} {self.left}"

    def _kept(self, table: Table, variables: Sequence[str]) -> Flags:
        """The trials that pass every filter and have a value for each of the formula's variables."""
        kept = np.concatenate(
            [one.wanted & ~(one.columns.get("rt", np.inf) <= np.float64(self.rt_min)) for one in table.people]
        )
        if self.options.where:
            with about("options.where"):
                kept &= expressions.evaluate(self.options.where, table.columns, table.levels, len(kept))
        with about("options.formula"):
            for name in () if self.format_1 else self.predictor_variables:
                table.refuse_missing_covariate(name, kept & table.filled(self.outcome_variables))
        if not (kept := kept & table.filled(variables)).any():
            raise InputError(
                "no trial is left to score: look at options.where, data.score_where, data.rt_min, and for"
                f" empty cells in {', '.join(variables)}"
            )
        return kept

    def _evaluate_outcome(self, table: Table, kept: Flags) -> Floats:
        found = evaluate(f"0 + {self.left}", table, kept)
        if len(found.values) != 1 or not found.numeric:
            raise InputError(
                f"the outcome {self.left!r} holds labels; data.values can make them 0 and 1, as in"
                f" {{{self.left}: {{1: left, 0: right}}}}"
            )
        return next(iter(found.values.values()))

    def _family(self, outcomes: Floats) -> str:
        low, high, binary = outcomes.min(), outcomes.max(), np.isin(outcomes, (0, 1))
        if self.options.family == "logistic" and not binary.all():
            raise InputError(
                f"options.family is logistic, but {self.left} is not always 0 or 1: it is also"
                f" {outcomes[~binary][0]:g}"
            )
        if not (self.options.family or binary.all()) and low < high and np.isin(outcomes, (low, high)).all():
            raise InputError(
                f"options.formula: {self.left} is always {low:g} or {high:g}. For a logistic model write the"
                f" outcome as I({self.left} == {high:g}), or recode it with data.values; for a linear one set"
                " options.family: linear"
            )
        return self.options.family or ("logistic" if binary.all() else "linear")

    def active_parameters(self) -> Sequence[Parameter]:
        return self.parameters[1:]

    def _car_columns(self, person: Person) -> Columns:
        response = person.columns["response"]
        described = car.describe(person)
        return described | {
            **{f"d_{name}": -described[name] for name in ("recombined", "new")},
            "old": np.where(response < 0, np.nan, response),
            "correct": np.where(response < 0, np.nan, response == described["intact"]),
        }

    def describe(self, person: Person) -> Columns:
        columns = self._car_columns(person) if self.is_car else {}
        outcomes = set(_FROM_RESPONSE) - set(self.predictor_variables)
        return {name: values for name, values in columns.items() if name not in outcomes}

    def scored(self, person: Person, eligible: Flags) -> Flags:
        # An RT that is missing, or simulated and negative, is no fast guess.
        untimed = ~(person.columns.get("rt", np.nan) > np.float64(0))
        answered = person.columns["response"] >= 0 if self.is_car else True
        return ~np.isnan(self.by_row[person.rows]) & (eligible | untimed) & answered

    @property
    def _source(self) -> tuple[str, str] | None:
        """The scale and the column of an outcome that is no more than that."""
        outcome = re.sub(r"\blog\((.+) \+ 1\)$", r"log1p(\1)", self.left)
        found = _SCALED.fullmatch(outcome)
        scale, name = found.groups() if found else ("", outcome.strip("`"))
        return (scale, name) if self.outcome_variables == (name,) else None

    def regressand(self, person: Person) -> Floats:
        if self._source is None:
            return self.by_row[person.rows]
        scale, name = self._source  # read afresh, since this may be a simulated twin
        column = self._car_columns(person)[name] if name in self.derived else person.columns[name]
        with np.errstate(all="ignore"):
            return SCALES[scale][0](column.astype(float))

    def from_others(self, person: Person, scored: Flags) -> str:
        """Through center() and its kin. Rounded, because CPUs differ in the last bits."""
        columns = np.column_stack([self.slopes.weights(person), self.regressand(person)])
        return " ".join(f"{total:.7g}" for total in np.square(columns[scored]).sum(axis=0))

    def trace(self, person: Person, scored: Flags, values: Floats) -> dict[str, Floats]:
        return {
            name: np.where(scored, each, np.nan)
            for name, each in super().trace(person, scored, values).items()
        }

    def outcome(self, person: Person, choices: NDArray[np.int64], values: Floats) -> Columns:
        """Trials that are not scored keep their outcomes. In a plan they have none."""
        if self._source is None:
            raise InputError(
                f"options.formula: {self.left} cannot be simulated; that takes an outcome that is a column,"
                " or its log() or log1p()"
            )
        (scale, name), linear = self._source, self.options.family == "linear"
        drawn = SCALES[scale][1](values) if linear else values
        if name in self.derived:
            if name not in _FROM_RESPONSE or linear:
                raise InputError(
                    f"options.formula: a {self.options.family} model of {name!r} draws no responses"
                )
            drawn = drawn == self.describe(person)["intact"] if name == "correct" else drawn
            name = "response"
        dtype = np.dtype(float) if linear else person.columns[name].dtype
        unscored = (np.nan if dtype.kind == "f" else -1) if self.planned else person.columns[name]
        drawn = np.where(self.scored(person, np.ones(len(person.rows), bool)), drawn, unscored)
        return {name: drawn.astype(dtype)}

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        if self.is_car and "response" in outcomes:
            return car.accuracy(person, outcomes["response"])
        name, values = next(iter(outcomes.items()))
        return np.where((name == "correct") & (values >= 0), values, np.nan)
