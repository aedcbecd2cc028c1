"""One table of the input, whatever holds it, and its columns by name."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.trials.delimited import DelimitedFile
from cartsfit.trials.formats import OTHER_FORMATS, format_of
from cartsfit.trials.spelling import name_key
from cartsfit.trials.workbook import read_workbook


class Storage(Protocol):
    names: list[str]
    least_rows: int  # known before reading
    first_row: int  # the number that a user would give the first row of data
    skipped: list[int]  # the numbers of the rows that `read` passed over

    def read(self, positions: Sequence[int], numbers: Collection[int]) -> pa.Table:
        """The columns at `positions`. Those among `numbers` need not keep their spelling."""


class InMemory:
    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.names: list[str] = table.column_names
        self.least_rows: int = table.num_rows
        self.first_row = 1
        self.skipped: list[int] = []

    def read(self, positions: Sequence[int], numbers: Collection[int]) -> pa.Table:
        return self._table.select(positions)


class ParquetFile:
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        self._path = path
        with pq.ParquetFile(path) as file:
            self.names: list[str] = file.schema_arrow.names
            self.least_rows: int = file.metadata.num_rows
            self._flat = {field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)}
        self.first_row = 1
        self.skipped: list[int] = []

    def read(self, positions: Sequence[int], numbers: Collection[int]) -> pa.Table:
        import pyarrow.parquet as pq

        names = [self.names[position] for position in positions]
        for name in set(names) - self._flat:
            raise InputError(f"{self._path}: column {name!r} holds lists or records, not single values")
        with pq.ParquetFile(self._path, read_dictionary=names, pre_buffer=False) as file:
            return file.read(names).select(names)


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class Table:
    """`constants` are the columns that the file's path gives. They win over the file's own."""

    def __init__(self, label: str, storage: Storage, constants: Mapping[str, str]) -> None:
        self.label = label
        self.path: Path | None = None
        self.sha256 = ""  # known after `read`
        self.notes: list[str] = []
        self._version = (0, 0, 0)
        self.storage = storage
        self.constants = {name_key(name): value for name, value in constants.items()}
        self.rows = 0  # known after `read`
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(storage.names):
            self._positions.setdefault(name_key(name), []).append(position)

    @classmethod
    def open(
        cls, path: Path, constants: Mapping[str, str], expected: Collection[str], encoding: str
    ) -> Table:
        if other := format_of(path, OTHER_FORMATS):
            raise InputError(f"{path} is {other}, which is not read: save its table as CSV, Parquet or xlsx")
        storage: Storage
        notes: list[str] = []
        try:
            version = _version(path)
            if format_of(path) == "Parquet":
                storage = ParquetFile(path)
            elif format_of(path) == "Excel":
                content, notes = read_workbook(path)
                storage = DelimitedFile(path, expected, "utf-8", content)
            else:
                storage = DelimitedFile(path, expected, encoding)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path}: cannot be read: {error}") from None
        table = cls(str(path), storage, constants)
        table.path, table.notes, table._version = path, notes, version
        return table

    @property
    def names(self) -> list[str]:
        return [name for name in (*self.storage.names, *self.constants) if name]

    def has(self, heading: str) -> bool:
        key = name_key(heading)
        return key in self._positions or key in self.constants

    def read(
        self, headings: Collection[str], numbers: Collection[str | None] = ()
    ) -> dict[str, list[pa.Array]]:
        """Each column's chunks."""
        stored = {each: self._position(each) for each in headings if name_key(each) not in self.constants}
        positions = sorted(set(stored.values())) or [0]
        try:
            table = self.storage.read(positions, [stored[each] for each in stored if each in numbers])
            if self.path:
                self._take_hash(self.path)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.label}: cannot be read: {error}") from None
        self.rows = table.num_rows
        return {
            heading: table.column(positions.index(stored[heading])).chunks
            if heading in stored
            else [self._constant(self.constants[name_key(heading)])]
            for heading in headings
        }

    def _take_hash(self, path: Path) -> None:
        """Columns are read in several passes, and all must have seen the bytes that are hashed."""
        if not self.sha256:
            with path.open("rb") as file:
                self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if _version(path) != self._version:
            raise InputError(f"{path} changed while it was being read: run the command again")

    def _constant(self, text: str) -> pa.Array:
        return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), self.rows), pa.array([text]))

    def _position(self, heading: str) -> int:
        alike = self._positions[name_key(heading)]
        exact = [position for position in alike if self.storage.names[position] == heading]
        if len(exact or alike) > 1:
            numbers = " and ".join(str(position + 1) for position in exact or alike)
            raise InputError(f"{self.label}: columns {numbers} are both named {heading!r}: rename one")
        return (exact or alike)[0]
