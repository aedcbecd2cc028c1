"""The regression model: its options, its columns, and the way between an outcome and its column."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cartsfit.design.formula import Formula
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Encoded, Flags, Likelihood, Model
from cartsfit.models.regression import kernel
from cartsfit.models.regression.parameters import RESIDUAL_SD, parameters_of
from cartsfit.models.regression.presentation import RegressionPresentation
from cartsfit.models.regression.table import build_matrix
from cartsfit.models.tasks import car
from cartsfit.models.tcm.model import TemporalContext
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase, Section
from cartsfit.trials import Column, Person, Source, Trials, names_in
from cartsfit.trials.source import IDENTIFIERS

RESERVED = ("chain", "draw", "converged", "log_likelihood", RESIDUAL_SD)  # columns of the draws
MOST_CELL_VALUES = 12  # `predict` breaks down by the variables that have no more values than this
CAR_DERIVED = (*car.DESCRIBED, "d_recombined", "d_new", "old", "correct")
# What can be undone, to simulate the column behind an outcome.
SCALES = {"": (np.positive, np.positive), "log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
_SCALED = re.compile(r"(?:np\.)?(log|log1p)\(`?([^`()]+)`?\)")


class RegressionOptions(Section):
    formula: str = Field(description="As in R: log1p(rt) ~ new + recombined.")
    family: Annotated[Literal["linear", "logistic"] | None, AnyCase] = Field(
        None, description="Default: logistic where the outcome is always 0 or 1."
    )
    where: str | None = Field(None, description="The trials to fit. It may name derived columns.")


class Regression(RegressionPresentation, Model):
    Options = RegressionOptions
    latent = ("linear_predictor",)
    nanoseconds = 1.0

    def read_columns(self, source: Source) -> Sequence[Column]:
        self.formula = Formula.read(self.options.formula)
        for name in self.formula.variables:
            if name in IDENTIFIERS:
                raise InputError(
                    f"options.formula: each {name} has coefficients of its own, so {name!r} cannot be a term."
                    f" To regress on that column, rename it: data.columns: {{kind: {name}, {name}: ''}}"
                )
        self.is_car = all(map(source.has, ("item_a", "item_b", "response")))
        columns = [Column("rt", "number", required=False, nullable=True)]
        if self.is_car:
            self.segment, self.rt_min = TemporalContext.segment, TemporalContext.rt_min
            response = Column("response", nullable=True, levels=TemporalContext.responses)
            columns += [*TemporalContext.columns, response]
        self.least_rt = self.rt_min if source.data.rt_min is None else source.data.rt_min
        named = dict.fromkeys([*self.formula.variables, *names_in(self.options.where or "1")])
        # A file's own column comes before a derived one of its name.
        self.derived = [
            name for name in named if self.is_car and name in CAR_DERIVED and not source.has(name)
        ]
        if "rt" in named and not source.has("rt"):
            raise source.missing("rt")
        known = {*IDENTIFIERS, *self.derived, *(column.name for column in columns)}
        return columns + [Column(name, "auto", nullable=True) for name in named if name not in known]

    def settle(self, trials: Trials) -> None:
        self.matrix = build_matrix(trials, self.formula, self.options.where, self.least_rt, self._columns)
        binary = np.isin(self.matrix.outcome, (0, 1))
        if self.options.family == "logistic" and not binary.all():
            raise InputError(
                f"options.family is logistic, but {self.formula.outcome} is not always 0 or 1:"
                f" it is also {self.matrix.outcome[~binary][0]:g}"
            )
        family = self.options.family or ("logistic" if binary.all() else "linear")
        self.options = self.options.model_copy(update={"family": family})
        for term in set(self.matrix.terms) & set(RESERVED):
            raise InputError(f"options.formula: results have a column {term!r} already; write I({term})")
        self.parameters = parameters_of(self.matrix, family)
        few = [name for name, count in self.matrix.distinct_values.items() if count <= MOST_CELL_VALUES]
        self.cells = (tuple(name for name in few if name not in ("rt", "old", "correct")),)
        self.outcome_scale = f"{family} {self.formula.outcome}"

    def _columns(self, person: Person) -> Columns:
        derived = self._car_columns(person) if self.derived else {}
        return {**person.columns, **{name: derived[name] for name in self.derived}}

    def _car_columns(self, person: Person) -> Columns:
        response = person.columns["response"]
        outcomes = {
            "old": np.where(response < 0, np.nan, response),
            "correct": car.accuracy(person, response),
        }
        return self.describe(person) | outcomes

    def describe(self, person: Person) -> Columns:
        if not self.is_car:
            return {}
        described = car.describe(person)
        return described | {f"d_{name}": -described[name] for name in ("recombined", "new")}

    def scored(self, person: Person, eligible: Flags) -> Flags:
        # An RT that is missing, or simulated and negative, is no fast guess.
        untimed = ~(person.columns.get("rt", np.nan) > np.float64(0))
        answered = person.columns["response"] >= 0 if self.is_car else True
        return self.matrix.kept(person) & (eligible | untimed) & answered

    @property
    def _source(self) -> tuple[str, str] | None:
        """The scale and the column of an outcome that is no more than that."""
        outcome = re.sub(r"\blog\((.+) \+ 1\)$", r"log1p(\1)", self.formula.outcome)
        found = _SCALED.fullmatch(outcome)
        scale, name = found.groups() if found else ("", outcome)
        return (scale, name) if self.formula.outcome_variables == (name,) else None

    def encode(self, person: Person, scored: Flags) -> Encoded:
        places = self.matrix.place[person.rows[scored]]
        if self._source is None:
            return self.matrix.predictors[places], self.matrix.outcome[places]
        scale, name = self._source  # read afresh, since this may be a simulated twin
        column = self._car_columns(person)[name] if name in self.derived else person.columns[name]
        return self.matrix.predictors[places], SCALES[scale][0](column[scored].astype(float))

    def from_others(self, person: Person, scored: Flags) -> str:
        """Through center() and its kin. Rounded, because CPUs differ in the last bits."""
        squares = np.square(np.column_stack(self.encode(person, scored))).sum(axis=0)
        return " ".join(f"{total:.7g}" for total in squares)

    def likelihood(self, people: Sequence[Encoded]) -> Likelihood:
        return kernel.bind(people)

    def trace(self, person: Person, scored: Flags, values: Floats) -> dict[str, Floats]:
        predictors, outcome = self.encode(person, scored)
        eta, sd = values[:, : len(self.matrix.terms)] @ predictors.T, values[:, -1:]
        traced = np.full((2, len(values), len(scored)), np.nan)
        if self.options.family == "linear":
            traced[..., scored] = kernel.linear(eta, 1, outcome, 0, sd**-2.0, np.log(sd)), eta
        else:
            traced[..., scored] = kernel.logistic(eta, 1, outcome), eta
        return {"log_likelihood": traced[0], "linear_predictor": traced[1]}

    def simulate(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Columns:
        """Trials that are not scored keep their outcomes."""
        if self._source is None:
            raise InputError(
                f"options.formula: {self.formula.outcome} cannot be simulated; that takes an outcome that is"
                " a column, or its log() or log1p()"
            )
        scale, name = self._source
        eta = self.trace(person, scored, values)["linear_predictor"][:, scored]
        if self.options.family == "linear":
            drawn = SCALES[scale][1](eta + values[:, -1:] * rng.standard_normal(eta.shape))
        else:
            drawn = rng.logistic(size=eta.shape) < eta
        if name in self.derived:
            if name not in ("old", "correct") or self.options.family == "linear":
                raise InputError(
                    f"options.formula: a {self.options.family} model of {name!r} draws no responses"
                )
            drawn = drawn == self.describe(person)["intact"][scored] if name == "correct" else drawn
            name = "response"
        kind = float if self.options.family == "linear" else person.columns[name].dtype
        outcomes = np.tile(person.columns[name].astype(kind), (len(values), 1))
        outcomes[:, scored] = drawn
        return {name: outcomes}

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        if self.is_car and "response" in outcomes:
            return car.accuracy(person, outcomes["response"])
        name, values = next(iter(outcomes.items()))
        return np.where((name == "correct") & (values >= 0), values, np.nan)
