"""Cells to numbers and flags."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cartsfit.spec.priors import Floats
from cartsfit.trials.cells import Cells, how_to_map
from cartsfit.trials.records import Mask, Rows
from cartsfit.trials.spelling import value_key

if TYPE_CHECKING:
    from cartsfit.trials.source import Source

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_NO_NUMBER = ("na", "n/a", "nan", "none", "null", "#n/a", ".", "-", "--", "–", "—", "[]")
_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_NEGATIONS = ("in", "un", "non", "non-", "not ")


def parse_numbers(cells: Cells) -> tuple[Floats, Mask]:
    """For each of the cells' values: its number (NaN if none), and whether it is something else."""
    if not cells.is_text:
        return cells.values.to_numpy(zero_copy_only=False), np.zeros(len(cells.values), bool)
    try:
        return cells.values.cast(pa.float64()).to_numpy(zero_copy_only=False), np.zeros(
            len(cells.values), bool
        )
    except pa.ArrowInvalid:
        texts = pc.replace_substring(pc.replace_substring(cells.values, ",", "."), "−", "-")
    valid = pc.match_substring_regex(texts, _NUMBER)
    numbers = pc.if_else(valid, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    harmless = pc.or_(valid, pc.is_in(pc.utf8_lower(texts), pa.array(_NO_NUMBER, texts.type)))
    return numbers, ~harmless.fill_null(True).to_numpy(zero_copy_only=False)


def read_numbers(source: Source, name: str, rows: Rows, nullable: bool = False) -> Floats:
    cells = source.cells(name).at(rows)
    numbers, other = parse_numbers(cells)
    if found := cells.first(other | np.isinf(numbers), rows):
        position, text = found
        separated = text.replace(",", "").replace(".", "").replace("'", "").replace(" ", "").isdigit()
        fix = how_to_map(name, text, nullable=nullable)
        if separated:
            fix = "Save it without thousands separators"
        elif re.fullmatch(r"[^\d#]*\d[\d.,]*\D*", text):  # such as 610ms, which `empty` would lose
            fix = "Save the number alone, in plain digits"
        raise source.error(position, name, f"{text!r} is not a number. {fix}")
    if found := cells.first(_thousands(cells, numbers), rows):
        position, text = found
        raise source.error(position, name, f"{text!r} is ambiguous. Save it without thousands separators")
    return numbers[cells.index]


def _thousands(cells: Cells, numbers: Floats) -> Mask:
    """Values such as 1,234 or 1.234 in a column whose other values are whole and in the hundreds."""
    small = (numbers < 100) & (numbers != np.round(numbers))
    if not cells.is_text or not small.any() or not (numbers >= 100).any():
        return np.zeros_like(small)
    grouped = pc.match_substring_regex(cells.values, r"^[1-9]\d?[.,]\d{3}$").fill_null(False)
    grouped = grouped.to_numpy(zero_copy_only=False)
    return grouped & ~(small & ~grouped).any()


def parse_flags(cells: Cells, name: str) -> NDArray[np.int8]:
    """For each of the cells' values: 1, 0, -1 if empty, or -2 if it is something else."""
    meanings = dict.fromkeys(("", *_NO_NUMBER), -1) | dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
    # A column may hold its own name or the opposite, as in correct and incorrect.
    opposites = [prefix + name for prefix in _NEGATIONS] + (["error", "wrong"] if name == "correct" else [])
    meanings = {name: 1} | dict.fromkeys(opposites, 0) | meanings
    return np.array([meanings.get(value_key(text or ""), -2) for text in cells.texts], np.int8)


def read_flags(source: Source, name: str, rows: Rows, nullable: bool = False) -> NDArray[np.int8]:
    cells = source.cells(name).distinct.at(rows)
    flags = parse_flags(cells, name)
    if found := cells.first(flags == -2, rows):
        position, text = found
        fix = how_to_map(name, text, "true", "false", nullable=nullable)
        raise source.error(position, name, f"{text!r} is not true or false. {fix}")
    return flags[cells.index]


def refuse_stray_text(source: Source, name: str, rows: Rows) -> None:
    """One `undefined` would turn a numeric column into a factor. data.values can vouch for a label."""
    cells = source.cells(name).distinct.at(rows)
    numbers, is_text = parse_numbers(cells)
    counts = np.bincount(cells.index, minlength=len(numbers))
    numeric, texts = counts[~np.isnan(numbers)], counts[is_text]
    if numeric.sum() <= texts.sum() and np.count_nonzero(numeric) <= np.count_nonzero(texts):
        return
    declared = source.values_of(name)
    is_stray = is_text & np.array([text not in declared for text in cells.texts])
    if (is_stray == is_text).all() and (found := cells.first(is_stray, rows)):
        position, text = found
        raise source.error(
            position,
            name,
            f"{text!r} stands among numbers. In data.values.{name}, write {{empty: [{text!r}]}} if it means"
            f" no value, or {{{text!r}: [{text!r}]}} if the column holds labels",
        )


def kind_of(source: Source, name: str, rows: Rows) -> str:
    """What an `auto` column is: a number, a flag or a label."""
    cells = source.cells(name).at(rows)
    if not (parse_numbers(cells)[1] & cells.used()).any():
        return "number"
    cells = source.cells(name).distinct.at(rows)
    words = {value_key(text) for text, used in zip(cells.texts, cells.used(), strict=True) if text and used}
    # F alone may be a sex, and yes and no are labels that a formula may name.
    return "flag" if words <= {"true", "false"} else "label"
