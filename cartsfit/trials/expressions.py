"""Conditions on trials, such as `trial > 1 and pair_type != "new"`. They are parsed, never executed.

A comparison with an empty cell is unknown, as in SQL and R, and a trial passes only if the whole is true.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.records import Mask, Person
from cartsfit.trials.spelling import Lookup, value_key

MAX_LENGTH = 2000
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(\b[^\W\d][\w.]*|%in%|&&?|\|\|?|~|!(?!=))""")
# The spellings of R and pandas, with the precedence that their users mean.
_SYNONYMS = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "%in%": "in"}
_SYNONYMS |= {word: word for word in ("and", "or", "not", "in")} | {"true": "True", "false": "False"}
_FUNCTIONS = ("abs", "missing")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TYPOGRAPHY = str.maketrans("“”‘’−\xa0\n", "\"\"''-  ")


@dataclass(frozen=True)
class _Labels:
    name: str
    codes: NDArray[Any]
    levels: tuple[str, ...]


@dataclass(frozen=True)
class _Truth:
    """Where neither holds, it is unknown."""

    true: Any
    false: Any

    def negated(self) -> _Truth:
        return _Truth(self.false, self.true)

    def both(self, other: _Truth) -> _Truth:
        return _Truth(self.true & other.true, self.false | other.false)

    def either(self, other: _Truth) -> _Truth:
        return _Truth(self.true | other.true, self.false & other.false)


def names_in(expression: str) -> tuple[str, ...]:
    """The columns that an expression names."""
    return parse(expression)[1]


def where(person: Person, expression: str) -> Mask:
    """Which of a person's trials pass."""
    own = {"participant": person.participant, "group": person.group, "condition": person.condition}
    labels = {name: label for name, label in own.items() if label is not None}
    return evaluate(expression, {**labels, **person.columns}, person.levels, len(person.rows))


def evaluate(
    expression: str,
    columns: Mapping[str, Any],
    levels: Mapping[str, tuple[str, ...]],
    size: int,
    part: ast.expr | None = None,
) -> Mask:
    """Which rows pass the expression, or a `part` of its tree."""
    tree, names = parse(expression)
    values: list[Any] = []
    for name in names:
        if name not in columns:
            raise InputError(f"{expression!r} names no column {name!r}{suggest(name, columns)}")
        column = columns[name]
        if name in levels:
            values.append(_Labels(name, column, levels[name]))
        else:
            is_flag = isinstance(column, np.ndarray) and column.dtype == np.int8
            values.append(np.where(column < 0, np.nan, column) if is_flag else column)
    try:
        _refuse_milliseconds(tree, names)
        with np.errstate(all="ignore"):
            return np.broadcast_to(_truth(_value(part or tree, values)).true, size).copy()
    except (InputError, RecursionError, OverflowError) as error:
        raise InputError(f"in {expression!r}, {error}") from None


def conjuncts(tree: ast.expr) -> list[ast.expr]:
    """The simplest conditions that all hold just where the tree does."""
    match tree:
        case ast.BoolOp(ast.And(), parts):
            return [each for part in parts for each in conjuncts(part)]
        case ast.UnaryOp(ast.Not(), ast.BoolOp(ast.Or(), parts)):
            return [each for part in parts for each in conjuncts(ast.UnaryOp(ast.Not(), part))]
        case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), inner)):
            return conjuncts(inner)
        case ast.Compare(left, ops, rest):
            pairs = zip(ops, pairwise([left, *rest]), strict=True)
            return [ast.Compare(one, [op], [other]) for op, (one, other) in pairs]
    return [tree]


def constant(tree: ast.expr) -> float | None:
    """The number that a tree stands for, unless it names a column."""
    if any(isinstance(node, ast.Name) for node in ast.walk(tree)):
        return None
    try:
        with np.errstate(all="ignore"):
            number = float(_number(_value(tree, [])))
    except RecursionError, OverflowError:
        return None
    return None if np.isnan(number) else number


def _refuse_milliseconds(tree: ast.expr, names: tuple[str, ...]) -> None:
    """`rt < 2000` would pass every trial."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [ast.unparse(side) for side in (node.left, *node.comparators)]
            timed = any(f"_{n}" in sides for n, name in enumerate(names) if name.lower() == "rt")
            if timed and any(side.isdigit() and int(side) >= 100 for side in sides):
                raise InputError("rt is in seconds, whatever data.rt_unit says")


@lru_cache(maxsize=64)
def parse(expression: str) -> tuple[ast.expr, tuple[str, ...]]:
    """Column n becomes the name `_n`, so that `lambda`, `key.rt` and `` `RT (ms)` `` can be columns."""
    if len(expression) > MAX_LENGTH:
        raise InputError(f"the condition is over the limit of {MAX_LENGTH:,} characters")
    names: dict[str, int] = {}

    def translate(token: re.Match[str]) -> str:
        text, quoted, word = token.groups()
        if text:
            return repr(text[1:-1])
        if word and word.lower() in _SYNONYMS:
            return f" {_SYNONYMS[word.lower()]} "
        if word and token.string[token.end() :].lstrip().startswith("("):
            if word not in _FUNCTIONS:
                raise InputError(
                    f"{expression!r} calls {word!r}; the functions are {' and '.join(_FUNCTIONS)}"
                )
            return word
        return f"_{names.setdefault(quoted or word, len(names))}"

    python = _TOKEN.sub(translate, expression.translate(_TYPOGRAPHY))
    try:
        return ast.parse(python.strip(), mode="eval").body, tuple(names)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        hint = " (equality is ==)" if re.search(r"(?<![=!<>])=(?!=)", expression) else ""
        raise InputError(f"cannot read the condition {expression!r}{hint}") from None


def _value(node: ast.expr, columns: list[Any]) -> Any:
    def of(child: ast.expr) -> Any:
        return _value(child, columns)

    match node:
        case ast.Constant(str() as text):
            return text
        case ast.Constant(int() | float() as number):
            return np.float64(number)
        case ast.Name(name) if name[1:].isdigit():
            return columns[int(name[1:])]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [of(item) for item in items]
        case ast.BoolOp(op, parts):
            return reduce(
                _Truth.both if isinstance(op, ast.And) else _Truth.either, map(_truth, map(of, parts))
            )
        case ast.UnaryOp(ast.Not(), operand):
            return _truth(of(operand)).negated()
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(of(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(of(left)), _number(of(right)))
        case ast.Compare(left, ops, rest):
            pairs = pairwise(map(of, [left, *rest]))
            return reduce(_Truth.both, (_compare(op, *pair) for op, pair in zip(ops, pairs, strict=True)))
        case ast.Call(ast.Name("abs"), [argument], []):
            return np.abs(_number(of(argument)))
        case ast.Call(ast.Name("missing"), [argument], []):
            value = of(argument)
            empty = value.codes < 0 if isinstance(value, _Labels) else np.isnan(_number(value))
            return _Truth(empty, ~empty)
    raise InputError("only comparisons, in, and, or, not, + - * / %, abs() and missing() are allowed")


def _compare(op: ast.cmpop, left: Any, right: Any) -> _Truth:
    if isinstance(op, ast.In | ast.NotIn):
        choices = right if isinstance(right, list) else [right]
        nothing = _Truth(np.False_, np.True_)
        found = reduce(_Truth.either, (_compare(ast.Eq(), left, choice) for choice in choices), nothing)
        return found if isinstance(op, ast.In) else found.negated()
    if type(op) not in _OPERATORS:
        raise InputError("write == for equality, and missing(column) for an empty cell")
    if isinstance(op, ast.Eq | ast.NotEq) and (same := _same_label(left, right) or _same_label(right, left)):
        return same if isinstance(op, ast.Eq) else same.negated()
    left, right = _number(left), _number(right)
    holds = _OPERATORS[type(op)](left, right)
    known = ~(np.isnan(left) | np.isnan(right))
    return _Truth(holds & known, ~holds & known)


def _same_label(left: Any, right: Any) -> _Truth | None:
    text = f"{right:.15g}" if isinstance(right, np.float64) else right
    if isinstance(left, str) and isinstance(text, str):
        equal = np.bool_(value_key(left) == value_key(text))
        return _Truth(equal, ~equal)
    if not isinstance(left, _Labels):
        return None
    lookup = Lookup.of(left.levels)
    known = left.codes >= 0
    if isinstance(right, _Labels):
        codes = np.array([*map(lookup.find, right.levels), -1])[right.codes]
        known &= right.codes >= 0
    elif isinstance(text, str):
        if (codes := np.array(lookup.find(text))) < 0:
            raise InputError(f"{left.name!r} is never {text!r}{suggest(text, left.levels)}")
    else:
        return None
    return _Truth(known & (left.codes == codes), known & (left.codes != codes))


def _number(value: Any) -> Any:
    if isinstance(value, _Truth):
        return np.where(value.true, 1.0, np.where(value.false, 0.0, np.nan))
    if isinstance(value, _Labels):
        raise InputError(
            f"{value.name!r} holds labels such as {value.levels[:2]}: compare it with ==, != or in"
        )
    if isinstance(value, list):
        raise InputError("a list can only follow `in`")
    try:
        return (
            np.float64({"true": "1", "false": "0"}.get(value.lower(), value))
            if isinstance(value, str)
            else value
        )
    except ValueError:
        raise InputError(f"{value!r} is text where a number is needed") from None


def _truth(value: Any) -> _Truth:
    if isinstance(value, _Truth):
        return value
    number = _number(value)
    if not np.all((number == 0) | (number == 1) | np.isnan(number)):
        raise InputError("a number stands where a comparison is needed")
    return _Truth(number == 1, number == 0)
