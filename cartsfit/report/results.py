"""A finished fit's tables, as the report reads them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from cartsfit.analyses.groups import Cell, people_by_cell
from cartsfit.errors import RunError
from cartsfit.spec.priors import Floats
from cartsfit.store.folder import MANIFEST
from cartsfit.store.frames import DIGEST_KEY, read_rows
from cartsfit.store.results import Store

Row = dict[str, Any]
MOST_CELLS = 12  # in figures; tables have them all
_GROUP_DRAWS = "derived/group_draws.parquet"


def split(rows: Iterable[Row], *names: str) -> dict[Any, list[Row]]:
    """Rows by their value in one column, or by their tuple of values in several, in order of appearance."""
    parts = defaultdict(list)
    for row in rows:
        parts[row.get(names[0]) if len(names) == 1 else tuple(map(row.get, names))].append(row)
    return dict(parts)


def by_cell(rows: Iterable[Row]) -> dict[Cell, list[Row]]:
    return split(rows, "group", "condition")


def numbers(rows: Sequence[Row], *names: str) -> Floats:
    """[name, row], with NaN for null."""
    return np.array([[row[name] for row in rows] for name in names], float)


def pair_of(row: Row) -> tuple[Cell, Cell]:
    return (row["group_a"], row.get("condition_a")), (row["group_b"], row.get("condition_b"))


def stored_manifest(folder: Path) -> Row:
    path = folder / MANIFEST
    return json.loads(path.read_bytes()) if path.exists() else {}


def made_from(path: Path, digest: str | None) -> bool:
    return path.exists() and (pq.read_schema(path).metadata or {}).get(DIGEST_KEY, b"").decode() == digest


class Results:
    def __init__(self, store: Store) -> None:
        self.store, self.study, self.folder = store, store.study, store.folder
        self.manifest = stored_manifest(self.folder)
        if self.manifest.get("digest") != store.digest:
            raise RunError(
                f"the tables in {self.folder} are missing or out of date. Run `cartsfit summarize`"
            )
        self.people = people_by_cell(store)
        self.cells = list(self.people)[:MOST_CELLS]
        self.stale: list[str] = []

    def table(self, name: str, **equal: object) -> list[Row]:
        """No rows where the file is absent."""
        path = self.folder / f"{name}.parquet"
        return read_rows(path, **equal) if path.exists() else []

    def is_current(self, name: str, digest: str | None = None) -> bool:
        """Whether a later step's table is there and belongs to this fit. Notes one that does not."""
        path = self.folder / f"{name}.parquet"
        current = made_from(path, digest or self.manifest["digest"])
        if path.exists() and not current:
            self.stale.append(path.name)
        return current

    @cached_property
    def summary(self) -> dict[str, list[Row]]:
        """By level. The groups' rows are in the model's order of parameters."""
        rows = split(self.table("summary"), "level")
        order = pq.read_schema(self.folder / _GROUP_DRAWS).names
        rows["group"].sort(key=lambda row: order.index(row["parameter"]))
        return rows

    @cached_property
    def group_draws(self) -> dict[Cell, dict[str, Floats]]:
        names = list(split(self.summary["group"], "parameter"))
        draws = {}
        with pq.ParquetFile(self.folder / _GROUP_DRAWS) as file:
            table = file.read(use_threads=False)
        size = len(table) // len(self.people)
        for index, cell in enumerate(self.cells):
            own = table.slice(index * size, size)
            draws[cell] = {name: np.array(own[name].to_pylist(), float) for name in names}
        return draws

    @cached_property
    def scored_trials(self) -> dict[Cell, int]:
        return {
            cell: sum(int(self.study.scored(person).sum()) for person in people)
            for cell, people in self.people.items()
        }
