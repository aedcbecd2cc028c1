"""Draws as Parquet: one row per chain and draw, one column per parameter."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from cartsfit.store.parquet import naming_damage

Draws = dict[str, NDArray[np.float64]]  # each of shape (chains, draws)

OTHER_COLUMNS = ("group", "participant", "condition", "chain", "superchain", "draw", "converged")


def write_draws(
    path: Path,
    labels: Mapping[str, str | None],
    draws: Draws,
    superchains: NDArray[np.int64],
    converged: bool,
) -> None:
    chains, length = next(iter(draws.values())).shape
    chain, draw = np.indices((chains, length), np.int32).reshape(2, -1)
    present = {name: pa.repeat(label, len(chain)) for name, label in labels.items() if label is not None}
    values = {name: pa.array(each.ravel(), from_pandas=True) for name, each in draws.items()}  # NaN as null
    places = {"chain": chain, "superchain": superchains.astype(np.int32)[chain], "draw": draw}
    table = pa.table({**present, **places, **values, "converged": pa.repeat(converged, len(chain))})
    # Looking for repeats among draws takes most of the time and saves nothing.
    repetitive = [name for name in table.column_names if name in OTHER_COLUMNS]
    pq.write_table(table, path, use_dictionary=repetitive, write_page_checksum=True)


def read_draws(path: Path, names: Sequence[str] | None = None) -> Draws:
    with naming_damage(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        if names is None:
            names = [name for name in file.schema_arrow.names if name not in OTHER_COLUMNS]
        table = file.read(["chain", *names], use_threads=False)
    chains = table["chain"][-1].as_py() + 1
    return {name: table[name].to_numpy().reshape(chains, -1) for name in names}


def superchains_in(path: Path) -> NDArray[np.float64] | None:
    """Each chain's, unless an earlier release wrote the file."""
    with naming_damage(path):
        stored = "superchain" in pq.read_schema(path).names
    return read_draws(path, ["superchain"])["superchain"][:, 0] if stored else None


def participant_in(path: Path) -> str:
    with naming_damage(path), pq.ParquetFile(path) as file:
        return file.read(["participant"], use_threads=False)[0][0].as_py()
