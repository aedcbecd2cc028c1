"""A filter on an outcome changes the likelihood. Bounds on rt are allowed for; others are refused."""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.trials.expressions import conjuncts, constant, parse
from cartsfit.trials.records import COUNTERS, Mask, Rows, about, is_empty
from cartsfit.trials.selection import kept_rows
from cartsfit.trials.source import Source
from cartsfit.trials.spelling import name_key

_MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_NEGATED = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Gt: ast.LtE, ast.GtE: ast.Lt}


@dataclass(frozen=True)
class Filter:
    """A condition, as three that must all hold."""

    design: ast.expr  # names no outcome
    presence: ast.expr | None  # asks whether outcomes are missing, but not what they are
    rt_above: float = 0.0
    rt_up_to: float = math.inf


def split_filter(source: Source, key: str, outcomes: Sequence[str]) -> Filter:
    """Of the condition `data.<key>`. Only `score_where` may bound rt."""
    tree, names = parse(getattr(source.data, key) or "1")
    # By the tree's name for it: the user's name for each outcome.
    written = {f"_{n}": name for n, name in enumerate(names) if _is_outcome(source, name, outcomes)}
    rt = [each for each, name in written.items() if name_key(name) == "rt" and key == "score_where"]
    design, presence, bounds = [], [], [(0.0, math.inf)]
    with about(f"data.{key}"):
        for part in conjuncts(tree):
            if not _named(part, written):
                design.append(part)
            elif not (valued := _valued(part, written)):
                presence.append(part)
            elif found := _bounds(part, rt, written):
                bounds += found
            else:
                raise InputError(_why_refused(source, written[valued[0]]))
        above, up_to = max(low for low, _ in bounds), min(high for _, high in bounds)
        if above >= up_to:
            raise InputError("no RT lies between its bounds")
    return Filter(_all_of(design), _all_of(presence) if presence else None, above, up_to)


def refuse_listed_outcomes(source: Source, outcomes: Sequence[str]) -> None:
    for key in ("include", "exclude"):
        for name in getattr(source.data, key):
            if _is_outcome(source, name, outcomes):
                raise InputError(f"data.{key}: {_why_refused(source, name)}")


def refuse_unscored_outcomes(
    source: Source, rows: Rows, left_out: Mask, outcomes: Mapping[str, NDArray[Any]]
) -> None:
    """By `missing()`, score_where may leave out only broken records, such as a response without its RT."""
    if not outcomes:
        return
    timeout = is_empty(outcomes.get("response", outcomes.get("rt", np.zeros(len(rows)))))
    whole = ~np.any([is_empty(values) for values in outcomes.values()], axis=0)
    if (lost := left_out & timeout).any():
        raise InputError(
            f"data.score_where leaves out {lost.sum():,} timeout(s), the first in"
            f" {source.origins.place(int(rows[lost].min()))}, so slow people would look fast. Take missing()"
            " out of it, and set options.deadline: seconds to score timeouts, or none to leave them unscored"
        )
    if (lost := left_out & whole).any():
        raise InputError(
            f"data.score_where leaves out {source.origins.place(int(rows[lost].min()))} because it has a"
            " response, which biases the fit. Take missing() out of it: timeouts are scored without it"
        )


def check_dropped_timeouts(source: Source, outcomes: Sequence[str], segment: str | None) -> list[str]:
    """By `missing()`, keep_rows may drop a trial's further rows, but never its only one. Returns notes."""
    parts = split_filter(source, "keep_rows", outcomes)
    if parts.presence is None:
        return []
    kept = ~source.excluded()
    dropped = kept_rows(source, parts.design) & ~source.kept & ~source.unlisted
    if not source.has("trial"):
        note = (
            f"data.keep_rows dropped {dropped.sum():,} row(s) for a missing outcome. Without a 'trial' column"
            " they cannot be told from timeouts, and a fit without its timeouts is biased."
        )
        return [note] if dropped.any() else []
    keys = list(
        filter(source.has, dict.fromkeys(["participant", "condition", segment or "trial", *COUNTERS]))
    )
    trial = source.joint_codes(keys)
    numbered = ~np.any([source.cells(name).empty() for name in keys], axis=0)
    if (lost := dropped & numbered & ~np.isin(trial, trial[kept])).any():
        raise source.error(
            int(lost.argmax()),
            "trial",
            "data.keep_rows leaves no row of this trial, because an outcome is missing. It is a timeout, and"
            " without timeouts slow people look fast. Keep rows by a column that every trial fills",
        )
    return []


def _is_outcome(source: Source, name: str, outcomes: Sequence[str]) -> bool:
    """Under our name, or under any other for the same column of the file."""
    headings = {name_key(heading) for heading in map(source.heading, outcomes) if heading}
    return name_key(source.heading(name) or "") in headings


def _why_refused(source: Source, name: str) -> str:
    reason = f"{name!r} is an outcome of the model, and choosing trials by their outcome biases the fit"
    if not _is_outcome(source, name, ["rt"]):
        return f"{reason}. Keep errors, and tell rows that are no trials by another column"
    return (
        f"{reason}. Only fixed bounds on all RTs can be allowed for: join them to data.score_where with"
        " `and`, in seconds and under the name rt, as in `trial > 1 and 0.2 < rt < 3`"
    )


def _all_of(parts: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [ast.Constant(1), *parts])


def _named(node: ast.AST, among: Mapping[str, str]) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name) and each.id in among]


def _asks_if_missing(node: ast.AST, among: Mapping[str, str]) -> bool:
    match node:
        case ast.Call(ast.Name("missing"), [ast.Name(name)]):
            return name in among
    return False


def _valued(node: ast.AST, among: Mapping[str, str]) -> list[str]:
    """The outcomes whose values matter."""
    if isinstance(node, ast.Name):
        return _named(node, among)
    children = () if _asks_if_missing(node, among) else ast.iter_child_nodes(node)
    return [name for child in children for name in _valued(child, among)]


def _bounds(part: ast.expr, rt: list[str], outcomes: Mapping[str, str]) -> list[tuple[float, float]] | None:
    """Pairs (low, high] that say the same as `part`, if there are any."""
    match part:
        case ast.BoolOp(ast.Or(), choices):
            # Timeouts are censored with or without `or missing(rt)`.
            others = [choice for choice in choices if not _asks_if_missing(choice, outcomes)]
            found = [_bounds(each, rt, outcomes) for each in conjuncts(others[0])]
            return (
                [pair for each in found for pair in each or ()] if len(others) == 1 and all(found) else None
            )
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [op], [right])) if type(op) in _NEGATED:
            return _bounds(ast.Compare(left, [_NEGATED[type(op)]()], [right]), rt, outcomes)
        case ast.Compare(ast.Name(name), [op], [side]) if name in rt and type(op) in _MIRRORED:
            if (limit := constant(side)) is None:
                return None
            if limit >= 100:
                raise InputError("rt is in seconds, whatever data.rt_unit says")
            limit = math.nextafter(limit, -math.inf) if isinstance(op, ast.Lt | ast.GtE) else limit
            return [(0.0, limit) if isinstance(op, ast.Lt | ast.LtE) else (limit, math.inf)]
        case ast.Compare(side, [op], [ast.Name(name) as right]) if name in rt and type(op) in _MIRRORED:
            return _bounds(ast.Compare(right, [_MIRRORED[type(op)]()], [side]), rt, outcomes)
    return None
