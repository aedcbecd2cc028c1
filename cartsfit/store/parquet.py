"""Parquet files that show when they are damaged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.errors import RunError

if TYPE_CHECKING:
    import pandas as pd

    type Rows = pa.Table | pd.DataFrame | Iterator[pa.Table | pd.DataFrame]

_ROWS_AT_ONCE = 50_000


def _arrow(table: pa.Table | pd.DataFrame) -> pa.Table:
    if not isinstance(table, pa.Table):
        table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    # A column with no value at all is one of labels. Text has one type, whichever pandas made it.
    texts = (pa.null(), pa.large_string())
    return table.cast(
        pa.schema(one.with_type(pa.string()) if one.type in texts else one for one in table.schema)
    )


def write_parquet(path: Path, table: Rows, metadata: Mapping[bytes, str]) -> None:
    """Tables of one schema that come in turn become one file, and are never all in memory."""
    tables = map(_arrow, table if isinstance(table, Iterator) else [table])
    waiting = [next(tables)]
    with pq.ParquetWriter(
        path, waiting[0].schema.with_metadata(metadata), write_page_checksum=True
    ) as writer:
        for part in tables:
            if sum(map(len, waiting)) >= _ROWS_AT_ONCE:
                writer.write_table(pa.concat_tables(waiting))
                waiting.clear()
            waiting.append(part)
        writer.write_table(pa.concat_tables(waiting))


class DamagedFileError(RunError):
    def __str__(self) -> str:
        return f"{self.args[0]} is missing or damaged. `cartsfit fit` makes it again"


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (pa.ArrowInvalid, OSError, UnicodeDecodeError) as error:
        raise DamagedFileError(path) from error
