"""A formula's text, its variables, and its factors on a table. Slow to import, as formulaic is."""

import ast
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term

from cartsfit.design.group import INTERCEPT
from cartsfit.design.products import Label, Predictors
from cartsfit.design.table import Table
from cartsfit.errors import InputError
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import MAX_TERMS
from cartsfit.trials.records import Mask

_FUNCTIONS = {"log1p": np.log1p, "sqrt": np.sqrt, "abs": np.abs}
_CODINGS = ("Treatment", "Poly", "Sum", "Helmert", "Diff")
_CATEGORICAL = re.compile(r"\bC\(\s*`?([^`,()]+?)`?\s*[,)]")
_QUOTED = re.compile(r"`([^`]+)`|\bQ\('([^']+)'\)")


def parse(text: str) -> SimpleFormula:
    """One side of a formula."""
    with _explained(text):
        operators = "".join(token.token for token in tokenize(text) if token.kind.value == "operator")
        if "~" in operators:
            raise ValueError("write only the right-hand side, as in 'age * session'")
        if "|" in operators:
            raise ValueError("drop the `|` part: each within term already varies by person")
        terms = Formula(text)
        if not isinstance(terms, SimpleFormula) or not len(terms):
            raise ValueError("there is no term")
        if any(len(term.factors) > max(len(_factors(term)), 1) for term in terms):
            raise ValueError("a multiple of a column is written I(2 * x)")
        return terms


def _refuse_vanishing(text: str) -> None:
    if any(factor.expr == INTERCEPT for term in parse(text) for factor in term.factors):
        raise InputError(f"in {text!r}: the intercept is written 1. A column of its name is I({INTERCEPT})")
    tokens = list(tokenize(re.sub(r"(?<![\w)])\(\s*(\w+)\s*\)", r"\1", text)))  # (x) is x
    for left, operator, right in zip(tokens, tokens[1:], tokens[2:], strict=False):
        crossed = operator.token in (":", "*") and left.token == right.token
        if (crossed or operator.token in ("^", "**")) and left.kind.value in ("name", "python"):
            raise InputError(
                f"in {text!r}: a term crossed with itself is just that term. A power is I({left.token}**2)"
            )


def sides_of(text: str) -> tuple[str, str]:
    """A regression's outcome, in formulaic's spelling, and its right-hand side."""
    left, tilde, right = text.partition("~")
    outcomes = [term for term in parse(left) if _factors(term)] if tilde and left.strip() else []
    if len(outcomes) != 1 or len(outcomes[0].factors) != 1 or "~" in right:
        raise InputError(f"in {text!r}: write one outcome and its terms, as in 'correct ~ 1 + congruent'")
    return _source(outcomes[0].factors[0]), right.strip()


def variables_of(text: str) -> tuple[str, ...]:
    names = (name for term in parse(text) for factor in _factors(term) for name in _variables(factor))
    return tuple(dict.fromkeys(names))


def evaluate(text: str, table: Table, scored: Mask, *, strict: bool = True) -> Predictors:
    """Levels, centres and the like come from the scored trials, where no cell may be empty.

    Unless it is `strict`, a term or level may vanish, as formulaic lets it.
    """
    if strict:
        _refuse_vanishing(text)
    terms, frame = parse(text), _frame(text, table, scored)
    factors = {factor.expr: factor for term in terms for factor in _factors(term)}
    _check_size(terms, frame[scored])
    found = Predictors({}, {}, {name: frozenset(_variables(each)) for name, each in factors.items()}, set())
    codings: dict[tuple[str, bool], list[Label]] = {}
    with _explained(text, strict):
        whole = terms.get_model_matrix(frame[scored], context=_FUNCTIONS, na_action="ignore").model_spec
        if len(whole.column_names) > MAX_TERMS:
            raise ValueError(f"{len(whole.column_names):,} terms is over the limit of {MAX_TERMS}")
        for scoped in (scoped for term in whole.structure for scoped in term.scoped_terms):
            crossed = [(each.factor.expr, each.reduced) for each in scoped.factors]
            for name, reduced in set(crossed) - set(codings):
                own = _encode(factors[name], reduced, frame, scored)
                codings[name, reduced] = list(own)
                found.values.update(own)
            for labels in product(*(codings[each] for each in crossed)):
                found.columns[":".join(label.name for label in labels) or INTERCEPT] = labels
    found.numeric.update(name for name in factors if whole.encoder_state[name][0].value == "numerical")
    for label, values in found.values.items():
        if (faulty := scored & np.isnan(values)).any():
            column = min(found.variables[label.factor], default=label.name)
            problem = (
                f"{label.name} comes out infinite or undefined; data.score_where can leave such trials out"
            )
            raise table.error(int(faulty.argmax()), column, problem)
    return found._replace(columns={name: found.columns[name] for name in whole.column_names})


def _encode(factor: Factor, reduced: bool, frame: pd.DataFrame, scored: Mask) -> dict[Label, Floats]:
    """One factor's columns, with NaN on the trials that have no finite value."""
    alone = Formula(f"{int(reduced)} + {_source(factor)}")
    matrix = alone.get_model_matrix(frame[scored], context=_FUNCTIONS, na_action="ignore")
    values = np.full((matrix.shape[1], len(frame)), np.nan)
    # Unscored trials still move a model's state. They may hold levels that no scored trial has.
    filled = frame[list(_variables(factor))].notna().all(axis=1).to_numpy()
    if (filled & ~scored).any():
        with warnings.catch_warnings(action="ignore"):
            wider = matrix.model_spec.get_model_matrix(frame[filled], context=_FUNCTIONS)
        values[:, filled] = wider.to_numpy(float, na_value=np.nan).T
    values[:, scored] = matrix.to_numpy(float, na_value=np.nan).T
    values[np.isinf(values)] = np.nan
    return {
        Label(factor.expr, name): own
        for name, own in list(zip(matrix.columns, values, strict=True))[reduced:]
    }


def _frame(text: str, table: Table, scored: Mask) -> pd.DataFrame:
    frame = pd.DataFrame(index=pd.RangeIndex(len(scored)))
    for name in variables_of(text):
        frame[name] = values = table.columns[name]
        if name in table.levels:
            seen = sorted(table.levels[name][code] for code in np.flatnonzero(np.bincount(values[scored])))
            if len(seen) < 2:
                raise InputError(f"{name!r} is {seen[0]!r} on every trial that is scored")
            frame[name] = pd.Categorical.from_codes(values, table.levels[name]).set_categories(seen)
        elif name in _CATEGORICAL.findall(text):
            frame[name] = frame[name].convert_dtypes()  # C(block)[T.2], not [T.2.0]
    return frame


def _check_size(terms: SimpleFormula, frame: pd.DataFrame) -> None:
    """From the counts of levels, before any column is built."""

    def least_columns(factor: Factor) -> int:
        found = _CATEGORICAL.match(factor.expr)
        name = found[1] if found else factor.expr
        if name not in frame or not (found or frame[name].dtype == "category"):
            return 1
        if (count := frame[name].nunique()) > MAX_TERMS:
            raise InputError(
                f"{name!r} has {count:,} different labels, over the limit of {MAX_TERMS} terms."
                " If it should hold numbers, some cell of it is not one"
            )
        return count - 1

    if (count := sum(math.prod(map(least_columns, _factors(term))) for term in terms)) > MAX_TERMS:
        raise InputError(f"{count:,} terms is over the limit of {MAX_TERMS}")


def _factors(term: Term) -> list[Factor]:
    return [factor for factor in term.factors if factor.eval_method.value != "literal"]


def _source(factor: Factor) -> str:
    """The factor as a formula would write it."""
    if factor.eval_method.value == "lookup":
        return factor.expr if factor.expr.isidentifier() else f"`{factor.expr}`"
    return factor.expr if isinstance(_tree(factor).body, ast.Call) else f"{{{factor.expr}}}"


def _tree(factor: Factor) -> ast.Expression:
    return ast.parse(_QUOTED.sub("None", factor.expr), mode="eval")


def _variables(factor: Factor) -> tuple[str, ...]:
    """formulaic's own list misses the arguments of center(), and a column that is called `lag` or `scale`."""
    if factor.eval_method.value == "lookup":
        return (factor.expr,)
    nodes: list[Any] = list(ast.walk(_tree(factor)))
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    modules = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    functions |= {node for node in modules if isinstance(node, ast.Name) and node.id in ("np", "contr")}
    used = [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]
    quoted = ["".join(groups) for groups in _QUOTED.findall(factor.expr)]
    return tuple(dict.fromkeys(name for name in used + quoted if name not in _CODINGS))


@contextmanager
def _explained(text: str, strict: bool = True) -> Iterator[None]:
    """A formula is a user's code, so it can fail in any way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error" if strict else "ignore", DataMismatchWarning)
            yield
    except InputError, MemoryError:
        raise
    except DataMismatchWarning as warning:
        omitted = re.search(r"\{(.*)\}", str(warning))
        raise InputError(
            f"in {text!r}: the levels leave out {omitted[1] if omitted else 'one'}, which scored trials have."
            " List it, or leave its trials out with data.score_where"
        ) from None
    except Exception as error:
        reason = str(error).partition("\n")[0]
        hint = " (R's factor(x) is C(x) here)" if "factor(" in text else ""
        hint = " (a power is x**2 here)" if "xor" in reason else hint
        raise InputError(f"in {text!r}: {reason}{hint}") from None
