"""Trials back to tables, and tables to files."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.files import atomic
from cartsfit.trials.formats import FORMATS
from cartsfit.trials.labels import read_labels
from cartsfit.trials.numbers import parse_numbers
from cartsfit.trials.records import COUNTERS, Person, Rows
from cartsfit.trials.source import IDENTIFIERS, Source

_LAST = {"response": 1, "correct": 1, "rt": 2}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def labelled(codes: NDArray[Any], levels: Sequence[str]) -> pa.Array:
    indices = pa.array(codes.astype(np.int32, copy=False), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(levels, pa.string()))


def identifiers_of(people: Sequence[Person], repeats: NDArray[Any] | int = 1) -> dict[str, pa.Array]:
    """The participant, group and condition columns, with so many rows for each person."""
    columns = {name: [getattr(person, name) for person in people] for name in IDENTIFIERS}
    codes = np.repeat(np.arange(len(people), dtype=np.int32), repeats)
    return {
        name: pa.array(labels).dictionary_encode().take(codes)
        for name, labels in columns.items()
        if labels[0]
    }


def table_of(people: Sequence[Person]) -> pa.Table:
    """People's trials under our column names, with RTs in seconds, to the microsecond.

    A regression can draw an RT below zero. As zero, it reads back and stays unscored.
    """
    columns = identifiers_of(people, np.array([len(person.rows) for person in people]))
    for name in sorted(people[0].columns, key=lambda name: _LAST.get(name, 0)):
        values = np.concatenate([person.columns[name] for person in people])
        if name in people[0].levels:
            columns[name] = labelled(values, people[0].levels[name])
        elif values.dtype.kind == "f":
            columns[name] = _numbers(values.round(6).clip(0) if name == "rt" else values, name)
        else:
            columns[name] = pa.array(values, mask=values < 0)
    return pa.table(columns)


def columns_at(source: Source, names: Sequence[str], rows: Rows) -> dict[str, pa.Array]:
    """Columns of the input as labels; a block, game or trial as a number where it is one."""
    source.load(names)
    columns = {}
    for name in names:
        cells = source.cells(name).distinct.at(rows)
        numbers, other = parse_numbers(cells)
        if name in COUNTERS and not (other & cells.used()).any():
            columns[name] = _numbers(numbers, name).take(cells.index)
        else:
            codes, levels = read_labels(source, [name], rows)
            columns[name] = labelled(codes[name], levels)
    return columns


def _numbers(values: NDArray[np.float64], name: str) -> pa.Array:
    array = pa.array(values, mask=np.isnan(values))
    is_count = name in COUNTERS and not ((values != np.round(values)) & ~np.isnan(values)).any()
    return array.cast(pa.int64()) if is_count and not (np.abs(values) > 2**53).any() else array


def check_destination(path: Path, inputs: Sequence[Path], advice: str = "") -> None:
    """Refuse, before any work, a file that cannot be written or that would replace an input."""
    if path.suffix.lower() not in (*FORMATS["Parquet"], *_SEPARATORS):
        raise InputError(f"{path}: the name should end in .parquet, .csv or .tsv")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is an input of this command. Write to another file{advice}")


def export_table(columns: Mapping[str, pa.Array] | pa.Table, path: Path) -> None:
    """Parquet, CSV or TSV, by the name's ending."""
    table = pa.table(columns)
    with atomic(path) as temporary:
        if separator := _SEPARATORS.get(path.suffix.lower()):
            _write_text(table, temporary, separator)
        else:
            import pyarrow.parquet as pq

            # Without Arrow's schema, labels read back as plain strings.
            pq.write_table(table, temporary, store_schema=False)


def _write_text(table: pa.Table, path: Path, separator: str) -> None:
    quoted = False
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            column = column.combine_chunks()
            labels = _not_formulas(column.dictionary)
            quoted |= bool(pc.any(pc.match_substring_regex(labels, f'["\r\n{separator}]')).as_py())
            column = pa.DictionaryArray.from_arrays(column.indices, labels)
        columns.append(column)
    header = io.StringIO()
    names = _not_formulas(pa.array(table.column_names)).to_pylist()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    style = "needed" if quoted else "none"
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        options = arrow_csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
        arrow_csv.write_csv(pa.table(columns, names=names), file, options)


def _not_formulas(texts: pa.Array) -> pa.Array:
    """A spreadsheet would run a label such as =A1; after an apostrophe it stays text."""
    return pc.replace_substring_regex(texts, r"^([=@]|[+-].*[^\d.])", r"'\1")
