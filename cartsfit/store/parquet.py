"""Parquet files that show when they are damaged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.errors import RunError

_ROWS_AT_ONCE = 50_000


def write_parquet(path: Path, table: pa.Table | Iterator[pa.Table], metadata: Mapping[bytes, str]) -> None:
    """Tables of one schema that come in turn become one file, and are never all in memory."""
    tables = iter([table]) if isinstance(table, pa.Table) else table
    waiting = [next(tables)]
    with pq.ParquetWriter(path, waiting[0].schema.with_metadata(metadata), write_page_checksum=True) as writer:
        for part in tables:
            if sum(map(len, waiting)) >= _ROWS_AT_ONCE:
                writer.write_table(pa.concat_tables(waiting))
                waiting.clear()
            waiting.append(part)
        writer.write_table(pa.concat_tables(waiting))


def damaged(path: Path) -> RunError:
    return RunError(f"{path} is {'damaged' if path.exists() else 'missing'}. `cartsfit fit` makes it again")


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (pa.ArrowInvalid, OSError, UnicodeDecodeError) as error:
        raise damaged(path) from error
