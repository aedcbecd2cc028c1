"""Draws as Parquet: one row per chain and draw, one column per parameter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from cartsfit.files import atomic

Draws = dict[str, NDArray[np.float64]]  # each of shape (chains, draws)

OTHER_COLUMNS = ("group", "participant", "condition", "chain", "draw", "converged")


def write_draws(path: Path, labels: Mapping[str, str | None], draws: Draws, converged: bool) -> None:
    chains, length = next(iter(draws.values())).shape
    rows = chains * length
    columns = {name: _repeated(label, rows) for name, label in labels.items() if label is not None}
    columns["chain"] = _column(np.repeat(np.arange(chains, dtype=np.int32), length))
    columns["draw"] = _column(np.tile(np.arange(length, dtype=np.int32), chains))
    columns |= {name: _column(values.astype(np.float64, copy=False)) for name, values in draws.items()}
    columns["converged"] = _column(np.full(rows, converged, np.int8)).cast(pa.bool_())
    # Looking for repeats among draws takes most of the time and saves nothing.
    repetitive = [name for name in columns if name in OTHER_COLUMNS]
    with atomic(path) as temporary:
        pq.write_table(pa.table(columns), temporary, use_dictionary=repetitive)


def read_draws(path: Path, names: Sequence[str] | None = None) -> Draws:
    with pq.ParquetFile(path) as file:
        if names is None:
            names = [name for name in file.schema_arrow.names if name not in OTHER_COLUMNS]
        table = file.read(["chain", *names], use_threads=False)
    chains = table["chain"][-1].as_py() + 1
    return {name: np.from_dlpack(table[name].combine_chunks()).reshape(chains, -1) for name in names}


# Arrow's usual conversions import pandas where it is installed, which takes longer than a small fit.
def _column(values: NDArray[Any]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])


def _repeated(label: str, rows: int) -> pa.Array:
    text = label.encode()
    offsets = np.arange(rows + 1, dtype=np.int32) * len(text)
    return pa.Array.from_buffers(pa.string(), rows, [None, pa.py_buffer(offsets), pa.py_buffer(text * rows)])
