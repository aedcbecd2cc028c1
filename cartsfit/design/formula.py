"""A formula's variables, and its outcome and predictors on a table."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula as parse
from formulaic import SimpleFormula
from formulaic.transforms import TRANSFORMS
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.spec.priors import Floats

MAX_TERMS = 100
_FUNCTIONS = {"log1p": np.log1p, "sqrt": np.sqrt, "abs": np.abs}
_CATEGORICAL = re.compile(r"\bC\(\s*`?([^`,()]+?)`?\s*[,)]")
_QUOTED = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: str  # the left side, in formulaic's spelling
    outcome_variables: tuple[str, ...]
    predictor_variables: tuple[str, ...]

    @classmethod
    def read(cls, text: str) -> "Formula":
        if re.search(r"~.*\|\|?\s*[\w`]", text):
            raise InputError(
                f"options.formula: drop the `|` part of {text!r}: each coefficient already varies by person"
            )
        with _explained(text):
            sides = parse(text)
            if isinstance(sides, SimpleFormula) or len(sides.lhs) != 1 or not len(sides.rhs):
                raise ValueError("write one outcome and its terms, as in 'correct ~ 1 + congruent'")
            return cls(text, str(sides.lhs), _variables(sides.lhs), _variables(sides.rhs))

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.outcome_variables + self.predictor_variables))

    def evaluate(
        self, columns: Mapping[str, NDArray[Any]], levels: Mapping[str, tuple[str, ...]]
    ) -> tuple[Floats, Floats, tuple[str, ...]]:
        """The outcome, predictors[row, term] and the terms' names. Labels are codes, and no cell is empty."""
        table = pd.DataFrame(
            {name: _series(name, columns[name], levels.get(name)) for name in self.variables}
        )
        for name in set(_CATEGORICAL.findall(self.text)) & set(table) - set(levels):
            _check_level_count(name, table[name].nunique())
            table[name] = table[name].convert_dtypes()  # C(block)[T.2], not [T.2.0]
        with _explained(self.text):
            matrices = parse(self.text).get_model_matrix(table, context=_FUNCTIONS, na_action="ignore")
            if matrices.lhs.shape[1] != 1 or matrices.lhs.columns[0] != self.outcome:
                raise ValueError(
                    f"the outcome {self.outcome!r} holds labels; data.values can make them 0 and 1,"
                    f" as in {{{self.outcome}: {{1: left, 0: right}}}}"
                )
            if matrices.rhs.shape[1] > MAX_TERMS:
                raise ValueError(f"{matrices.rhs.shape[1]:,} terms is over the limit of {MAX_TERMS}")
            return (
                matrices.lhs.to_numpy(float)[:, 0],
                matrices.rhs.to_numpy(float),
                tuple(matrices.rhs.columns),
            )


def _series(name: str, values: NDArray[Any], levels: tuple[str, ...] | None) -> Any:
    if levels is None:
        return values
    labels = pd.Categorical.from_codes(values, levels).remove_unused_categories()
    if len(labels.categories) < 2:
        raise InputError(f"options.formula: {name!r} is {labels[0]!r} on every trial that is scored")
    _check_level_count(name, len(labels.categories))
    return labels.reorder_categories(sorted(labels.categories))


def _check_level_count(name: str, count: int) -> None:
    if count > MAX_TERMS:
        raise InputError(
            f"options.formula: {name!r} has {count:,} different labels, over the limit of {MAX_TERMS} terms."
            " If it should hold numbers, some cell of it is not one"
        )


def _variables(side: SimpleFormula) -> tuple[str, ...]:
    """formulaic's own list misses the arguments of center() and its kin."""
    names: list[str] = []
    for factor in (factor for term in side for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            tree = ast.parse(_QUOTED.sub("None", factor.expr), mode="eval")
            called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
            used = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called]
            names += [name for name in used if name not in TRANSFORMS] + _QUOTED.findall(factor.expr)
    return tuple(dict.fromkeys(names))


@contextmanager
def _explained(text: str) -> Iterator[None]:
    """A formula is a user's code, so it can fail in any way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        hint = " (R's factor(x) is C(x) here)" if "factor(" in text else ""
        raise InputError(f"options.formula: in {text!r}: {reason}{hint}") from None
