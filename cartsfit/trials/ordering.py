"""Putting rows in the order in which people met the trials, and checking that order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cartsfit.trials.labels import read_labels
from cartsfit.trials.numbers import parse_numbers, read_numbers
from cartsfit.trials.records import Mask, Rows
from cartsfit.trials.source import Source


@dataclass(frozen=True)
class Sequenced:
    rows: Rows  # positions in the input, by person, block or game, and trial
    person_starts: Rows  # offsets into `rows`, with the length last
    segment_starts: Rows
    notes: tuple[str, ...]


def sequence(source: Source, rows: Rows, person: NDArray[np.int32], segment: str | None) -> Sequenced:
    """`person` codes each row's participant and condition. Without a segment there is no history."""
    key = person.astype(np.int64)
    segments = 1
    if segment and source.has(segment):
        ranks, segments = _ranks(source, segment, rows)
        key = key * segments + ranks
    has_trial = segment is not None and source.has("trial")
    if has_trial:
        ranks, trials = _ranks(source, "trial", rows)
        order = _sorting(key * trials + ranks if int(key.max()) * trials < 2**62 else None, ranks, key)
    else:
        order = _sorting(key)
    if order is not None:
        rows, key = rows[order], key[order]
    segment_starts = _starts(key)
    person_starts = segment_starts[_starts(key[segment_starts[:-1]] // segments)]
    del key, order
    found = Sequenced(rows, person_starts, segment_starts, ())
    if segment is None:
        return found
    check = _check_trial_numbers if has_trial else _check_file_order
    return Sequenced(rows, person_starts, segment_starts, check(source, found, segment))


def _ranks(source: Source, name: str, rows: Rows) -> tuple[NDArray[np.int32], int]:
    """Numbers rank as numbers. Blocks may have names instead."""
    cells = source.cells(name).distinct.at(rows)
    numbers, other = parse_numbers(cells)
    if name != "trial" and (other & cells.used()).any():
        codes, levels = read_labels(source, [name], rows)
        return codes[name], len(levels)
    if found := cells.first(np.isnan(numbers), rows):
        raise source.error(found[0], name, f"{found[1]!r} is not a number")
    distinct, ranks = np.unique(numbers, return_inverse=True)
    return ranks.astype(np.int32)[cells.index], len(distinct)


def _sorting(key: Rows | None, *parts: NDArray[np.integer]) -> Rows | None:
    """A stable order by `key`, or by its `parts` where it would overflow; None if that is the order."""
    if key is None:
        return np.lexsort(parts)
    return None if (key[1:] >= key[:-1]).all() else np.argsort(key, kind="stable")


def _starts(key: Rows) -> Rows:
    return np.concatenate([[0], np.flatnonzero(key[1:] != key[:-1]) + 1, [len(key)]])


def _within(found: Sequenced) -> Mask:
    """For each row but the first: is it in the same block or game as the one before?"""
    within = np.ones(len(found.rows) - 1, bool)
    within[found.segment_starts[1:-1] - 1] = False
    return within


def _check_trial_numbers(source: Source, found: Sequenced, segment: str) -> tuple[str, ...]:
    trial = read_numbers(source, "trial", found.rows)
    steps, within = np.diff(trial), _within(found)
    if (twice := np.flatnonzero(within & (steps == 0))).size:
        first, second = found.rows[twice[0] : twice[0] + 2]
        absent = " or ".join(name for name in (segment, "condition") if not source.has(name))
        restart = f" If numbers restart, name the {absent} column in data.columns." if absent else ""
        raise source.error(
            second,
            "trial",
            f"duplicate trial {trial[twice[0]]:.15g} of {_whose(source, second, segment)}, first seen in"
            f" {source.origins.place(first)}.{restart} Drop practice and feedback rows with data.keep_rows",
        )
    gaps = np.flatnonzero(within & (steps > 1)) + 1
    missing = (steps[gaps - 1] - 1).sum()
    if gaps.size:
        _refuse_interleaved_conditions(source, found, segment, trial)
    # Where numbers restart with each block, a block that starts late has lost its first trials.
    openings = found.segment_starts[:-1]
    later = np.setdiff1d(openings, found.person_starts)
    if (steps[later - 1] <= 0).any():
        late = openings[trial[openings] > 1]
        gaps, missing = np.union1d(gaps, late), missing + (trial[late] - 1).sum()
    if not gaps.size:
        return ()
    position = found.rows[gaps[0]]
    return (
        f"Gaps in the trial numbers: {missing:,.0f} missing in {len(gaps):,} place(s), the first before"
        f" trial {trial[gaps[0]]:.15g} of {_whose(source, position, segment)}"
        f" ({source.origins.place(position)})."
        " The model needs every trial for its history: keep the rows, and use data.score_where.",
    )


def _check_file_order(source: Source, found: Sequenced, segment: str) -> tuple[str, ...]:
    _refuse_interleaved_conditions(source, found, segment, found.rows)
    firsts, lasts = found.rows[found.segment_starts[:-1]], found.rows[found.segment_starts[1:] - 1]
    owner = np.searchsorted(found.person_starts, found.segment_starts[:-1], side="right")
    order = np.lexsort((firsts, owner))
    overlaps = (owner[order][1:] == owner[order][:-1]) & (firsts[order][1:] < lasts[order][:-1])
    if overlaps.any():
        position = lasts[order][np.argmax(overlaps)]
        raise source.error(
            position,
            segment,
            f"{_whose(source, position, segment)} goes on after another {segment} began. Without a"
            f" 'trial' column the file's order counts: give each {segment} its own number,"
            " or name the trial column",
        )
    files = np.searchsorted(source.origins.starts, [firsts, lasts], side="right")
    if (split := np.flatnonzero(files[0] != files[1])).size:
        return (
            f"The trials of {_whose(source, firsts[split[0]], segment)} run on from one file into the"
            f" next, in the order of their names. If each file is a {segment}, put {{{segment}}}"
            " into data.path.",
        )
    return ()


def _refuse_interleaved_conditions(source: Source, found: Sequenced, segment: str, time: np.ndarray) -> None:
    """Many logs call a trial's type its condition. Fitting those apart would cut up the history."""
    if not source.has("condition"):
        return
    names = [name for name in ("participant", segment) if source.has(name)]
    keys = [source.cells(name).distinct.index[found.rows] for name in names]
    order = np.lexsort((time, *keys))
    same = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
    changes = same & (np.diff(source.cells("condition").distinct.index[found.rows[order]]) != 0)
    if changes.sum() >= len(found.segment_starts) and not (same & (np.diff(time[order]) == 0)).any():
        raise source.error(
            found.rows[order[np.argmax(changes) + 1]],
            "condition",
            f"the condition changes from trial to trial, but each is fitted apart and needs whole {segment}s."
            " If the column is a type of trial, set data.columns.condition to null",
        )


def _whose(source: Source, position: int, segment: str) -> str:
    columns = {name: source.cells(name) for name in ("participant", "condition", segment) if source.has(name)}
    return ", ".join(f"{name} {cells.text_at(position)!r}" for name, cells in columns.items())
