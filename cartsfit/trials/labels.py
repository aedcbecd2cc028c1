"""Cells to label codes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.cells import EMPTY_VALUE, Cells
from cartsfit.trials.records import Rows
from cartsfit.trials.spelling import Lookup, tidy_labels, value_key

if TYPE_CHECKING:
    from cartsfit.trials.source import Source

Codes = NDArray[np.int32]


def read_labels(
    source: "Source", names: Sequence[str], rows: Rows, allowed: Sequence[str] | None = None
) -> tuple[dict[str, Codes], tuple[str, ...]]:
    """Columns that share their codes, at `rows`, and the labels that the codes stand for."""
    columns = {name: source.cells(name).distinct.at(rows) for name in names}
    if allowed is None:
        labels = spellings(source, columns)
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
                f"{text!r} is not {' or '.join(map(repr, levels))}{suggest(text, levels)}. Say what it means in"
                f" data.values.{name}, as in {{{levels[0]}: [{text}]}} or {{{EMPTY_VALUE}: [{text}]}}",
            )
        coded[name] = codes[cells.index]
    return coded, levels


def spellings(source: "Source", columns: Mapping[str, Cells]) -> dict[str, str]:
    """The label for each text in these columns. Of spellings that differ in case, the commonest wins."""
    counts: Counter[str] = Counter()
    for cells in columns.values():
        uses = np.bincount(cells.index, minlength=len(cells.texts)).tolist()
        counts.update({text: n for text, n in zip(cells.texts, uses, strict=True) if text and n})
    tidy = dict(zip(counts, tidy_labels(counts), strict=True))
    declared = {ours for name in columns for ours in source.data.values.get(name, ())}
    alike: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, label in tidy.items():
        alike[" ".join(label.casefold().split())][label] += counts[text]
    chosen = {}
    for variants in alike.values():
        if len(variants) > 1 and not declared.issuperset(variants):
            _refuse_if_ambiguous(source, list(columns), sorted(variants))
            best = max(variants, key=lambda label: (label in declared, variants[label], label))
            chosen.update(dict.fromkeys(variants, best))
    return {text: chosen.get(label, label) for text, label in tidy.items()}


def _refuse_if_ambiguous(source: "Source", names: list[str], variants: list[str]) -> None:
    """`Young` is `young`, but `Aa` may not be `AA`, nor `S01` be `s01`."""
    is_word = sum(map(str.isalpha, value_key(variants[0]))) >= 3
    if {"response", "task"}.intersection(names) or (is_word and names != ["participant"]):
        return
    one, other = variants[:2]
    raise InputError(
        f"{source.data.path}: column {names[0]!r} has both {one!r} and {other!r}. Say in data.values.{names[0]}"
        f" whether they are the same, {{{one}: [{one}, {other}]}}, or not, {{{one}: [{one}], {other}: [{other}]}}"
    )
