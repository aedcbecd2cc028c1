"""Cells to label codes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.validation import suggest
from cartsfit.trials.cells import how_to_map
from cartsfit.trials.records import Rows
from cartsfit.trials.spelling import Lookup
from cartsfit.trials.variants import spellings

if TYPE_CHECKING:
    from cartsfit.trials.source import Source

Codes = NDArray[np.int32]


def read_labels(
    source: Source,
    names: Sequence[str],
    rows: Rows,
    allowed: Sequence[str] | None = None,
    nullable: bool = False,
) -> tuple[dict[str, Codes], tuple[str, ...]]:
    """Columns that share their codes, at `rows`, and the labels that the codes stand for."""
    columns = {name: source.cells(name).distinct.at(rows) for name in names}
    if allowed is None:
        labels = spellings(source.data, columns, choices=not source.choices.isdisjoint(names))
        levels = tuple(sorted(set(labels.values())))
        code_of = {level: code for code, level in enumerate(levels)}
        known = {text: code_of[label] for text, label in labels.items()}
    else:
        levels, lookup = tuple(allowed), Lookup.of(allowed)
        known = {text: lookup.find(text) for cells in columns.values() for text in cells.texts if text}
    coded = {}
    for name, cells in columns.items():
        codes = np.array([known.get(text or "", -1) for text in cells.texts], np.int32)
        unknown = (codes < 0) & np.array([bool(text) for text in cells.texts])
        if allowed is not None and unknown.any() and (found := cells.first(unknown, rows)):
            position, text = found
            raise source.error(
                position,
                name,
                f"{text!r} is not {' or '.join(map(repr, levels))}{suggest(text, levels)}. "
                + how_to_map(name, text, *levels[:2], nullable=nullable),
            )
        coded[name] = codes[cells.index]
    return coded, levels
