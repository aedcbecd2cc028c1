"""CSV and TSV as people save them: any usual separator, a title above the header, empty rows."""

import csv
import io
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from cartsfit.errors import InputError
from cartsfit.trials.cells import EMPTY
from cartsfit.trials.formats import COMPRESSIONS
from cartsfit.trials.spelling import name_key

_SEPARATORS = ",\t;|"
_HEAD_BYTES = 1 << 17
_HEAD_ROWS = 60
_TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _Layout:
    separator: str
    lines_before_data: int
    names: list[str]
    first_rows: list[list[str]]


class DelimitedFile:
    """`expected` holds the keys of names that a header is likely to have. `content` replaces the file's."""

    def __init__(
        self, path: Path, expected: Collection[str], encoding: str, content: bytes | None = None
    ) -> None:
        self.path = path
        self._encoding = encoding
        self._content = content
        with self._open() as stream:
            head = stream.read(_HEAD_BYTES)
        # Only the columns that are used need to be valid text, and Arrow checks those.
        text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
        if "\0" in text:
            raise self._not_text()
        if not text.strip():
            raise InputError(f"{path}: the file is empty")
        lines = list(islice(io.StringIO(text, newline=None), _HEAD_ROWS))
        self._layout = _find_layout(lines, expected)
        self.names = self._layout.names
        self.first_row = self._layout.lines_before_data + 1
        self.skipped: list[int] = []
        # Low on purpose, so that long rows further down cannot get a file refused.
        self.least_rows = path.stat().st_size * text.count("\n") // len(head) // 2

    def read(self, positions: Sequence[int], numbers: Collection[int]) -> pa.Table:
        try:
            table = self._parse(positions, numbers)
        except UnicodeError:
            raise self._not_text() from None
        self._refuse_open_quote(table.num_rows + len(self.skipped))
        return table

    def empty_lines(self) -> list[int]:
        """The positions, among the rows read, of lines that lack even separators."""
        with self._data_lines() as lines:
            rows = csv.reader(lines, delimiter=self._layout.separator)
            return [n - bisect(self.skipped, n + self.first_row) for n, row in enumerate(rows) if not row]

    def _open(self) -> pa.NativeFile:
        if self._content is not None:
            return pa.BufferReader(self._content)
        return pa.input_stream(self.path, COMPRESSIONS.get(self.path.suffix.lower()))

    @contextmanager
    def _data_lines(self) -> Iterator[Iterator[str]]:
        csv.field_size_limit(1 << 26)
        with io.TextIOWrapper(self._open(), self._encoding, errors="replace") as text:
            yield islice(text, self._layout.lines_before_data, None)

    def _refuse_open_quote(self, rows: int) -> None:
        """A quote that is never closed makes one cell of all the rows after it, and parsers let that pass.

        `rows` is how many the parser found. Only a file with more lines than that is read again.
        """
        if _count_lines(self._open()) <= self._layout.lines_before_data + rows:
            return
        with self._data_lines() as lines:
            reader = csv.reader(lines, delimiter=self._layout.separator, strict=True)
            while True:
                line = reader.line_num + 1
                try:
                    next(reader)
                except StopIteration:
                    return
                except csv.Error:
                    if reader.line_num > line:
                        raise InputError(
                            f'{self.path}, line {self._layout.lines_before_data + line}: a cell opens with "'
                            " and is not closed, so it would swallow the rows below"
                        ) from None

    def _not_text(self) -> InputError:
        return InputError(f"{self.path}: {wrong_encoding(self._encoding)}")

    def _parse(self, positions: Sequence[int], numbers: Collection[int]) -> pa.Table:
        types = dict.fromkeys(positions, _TEXT)
        # Twice as fast as by way of text. A 0.5 shows that the point is no thousands separator.
        plain = [n for n in numbers if any(row[n].startswith("0.") for row in self._layout.first_rows)]
        with suppress(pa.ArrowInvalid):
            return self._read(types | dict.fromkeys(plain, pa.float64()), careful=False)
        self._misfit: arrow_csv.InvalidRow | None = None
        self.skipped = []
        try:
            return self._read(types, careful=True)
        except pa.ArrowInvalid as error:
            raise self._explain(error) from None

    def _read(self, types: Mapping[int, pa.DataType], careful: bool) -> pa.Table:
        """Rows are numbered only when one thread reads them, which is the `careful` way."""
        wanted = {str(position): kind for position, kind in types.items()}
        return arrow_csv.read_csv(
            self._open(),
            arrow_csv.ReadOptions(
                encoding=self._encoding,
                skip_rows=self._layout.lines_before_data,
                column_names=[str(position) for position in range(len(self.names))],
                use_threads=not careful,
                block_size=1 << 22,
            ),
            arrow_csv.ParseOptions(
                delimiter=self._layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._judge_misfit if careful else None,
            ),
            arrow_csv.ConvertOptions(include_columns=list(wanted), column_types=wanted, null_values=EMPTY),
        )

    def _judge_misfit(self, row: arrow_csv.InvalidRow) -> str:
        is_comment = row.actual_columns == 1 and row.text.startswith("#")
        if is_comment or not row.text.strip(f' \t"\x1a{self._layout.separator}'):
            self.skipped.append(row.number)
            return "skip"
        self._misfit = row
        return "error"

    def _explain(self, error: pa.ArrowInvalid) -> InputError:
        if row := self._misfit:
            commas = self._layout.separator == "," and row.actual_columns > row.expected_columns
            return InputError(
                f"{self.path}, row {row.number}: {row.actual_columns} cells where the header has"
                f" {row.expected_columns}: {row.text[:80]!r}"
                + (" (a decimal comma, or a comma in a label, needs quotes around it)" if commas else "")
            )
        if "UTF8" in str(error):
            return self._not_text()
        if "Empty CSV" in str(error) or "skip initial" in str(error):
            return InputError(f"{self.path}: there are no rows under the header")
        self._refuse_open_quote(rows=0)
        return InputError(f"{self.path}: {error}")


def wrong_encoding(encoding: str) -> str:
    return (
        f"this is not {encoding} text. Name its encoding in data.encoding: utf-16 (E-Prime, and Excel's"
        " Unicode text), cp1252 (Excel's CSV on Western Windows) or utf-8, for example"
    )


def _count_lines(stream: pa.NativeFile) -> int:
    lines, last = 0, b"\n"
    with stream:
        while block := stream.read(1 << 18):
            lines, last = lines + int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))), block
    return lines + (not last.endswith(b"\n"))


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _find_layout(lines: list[str], expected: Collection[str]) -> _Layout:
    number, separator = _find_header(lines, expected)
    names = _cells(lines[number], separator)
    below = [row for line in lines[number + 1 : number + 12] if any(row := _cells(line, separator))]
    widths = {len(row) for row in below}
    if widths == {len(names) + 1} and not any(row[-1] for row in below):
        names = [*names, ""]  # each row ends in a separator
    elif widths == {len(names) + 1} and _has_row_names(below):
        names = ["", *names]
    elif widths == {len(names) - 1} and not names[-1]:
        names = names[:-1]
    return _Layout(separator, number + 1, names, [row for row in below if len(row) == len(names)])


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows in a column that the header leaves out."""
    return all(row[0].isdigit() for row in rows) and len({row[0] for row in rows}) == len(rows) > 1


def _find_header(lines: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The first line with two expected names, else the first that fills most of the table's width."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if len({name_key(cell) for cell in _cells(line, separator)}.intersection(expected)) >= 2:
                return number, separator
    tables = {separator: [_cells(line, separator) for line in lines] for separator in _SEPARATORS}
    widths = {
        separator: Counter(len(row) for row in rows if row).most_common(1)[0][0]
        for separator, rows in tables.items()
    }
    # Commas last: beside another separator they are decimal commas.
    separator = next((each for each in reversed(_SEPARATORS) if widths[each] > 1), ",")
    filled = [sum(map(bool, row)) for row in tables[separator]]
    enough = min(widths[separator], max(filled)) / 2
    return next((number for number, count in enumerate(filled) if count > enough), 0), separator
