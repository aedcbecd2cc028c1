"""Everyone's trials as one design matrix, so that levels and center() mean the same for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.formula import Formula
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person, Trials, names_in
from cartsfit.trials.expressions import evaluate
from cartsfit.trials.source import IDENTIFIERS


@dataclass(frozen=True)
class DesignMatrix:
    """It is looked up by a trial's place in the input, which a simulated twin shares with the real one."""

    terms: tuple[str, ...]
    predictors: Floats  # [kept trial, term]
    outcome: Floats
    place: NDArray[np.int32]  # for each row of the input: its row here, or -1
    distinct_values: dict[str, int]  # of each variable on the formula's right side

    def kept(self, person: Person) -> Flags:
        return self.place[person.rows] >= 0


def build_matrix(
    trials: Trials,
    formula: Formula,
    where: str | None,
    rt_min: float,
    columns_of: Callable[[Person], Columns],
) -> DesignMatrix:
    """Keeps the trials that pass every filter and have a value for each of the formula's variables."""
    people = trials.people
    columns, levels = _stack(trials, [*formula.variables, *names_in(where or "1")], columns_of)
    kept = np.concatenate([_eligible(person, rt_min) for person in people])
    if where:
        kept &= evaluate(where, columns, levels, len(kept))
    for name in formula.variables:
        kept &= columns[name] >= 0 if name in levels else ~np.isnan(columns[name])
    if not kept.any():
        raise InputError(
            "no trial is left to score: look at options.where, data.score_where, data.rt_min, and for empty"
            f" cells in {', '.join(formula.variables)}"
        )
    columns = {name: columns[name][kept] for name in formula.variables}
    outcome, predictors, terms = formula.evaluate(columns, levels)
    rows = np.concatenate([person.rows for person in people])
    for name, values in zip((formula.outcome, *terms), (outcome, *predictors.T), strict=True):
        if (faulty := ~np.isfinite(values)).any():
            column = next((each for each in formula.variables if each in name), name)
            problem = f"{name} comes out as {values[faulty][0]}; options.where can leave such trials out"
            raise people[0].origins.error(int(rows[kept][faulty].min()), column, problem)
    _check_rank(predictors, terms)
    place = np.full(rows.max() + 1, -1, np.int32)
    place[rows[kept]] = np.arange(len(outcome))
    distinct = {name: len(np.unique(columns[name])) for name in formula.predictor_variables}
    return DesignMatrix(terms, np.ascontiguousarray(predictors), outcome, place, distinct)


def _eligible(person: Person, rt_min: float) -> Flags:
    return person.wanted & ~(person.columns.get("rt", np.inf) <= np.float64(rt_min))


def _stack(
    trials: Trials, names: Sequence[str], columns_of: Callable[[Person], Columns]
) -> tuple[Columns, dict[str, tuple[str, ...]]]:
    """Labels become codes, and everything else floats with NaN for an empty cell."""
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
    for person in trials.people:
        own = columns_of(person)
        for name, part in parts.items():
            part.append(
                np.full(len(person.rows), getattr(person, name) or "") if name in IDENTIFIERS else own[name]
            )
    columns, levels = {}, dict(trials.levels)
    for name in list(parts):
        values = np.concatenate(parts.pop(name))
        if values.dtype.kind == "U":
            labels, values = np.unique(values, return_inverse=True)
            levels[name] = tuple(labels.tolist())
        elif name not in levels:
            values = np.where(values < 0, np.nan, values) if values.dtype == np.int8 else values.astype(float)
        columns[name] = values
    return columns, levels


def _check_rank(predictors: Floats, terms: tuple[str, ...]) -> None:
    """The priors would hide this mistake, and report themselves as findings."""
    products = predictors.T @ predictors
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-300))
    cosines = products / np.outer(lengths, lengths)
    for count, term in enumerate(terms, 1):
        if np.linalg.eigvalsh(cosines[:count, :count])[0] < 1e-12:
            raise InputError(
                f"options.formula: on the scored trials {term!r} is constant or follows from the terms before"
                " it, so the data say nothing of it. Leave it out"
            )
