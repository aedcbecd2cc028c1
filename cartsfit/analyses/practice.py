"""The task-switching model's derived tables: curves over practice and within runs, and who is ahead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cartsfit.analyses.groups import (
    Cell,
    GroupAverages,
    Keys,
    averaged_by_cell,
    comparable,
    converged_by_cell,
    pair_columns,
    weights_of,
)
from cartsfit.analyses.thinning import thinned_draws
from cartsfit.execution.ordered import in_order
from cartsfit.models.task_switching.derived import (
    OVER_PRACTICE,
    POSITIONS,
    WITHIN_RUN,
    over_practice,
    within_run,
)
from cartsfit.posterior.averages import distributions, share_ahead
from cartsfit.posterior.summaries import describe, hpd, spread_evenly
from cartsfit.store.frames import frame, place, stack, write_table

if TYPE_CHECKING:
    from cartsfit.execution.workers import Channel
    from cartsfit.models.task_switching.model import TaskSwitching
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

_DRAWS, _MOST_GAMES = 500, 60
_AHEAD, _AHEAD_DRAWS, _AHEAD_GAMES = ("drift", "drift_scaled", "slope_cued", "v"), 200, 15


def write_practice(store: Store, model: TaskSwitching, folder: Path, jobs: int | None) -> None:
    """A person counts from their first game to their last: no curve is extrapolated."""
    games = _grid([model.games(person) for person in store.study.people])
    numbers = games + model.options.first_game
    numbers = numbers.astype(int) if (numbers % 1 == 0).all() else numbers
    played = {person: _within(games, model.games(person)) for person in store.study.people}
    cells = averaged_by_cell(store)
    reached = {cell: np.any([played[person] for person in people], 0) for cell, people in cells.items()}
    shared = np.all(list(reached.values()), 0)
    for_runs = _thin(np.flatnonzero(shared) if shared.any() else np.arange(len(games)), 3)
    for_ahead = {cell: _thin(np.flatnonzero(some), _AHEAD_GAMES) for cell, some in reached.items()}

    practice = GroupAverages(store, _keys(quantity=OVER_PRACTICE, game=numbers), _DRAWS)
    runs = GroupAverages(
        store, _keys(quantity=WITHIN_RUN, game=numbers[for_runs], position=POSITIONS), _DRAWS
    )
    people, own_rows, standings = store.study.people, [], defaultdict(list)
    work = partial(_own_curves, store, model, games, practice.keys)
    results = in_order(work, people, jobs, lambda person: f"summarising {person.participant!r}")
    for person, (values, rows) in zip(people, results, strict=True):
        cell = person.group, person.condition
        curves = dict(zip(OVER_PRACTICE, np.split(values, len(OVER_PRACTICE)), strict=True))
        practice.add(person, values)
        activations = within_run({name: curve[for_runs] for name, curve in curves.items()})
        runs.add(person, np.reshape(list(activations.values()), runs.shape))
        if person in practice.people:
            standing = np.array([curves[name][for_ahead[cell]] for name in _AHEAD], np.float32)
            standings[cell].append(spread_evenly(standing, _AHEAD_DRAWS))
        own_rows.append(rows)

    write_table(folder / "practice_participants.parquet", stack(own_rows))
    _write_averages(folder, "practice", practice)
    _write_averages(folder, "activation", runs)
    if ahead := list(_ahead(store, standings, {cell: numbers[some] for cell, some in for_ahead.items()})):
        write_table(folder / "ahead.parquet", stack(ahead))


def _own_curves(
    store: Store, model: TaskSwitching, games: np.ndarray, keys: Keys, person: Person, channel: Channel
) -> tuple[np.ndarray, pa.Table]:
    """The draws of each quantity at each game, NaN outside the person's games, and their summary."""
    curves = over_practice(model, thinned_draws(store, person, _DRAWS), games)
    values = np.concatenate(list(curves.values()))
    rows = np.tile(_within(games, model.games(person)), len(curves))
    values[~rows] = np.nan
    columns = {
        **place(person.group, person.condition),
        "participant": person.participant,
        **{name: labels[rows] for name, labels in keys.items()},
        **describe(values[rows]),
        "converged": store.converged(person),
    }
    return values, frame(columns)


def _thin(values: np.ndarray, most: int) -> np.ndarray:
    """The first, the last, and others that lie closer early on, when practice changes most."""
    if len(values) <= most:
        return values
    spare = np.geomspace(1, len(values) - most + 1, most).round().astype(int) - 1
    return values[np.arange(most) + spare]


def _within(games: np.ndarray, own: np.ndarray) -> np.ndarray:
    return (own.min() <= games) & (games <= own.max())


def _grid(everyones: list[np.ndarray]) -> np.ndarray:
    games = _thin(np.unique(np.concatenate(everyones)), _MOST_GAMES)
    for own in everyones:
        if not _within(games, own).any():
            games = np.union1d(games, own[:1])
    return games


def _keys(**axes: Iterable[Any]) -> dict[str, np.ndarray]:
    return dict(zip(axes, map(np.array, zip(*product(*axes.values()), strict=True)), strict=True))


def _write_averages(folder: Path, name: str, averages: GroupAverages) -> None:
    posteriors = averages.posteriors()
    table = posteriors.table(lambda cell: {"people": averages.cells[cell].people})
    write_table(folder / f"{name}.parquet", table)
    write_table(folder / f"{name}_contrasts.parquet", posteriors.contrasts())


def _ahead(
    store: Store, standings: dict[Cell, list[np.ndarray]], games: dict[Cell, np.ndarray]
) -> Iterator[pa.Table]:
    """For two groups and each one's practice, the share of pairs of people in which the first is ahead."""
    converged, cells = converged_by_cell(store), averaged_by_cell(store)
    pairs = [(a, b) for a, b in comparable(list(cells)) if a[0] != b[0]]
    weights = [
        np.array([weights_of(store, one, _AHEAD_DRAWS) for one in people]) for people in cells.values()
    ]
    for index, quantity in enumerate(_AHEAD if pairs else ()):
        values = [np.array([own[index] for own in standings[cell]]) for cell in cells]
        spreads = dict(zip(cells, distributions(values, weights), strict=True))
        for a, b in pairs:
            share = share_ahead(spreads[a], spreads[b]).reshape(-1, _AHEAD_DRAWS).clip(0, 1)
            low, high = hpd(share)
            yield frame(
                {
                    "quantity": quantity,
                    **pair_columns(a, b),
                    **_keys(game_a=games[a], game_b=games[b]),
                    "share": share.mean(1),
                    "hpd_low": low,
                    "hpd_high": high,
                    "converged": converged[a] and converged[b],
                }
            )
