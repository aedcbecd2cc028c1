"""Posteriors for every group and condition, and the contrasts between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cartsfit.posterior.averages import Average, draw_weights
from cartsfit.posterior.overlap import contrast
from cartsfit.posterior.summaries import describe
from cartsfit.store.frames import frame, place, stack
from cartsfit.store.identity import digest

if TYPE_CHECKING:
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

Cell = tuple[str, str | None]  # a group and a condition
Keys = Mapping[str, np.ndarray]  # the columns that name each quantity


def cell_label(cell: Cell) -> str:
    return cell[0] if cell[1] is None else f"{cell[0]}, {cell[1]}"


def rng_for(seed: int, *labels: object) -> np.random.Generator:
    """A stream that depends on these labels alone, and so not on who else is in the study."""
    return np.random.default_rng(int(digest([seed, *labels]), 16))


def people_by_cell(store: Store) -> dict[Cell, list[Person]]:
    cells = defaultdict(list)
    for person in store.study.people:
        cells[person.group, person.condition].append(person)
    return dict(sorted(cells.items()))


def averaged_by_cell(store: Store) -> dict[Cell, list[Person]]:
    """Who counts in averages. A person with no scored trial would only pull them toward the prior."""
    return {
        cell: [person for person in people if store.study.scored(person).any()] or people
        for cell, people in people_by_cell(store).items()
    }


def converged_by_cell(store: Store) -> dict[Cell, bool]:
    return {cell: all(map(store.converged, people)) for cell, people in people_by_cell(store).items()}


def weights_of(store: Store, person: Person, draws: int) -> np.ndarray:
    """The same in every condition, which is what pairs them."""
    return draw_weights(rng_for(store.study.spec.sampler.seed, "weights", person.participant), draws)


def comparable(cells: list[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Pairs of groups within a condition, and pairs of conditions within a group."""
    return ((a, b) for a, b in combinations(cells, 2) if a[0] == b[0] or a[1] == b[1])


def pair_columns(a: Cell, b: Cell) -> dict[str, Any]:
    columns: dict[str, Any] = {"group_a": a[0], "group_b": b[0]}
    if a[1] is not None:
        columns |= {"condition": a[1] if a[1] == b[1] else None, "condition_a": a[1], "condition_b": b[1]}
    return columns


@dataclass
class GroupPosteriors:
    """Arrays are (quantities, draws), and NaN for a quantity that a cell lacks."""

    keys: Keys
    draws: dict[Cell, np.ndarray]
    # For two conditions of a group: the first one's average over only the people who are in both.
    paired: dict[tuple[Cell, Cell], np.ndarray]
    converged: dict[Cell, bool]

    def table(self, extra: Callable[[Cell], Keys] = lambda cell: {}) -> pa.Table:
        tables = []
        for cell, draws in self.draws.items():
            rows = ~np.isnan(draws[:, 0])
            keys = {name: values[rows] for name, values in {**self.keys, **extra(cell)}.items()}
            columns = {**place(*cell), **keys, **describe(draws[rows]), "converged": self.converged[cell]}
            tables.append(frame(columns))
        return stack(tables)

    def contrasts(self) -> pa.Table:
        cells = list(self.draws)
        # A lone cell gives the columns without rows, so that the file is always there for Make.
        return stack(self._contrast(*pair) for pair in list(comparable(cells)) or [(cells[0], cells[0])])

    def _contrast(self, a: Cell, b: Cell) -> pa.Table:
        first, second = self.draws[a], self.draws[b]
        paired = np.zeros(len(first), bool)
        if (a, b) in self.paired:
            paired = ~np.isnan(self.paired[a, b][:, 0])
            first = np.where(paired[:, None], self.paired[a, b], first)
            second = np.where(paired[:, None], self.paired[b, a], second)
        rows = ~np.isnan(first[:, 0] + second[:, 0]) & (a != b)
        return frame(
            {
                **{name: values[rows] for name, values in self.keys.items()},
                **pair_columns(a, b),
                **({} if a[1] is None else {"paired": paired[rows]}),
                **contrast(first[rows], second[rows]),
                "converged": self.converged[a] and self.converged[b],
            }
        )


class GroupAverages:
    """Every cell's Dirichlet-weighted average of some quantities, built one person at a time."""

    def __init__(self, store: Store, keys: Keys, draws: int) -> None:
        self.store, self.keys = store, keys
        self.shape = (len(next(iter(keys.values()))), draws)
        members = averaged_by_cell(store)
        self.people = {person for people in members.values() for person in people}
        self.cells = {cell: Average(*self.shape) for cell in members}
        self._paired: dict[tuple[Cell, Cell], Average] = defaultdict(lambda: Average(*self.shape))
        self._earlier: list[tuple[Person, np.ndarray]] = []

    def add(self, person: Person, values: np.ndarray) -> None:
        """`values` is NaN in the quantities that the person lacks. Add people in the study's order."""
        if person not in self.people:
            return
        cell, weights = (person.group, person.condition), weights_of(self.store, person, self.shape[1])
        rows = ~np.isnan(values[:, 0])
        self.cells[cell].add(values, weights, rows)
        self._earlier = [pair for pair in self._earlier if pair[0].participant == person.participant]
        for other, theirs in self._earlier:
            both, elsewhere = rows & ~np.isnan(theirs[:, 0]), (other.group, other.condition)
            self._paired[cell, elsewhere].add(values, weights, both)
            self._paired[elsewhere, cell].add(theirs, weights, both)
        self._earlier.append((person, values))

    def posteriors(self) -> GroupPosteriors:
        return GroupPosteriors(
            self.keys,
            {cell: average.draws() for cell, average in self.cells.items()},
            {pair: average.draws() for pair, average in self._paired.items()},
            converged_by_cell(self.store),
        )
