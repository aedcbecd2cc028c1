"""Arrow tables from NumPy arrays, and their files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cartsfit.files import atomic
from cartsfit.store.names import DIGEST_KEY
from cartsfit.store.parquet import write_parquet


def column(values: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    """Numbers, flags or texts (an object array, where None is null)."""
    return pa.array(values, pa.string() if values.dtype.kind in "OU" else None, missing, from_pandas=True)


def frame(columns: Mapping[str, Any]) -> pa.Table:
    """A table of arrays and of single values, which are repeated. NaN and None become null."""
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    return pa.table({name: column(values.ravel()) for name, values in zip(columns, arrays, strict=True)})


def stack(tables: Iterable[pa.Table]) -> pa.Table:
    """One table, with nulls where a part lacks a column."""
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def write_table(path: Path, table: Any, digest: str | None = None) -> None:
    """To a file that the user named. Files in a results folder go through `Folder.write_table`."""
    with atomic(path) as temporary:
        write_parquet(temporary, table, {DIGEST_KEY: digest} if digest else {})
