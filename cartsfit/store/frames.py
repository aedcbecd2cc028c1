"""Arrow tables from NumPy arrays, and their files.

Arrow's own conversions import pandas, which takes longer than a small fit's whole summary.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.files import atomic
from cartsfit.store.names import DIGEST_KEY as DIGEST_KEY
from cartsfit.store.parquet import write_parquet


def column(values: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    """Numbers, flags or texts (an object array, where None is null)."""
    if values.dtype.kind in "OU":
        texts = values.tolist()
        missing = np.array([text is None for text in texts], bool)
        encoded = [(text or "").encode() for text in texts]
        kind, parts = pa.string(), [np.cumsum([0, *map(len, encoded)], dtype=np.int32), b"".join(encoded)]
    elif values.dtype.kind == "b":
        kind, parts = pa.bool_(), [np.packbits(values, bitorder="little")]
    else:
        kind, parts = pa.from_numpy_dtype(values.dtype), [np.ascontiguousarray(values)]
    valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(kind, values.size, [valid, *map(pa.py_buffer, parts)])


def frame(columns: Mapping[str, Any]) -> pa.Table:
    """A table of arrays and of single values, which are repeated. NaN and None become null."""
    arrays = {
        name: np.asarray(values, object if isinstance(values, str) else None)
        for name, values in columns.items()
    }
    (rows,) = np.broadcast_shapes((1,), *(values.shape for values in arrays.values()))
    repeat = column(np.zeros(rows, np.int32))
    built = {}
    for name, values in arrays.items():
        flat = values.ravel()
        array = column(flat, np.isnan(flat) if flat.dtype.kind == "f" else None)
        built[name] = array if len(array) == rows else array.take(repeat)
    return pa.table(built)


def place(group: str | None, condition: str | None) -> dict[str, str | None]:
    """The columns that say where rows belong. Only data with conditions have that column."""
    return {"group": group} if condition is None else {"group": group, "condition": condition}


def stack(tables: Iterable[pa.Table]) -> pa.Table:
    """One table, with nulls where a part lacks a column."""
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def write_table(path: Path, table: Any, digest: str | None = None) -> None:
    """To a file that the user named. Files in a results folder go through `Folder.write_table`."""
    with atomic(path) as temporary:
        write_parquet(temporary, table, {DIGEST_KEY: digest} if digest else {})


write_tables_in_turn = write_table


def read_rows(path: Path, **equal: object) -> list[dict[str, Any]]:
    """The rows that hold these values. Filtered in batches, since most tables are mostly people's rows."""
    rows: list[dict[str, Any]] = []
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(use_threads=False):
            passing = np.ones(len(batch), bool)
            for name, value in equal.items():
                passing &= np.array(batch[name].to_pylist(), object) == value
            for start, stop in np.flatnonzero(np.diff(passing, prepend=False, append=False)).reshape(-1, 2):
                rows += batch[start:stop].to_pylist()
    return rows
