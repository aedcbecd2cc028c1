"""Which rows are fitted: `data.keep_rows`, then `data.include` and `data.exclude`."""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.cells import Cells
from cartsfit.trials.expressions import evaluate, names_in
from cartsfit.trials.labels import read_labels
from cartsfit.trials.numbers import kind_of, read_flags, read_numbers
from cartsfit.trials.records import Mask, about
from cartsfit.trials.spelling import name_key, value_key

if TYPE_CHECKING:
    from cartsfit.trials.source import Source


def condition_names(source: Source, key: str) -> tuple[str, ...]:
    """The columns that the condition `data.<key>` names. Each must exist."""
    with about(f"data.{key}"):
        names = names_in(getattr(source.data, key) or "1")
        for name in names:
            if not source.has(name) and (key, name) != ("score_where", "trial"):
                raise InputError(f"{source.missing(name)}, or put quotes around a label")
    return names


def kept_rows(source: Source, part: ast.expr | None = None) -> Mask:
    """The rows that pass `data.keep_rows`, or a `part` of it."""
    kept = ~source.repeated_headers()
    if not source.data.keep_rows:
        return kept
    source.load(names := condition_names(source, "keep_rows"))
    rows = np.flatnonzero(kept)
    columns: dict[str, Any] = {}
    levels = {}
    for name in names:
        kind = kind_of(source, name, rows)
        if kind == "label":
            codes, levels[name] = read_labels(source, [name], rows)
            columns |= codes
        else:
            columns[name] = (read_numbers if kind == "number" else read_flags)(source, name, rows)
        if kind == "number" and name_key(name) == "rt" and source.data.rt_unit == "ms":
            columns[name] /= 1000
    with about("data.keep_rows"):
        kept[rows] = evaluate(source.data.keep_rows, columns, levels, len(rows), part)
    return kept


def unlisted_rows(source: Source) -> Mask:
    """The rows that `data.include` or `data.exclude` leaves out."""
    out = np.zeros(len(source), bool)
    for name, listed in source.data.include.items():
        out |= ~listed_rows(f"data.include.{name}", name, source.cells(name).distinct, listed)
    for name, listed in source.data.exclude.items():
        out |= listed_rows(f"data.exclude.{name}", name, source.cells(name).distinct, listed)
    return out


def listed_rows(key: str, name: str, cells: Cells, listed: Sequence[str]) -> Mask:
    """The rows at which column `name` holds one of the values `listed` under the spec's `key`."""
    texts = np.array([text or "" for text in cells.texts], object)
    keys = np.array([value_key(text) for text in texts], object)
    chosen = np.zeros(len(texts), bool)
    for value in listed:
        exact, alike = texts == value, keys == value_key(value)
        # A mistyped label would leave the person in, or out, without a word.
        if not alike.any():
            padded = [text for text in texts if text.lstrip("0") == value.lstrip("0")]
            hint = f" (did you mean {padded[0]!r}?)" if padded else suggest(value, texts)
            raise InputError(f"{key}: the data have no {value!r}{hint}")
        chosen |= exact if name == "participant" and exact.any() else alike
    return chosen[cells.index]
