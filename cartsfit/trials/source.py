"""All the input as one table, under our column names and with our values."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.spec.validation import near_matches
from cartsfit.trials.cells import EMPTY, Cells
from cartsfit.trials.delimited import wrong_encoding
from cartsfit.trials.records import COUNTERS, Mask, Origins, Rows
from cartsfit.trials.selection import kept_rows, unlisted_rows
from cartsfit.trials.spelling import Lookup, name_key
from cartsfit.trials.tables import InMemory, Table
from cartsfit.trials.variants import spellings

MAX_TRIALS = 100_000_000
FILE_STEM = "(file)"  # the participant's heading where the spec says that no column gives it
_NARROW = 14  # columns
IDENTIFIERS = ("participant", "group", "condition")
_USUAL = (*IDENTIFIERS, *COUNTERS, "response", "rt")
_LOGGED = ("response", "rt")  # PsychoPy writes these as lists
_NO_RESPONSE = (*EMPTY, "None", "none", "NONE", "na", "[]")


def _headings(data: DataSpec) -> dict[str, str | None]:
    headings = {name_key(ours): theirs or None for ours, theirs in data.columns.items()}
    # A file's `condition` that the spec calls by another name no longer splits the fit.
    taken = {name_key(theirs) for theirs in headings.values() if theirs}
    headings = dict.fromkeys(taken.intersection(IDENTIFIERS)) | headings
    if headings.get("participant", "") is None:
        headings["participant"] = FILE_STEM
    return headings


class Source:
    """Reads columns when they are first asked for. `people` is the participants table."""

    def __init__(
        self,
        tables: Sequence[Table],
        data: DataSpec,
        people: Source | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.tables = tables
        self.data = data
        self.notes = [*notes, *(note for table in tables for note in table.notes)]
        self.is_ours = False  # made by cartsfit, so that its labels need no doubting
        self.choices = {"response"}  # the columns in which case never tells two labels apart
        self.people = people
        self._cells: dict[str, Cells] = {}
        self._headings = _headings(data)
        self._values = {name_key(name): mapping for name, mapping in data.values.items()}
        self._refuse_past_limit(sum(table.storage.least_rows for table in tables))

    @classmethod
    def from_table(cls, table: pa.Table, data: DataSpec | None = None) -> Source:
        """A table of ours, such as a simulated one. Of `data`, only score_where applies."""
        scoring = DataSpec(path=Path("the table"), score_where=data.score_where if data else None)
        constants = {} if "participant" in table.column_names else {"participant": "1"}
        source = cls([Table("the table", InMemory(table), constants)], scoring)
        source.is_ours = True
        return source

    @property
    def hashes(self) -> dict[str, str]:
        """By path, the SHA-256 of each file that has been read."""
        own = {str(table.path): table.sha256 for table in self.tables if table.path}
        return own | (self.people.hashes if self.people else {})

    @property
    def names(self) -> list[str]:
        """Every column of the trial files, under our name where the spec gives one."""
        renamed = {name_key(theirs) for theirs in self.data.columns.values() if theirs}
        own = [name_key(name) for name in self.tables[0].names if name_key(name) not in renamed]
        return [name for name in dict.fromkeys([*own, *self.data.columns]) if self.has_own(name)]

    def heading(self, name: str) -> str | None:
        """The file's name for our column `name`; None where the spec says that there is none."""
        return self._headings.get(name_key(name), name)

    def values_of(self, name: str) -> Mapping[str, Sequence[str]]:
        """The column's entry in data.values."""
        return self._values.get(name_key(name), {})

    def has(self, name: str) -> bool:
        return self.has_own(name) or (self.people is not None and self.people.has(name))

    def has_own(self, name: str) -> bool:
        heading = self.heading(name)
        return heading is not None and any(table.has(heading) for table in self.tables)

    def distinct(self, *names: str) -> tuple[str, ...]:
        """The labels in these columns, sorted, whatever their case. Excluded rows do not count."""
        # More columns will be asked for, and a second pass over text costs more than a few unused ones.
        if not self._cells and len(everything := self.names) <= _NARROW:
            with suppress(InputError):
                self.load(everything)
        self.load([*names, *self.data.include, *self.data.exclude])
        self.choices.update(names)
        rows = np.flatnonzero(~self.excluded())
        columns = {name: self.cells(name).distinct.at(rows) for name in names}
        return tuple(sorted(set(spellings(self.data, columns, choices=True).values())))

    def __len__(self) -> int:
        self.load([])
        return sum(table.rows for table in self.tables)

    def load(self, names: Iterable[str]) -> None:
        """Read these columns in one pass over the files."""
        names = [name for name in dict.fromkeys(["participant", *names]) if name not in self._cells]
        joined = [name for name in names if not self.has_own(name) and self.has(name)]
        if own := [name for name in names if name not in joined]:
            self._read(own)
        for name in joined:
            self._cells[name] = self.joined(name)

    def cells(self, name: str) -> Cells:
        self.load([name])
        return self._cells[name]

    def forget(self) -> None:
        """Give back the memory of the columns read so far."""
        self._cells.clear()
        pa.default_memory_pool().release_unused()

    @cached_property
    def kept(self) -> Mask:
        """The rows that pass data.keep_rows."""
        return kept_rows(self)

    @cached_property
    def unlisted(self) -> Mask:
        """The rows that data.include or data.exclude leaves out."""
        return unlisted_rows(self)

    def excluded(self) -> Mask:
        """The rows that the data block leaves out in any way."""
        return ~self.kept | self.unlisted

    def joint_codes(self, names: Iterable[str]) -> Rows:
        """A number that rows share where they agree in those of these columns that exist."""
        codes = np.zeros(len(self), np.int64)
        for name in filter(self.has, names):
            cells = self.cells(name).distinct
            codes = codes * len(cells.values) + cells.index
        return codes

    def repeated_headers(self) -> Mask:
        """The rows that files joined end to end have left behind."""
        return self.cells("participant").holds(self.heading("participant") or "")

    @property
    def origins(self) -> Origins:
        return Origins(
            files=tuple(table.label for table in self.tables),
            starts=(0, *accumulate(table.rows for table in self.tables[:-1])),
            first_rows=tuple(table.storage.first_row for table in self.tables),
            skipped={
                n: table.storage.skipped for n, table in enumerate(self.tables) if table.storage.skipped
            },
            headings={ours: theirs for ours, theirs in self.data.columns.items() if theirs},
        )

    def error(self, position: int, name: str, message: str) -> InputError:
        """An error about one cell, which may be in the participants table."""
        if self.people is None or self.has_own(name):
            return self.origins.error(position, name, message)
        people = self.cells("participant").distinct
        code = people.index[position]
        if (row := int(self._rows_in_people()[code])) >= 0:
            return self.people.error(row, name, message)
        label = people.texts[code] or ""
        listed = [text for text in self.people.cells("participant").distinct.texts if text]
        near = [text for text in listed if text.lstrip("0") == label.lstrip("0")] or near_matches(
            label, listed, 1
        )
        return InputError(
            f"{self.people.tables[0].label} has no row for participant {label!r}, so no {name!r}"
            + "".join(f" (it has {text!r})" for text in near[:1])
        )

    def missing(self, name: str) -> InputError:
        """The error for a column that some file lacks."""
        heading = self.heading(name)
        if heading is None:
            return InputError(f"data.columns.{name} is empty, but the column {name!r} is needed")
        table = next(table for table in self.tables if not table.has(heading))
        if not heading.isascii() and any("\ufffd" in each for each in table.names):
            return InputError(
                f"{table.label} has no column {heading!r}: {wrong_encoding(self.data.encoding)}"
            )
        if table.has(name) and heading in _USUAL:
            return InputError(
                f"{table.label} has no column {heading!r}, which data.columns.{name} names."
                f" Our name comes first: did you mean {{{heading}: {name}}}?"
            )
        names = [*table.names, *(self.people.tables[0].names if self.people else ())]
        names = [each for each in names if each != FILE_STEM]
        near = near_matches(heading, names, most=5)
        listed = ", ".join(map(repr, near or names[:40]))
        return InputError(
            f"{table.label} has no column {heading!r}"
            + (f", which data.columns.{name} names" if name_key(name) in self._headings else "")
            + (f". Near matches: {listed}" if near else f". It has {listed}")
            + f". Give the file's name for it as data.columns.{name}"
        )

    def joined(self, name: str) -> Cells:
        """A column of the participants table, for each trial."""
        assert self.people is not None
        column, listed = self.people.cells(name).distinct, self.people.cells("participant").distinct
        first_row: dict[int, int] = {}
        for row, (person, value) in enumerate(zip(listed.index.tolist(), column.index.tolist(), strict=True)):
            if listed.texts[person] and column.index[first_row.setdefault(person, row)] != value:
                problem = f"participant {listed.texts[person]!r} is listed twice, with different values"
                raise self.people.error(row, name, problem)
        codes = np.append(column.index, len(column.values))[self._rows_in_people()]
        values = pa.concat_arrays([column.values, pa.nulls(1, column.values.type)])
        return Cells(values, codes.astype(np.int32)[self.cells("participant").distinct.index])

    def _rows_in_people(self) -> Rows:
        """For each participant label, its row in the participants table, or -1."""
        assert self.people is not None
        listed = self.people.cells("participant").distinct
        rows = Lookup({listed.texts[code] or "": row for row, code in enumerate(listed.index.tolist())})
        return np.array(
            [rows.find(text) if text else -1 for text in self.cells("participant").distinct.texts]
        )

    def _read(self, names: list[str]) -> None:
        headings = {}
        for name in names:
            heading = self.heading(name)
            if heading is None or not all(table.has(heading) for table in self.tables):
                raise self.missing(name)
            headings[name] = heading
        read = [table.read(set(headings.values()), [headings.get("rt")]) for table in self.tables]
        if not (rows := sum(table.rows for table in self.tables)):
            raise InputError(f"{self.data.path}: there are no rows under the header")
        self._refuse_past_limit(rows)
        for name, heading in list(headings.items()):
            del headings[name]
            take = dict.__getitem__ if heading in headings.values() else dict.pop
            try:
                cells = Cells.from_chunks([chunk for columns in read for chunk in take(columns, heading)])
            except pa.ArrowException as error:
                raise InputError(f"{self.data.path}: column {heading!r} cannot be read: {error}") from None
            empty = _NO_RESPONSE if name == "response" else EMPTY
            self._cells[name] = cells.cleaned(self.values_of(name), empty, name_key(name) in _LOGGED)
            pa.default_memory_pool().release_unused()

    def _refuse_past_limit(self, rows: int) -> None:
        if rows > MAX_TRIALS:
            raise InputError(
                f"{self.data.path}: {rows:,} rows or more is over the limit of {MAX_TRIALS:,} trials:"
                " split the study into several specs"
            )
