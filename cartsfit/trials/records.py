"""What a model asks of a table, and what it gets."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
Kind = Literal["label", "number", "flag", "auto"]
COUNTERS = ("block", "game", "trial")


@dataclass(frozen=True)
class Column:
    name: str
    # auto: a number if every cell is one, a flag if every cell is true or false, else a label
    kind: Kind = "label"
    required: bool = True  # False: may be absent from the file, and then from Person.columns
    nullable: bool = False  # cells may be empty
    levels: tuple[str, ...] | None = None  # the only labels allowed, in code order
    pool: str | None = None  # label columns of one pool share their codes

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise TypeError(f"the kind of {self.name} should be one of {', '.join(get_args(Kind))}")


@dataclass(frozen=True)
class Origins:
    """Leads from a position in the input back to its file and row, numbered as a spreadsheet does."""

    files: tuple[str, ...] = ("the table",)
    starts: tuple[int, ...] = (0,)  # each file's first position
    first_rows: tuple[int, ...] = (1,)
    skipped: Mapping[int, Sequence[int]] = field(default_factory=dict)  # by file: rows with no position
    headings: Mapping[str, str] = field(default_factory=dict)  # our name: the file's

    def place(self, position: int) -> str:
        file = bisect_right(self.starts, position) - 1
        row = position - self.starts[file] + self.first_rows[file]
        for skipped in self.skipped.get(file, ()):
            row += skipped <= row
        return f"{self.files[file]}, row {row}"

    def error(self, position: int, column: str, message: str) -> InputError:
        heading = self.headings.get(column, column)
        ours = "" if heading == column else f" ({column})"
        return InputError(f"{self.place(position)}, column {heading!r}{ours}: {message}")


@dataclass(frozen=True, eq=False)
class Person:
    """One participant in one condition, in trial order.

    A label is an integer code into `levels` (-1: empty), a number is a float (NaN: empty; `rt` is in
    seconds), and a flag is 0 or 1 (-1: empty).
    """

    participant: str
    group: str
    condition: str | None
    columns: Mapping[str, NDArray[Any]]
    levels: Mapping[str, tuple[str, ...]]
    starts: Rows  # offsets of the blocks or games, with the length last
    wanted: Mask  # passes data.score_where
    rows: Rows  # positions in the input
    origins: Origins = field(default_factory=Origins, repr=False)
    segment_labels: Sequence[str] = ()  # what the input calls each block or game, if anything

    def error(self, index: int, column: str, message: str) -> InputError:
        """An error that names the file, row and column of this person's trial `index`."""
        return self.origins.error(int(self.rows[index]), column, message)


@dataclass(frozen=True, eq=False)
class Trials:
    people: Sequence[Person]  # sorted by participant, then condition
    levels: Mapping[str, tuple[str, ...]]
    notes: tuple[str, ...]  # what a user should know, such as gaps in the trial numbers
    excluded: Mapping[str, int]  # how many "participants" and "trials" data.include and data.exclude removed
    excluded_rows: Rows  # their positions in the input
    files: tuple[Path, ...]
    hashes: Mapping[str, str] = field(default_factory=dict)  # by path: the SHA-256 of what was read
    accepted: frozenset[str] = frozenset()  # the participants in data.accept
    # The bounds on rt in data.score_where, in seconds, where rt is an outcome. `Person.wanted` ignores them.
    rt_above: float = 0.0  # a trial is scored if its RT is over this
    rt_up_to: float = math.inf  # a trial is censored if its RT is over this


@contextmanager
def about(key: str) -> Iterator[None]:
    """Errors inside name this key of the spec."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def is_empty(column: NDArray[Any]) -> Mask:
    """Of one of `Person.columns`."""
    return np.isnan(column) if column.dtype.kind == "f" else column < 0


def some_of(names: Sequence[str], most: int = 10, separator: str = ", ") -> str:
    """For a message that must stay short however many there are."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def positions_in_segments(starts: Rows) -> Rows:
    """Each trial's place in its block or game, from 1."""
    return np.arange(1, starts[-1] + 1) - np.repeat(starts[:-1], np.diff(starts))
