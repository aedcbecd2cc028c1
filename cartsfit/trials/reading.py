"""A source to people: the rows that count, in order, with the columns that a model asks for."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.trials.expressions import evaluate, names_in
from cartsfit.trials.labels import Codes, read_labels
from cartsfit.trials.numbers import kind_of, read_flags, read_numbers
from cartsfit.trials.ordering import Sequenced, sequence
from cartsfit.trials.oversights import oversights
from cartsfit.trials.records import Column, Mask, Person, Rows, Trials, positions_in_segments
from cartsfit.trials.response_times import in_seconds
from cartsfit.trials.source import IDENTIFIERS, Source
from cartsfit.trials.spelling import name_key, value_key

Arrays = dict[str, NDArray[Any]]
Levels = dict[str, tuple[str, ...]]


def read_trials(
    source: Source, columns: Sequence[Column], segment: str | None, outcomes: Sequence[str] = ()
) -> Trials:
    """`segment` is the column at whose changes a model's history starts afresh; None: it has no history."""
    asked: dict[str, Column] = {}
    for column in columns:
        if column.required or source.has(column.name):
            asked.setdefault(column.name, column)
    keys = [name for name in (*IDENTIFIERS, *([segment, "trial"] if segment else [])) if source.has(name)]
    filters = [name for name in _score_names(source) if name != "trial" or source.has(name)]
    for name in filters:
        if not source.has(name):
            raise InputError(f"data.score_where: {source.missing(name)}, or put quotes around a label")
    needed = [*keys, *asked, *filters, *source.data.exclude]
    known = {*needed, *IDENTIFIERS, *(column.name for column in columns), segment or "trial", "trial"}
    notes = oversights(source, known, segment)
    source.load(needed)

    is_trial = _trial_rows(source, [name for name in asked if name not in keys], keys, notes)
    excluded = source.excluded() & is_trial
    rows = np.flatnonzero(is_trial & ~excluded)
    if not rows.size:
        raise InputError(
            f"{source.data.path}: " + ("data.exclude leaves no trials" if excluded.any() else "no trials")
        )
    for name in keys:
        _refuse_empty(source, name, rows, source.cells(name).empty()[rows])
    _refuse_partial_exclusion(source, rows, excluded, segment)
    found = sequence(source, rows, _person_codes(source, rows), segment)
    del rows

    arrays, levels = _decode(source, list(asked.values()), found)
    people = _people(source, found, arrays, levels, _wanted(source, found, arrays, levels, filters))
    counts = {"participants": _people_lost(source, found, excluded), "trials": int(excluded.sum())}
    source.forget()
    return Trials(people, levels, (*notes, *found.notes), counts, np.flatnonzero(excluded), source.files)


def _score_names(source: Source) -> tuple[str, ...]:
    try:
        return names_in(source.data.score_where) if source.data.score_where else ()
    except InputError as error:
        raise InputError(f"data.score_where: {error}") from None


def _trial_rows(source: Source, contents: list[str], keys: list[str], notes: list[str]) -> Mask:
    """Rows with nothing of a trial in them, such as empty ones and instruction screens, are no trials."""
    telling = [name for name in (*contents, "trial") if name in (*contents, *keys) and source.has_own(name)]
    blank = np.full(len(source), bool(telling))
    for name in telling:
        blank &= source.cells(name).empty()
    if blank.any() and (named := int((blank & ~source.cells("participant").empty()).sum())):
        in_file = not all("participant" in table.constants for table in source.tables)
        notes += [f"Passed over {named:,} row(s) with no {', '.join(telling)}."] * in_file
    return ~(blank | source.repeated_headers())


def _refuse_empty(source: Source, name: str, rows: Rows, empty: Mask) -> None:
    if empty.any():
        others = f", as it is in {empty.sum() - 1:,} more row(s)" if empty.sum() > 1 else ""
        raise source.error(int(rows[empty].min()), name, f"the value is missing (empty or NA){others}")


def _refuse_partial_exclusion(source: Source, rows: Rows, excluded: Mask, segment: str | None) -> None:
    others = [name for name in source.data.exclude if name not in (*IDENTIFIERS, segment)]
    if segment is None or not others:
        return
    key = np.zeros(len(source), np.int64)
    for name in filter(source.has, ("participant", "condition", segment)):
        cells = source.cells(name).distinct
        key = key * len(cells.values) + cells.index
    if (cut := excluded & np.isin(key, key[rows])).any():
        raise source.error(
            int(np.argmax(cut)),
            others[0],
            f"data.exclude would remove part of a {segment}, and the model needs its whole history."
            " Use data.score_where to leave trials unscored",
        )


def _labels(source: Source, name: str, rows: Rows) -> tuple[Codes, tuple[str, ...]]:
    codes, levels = read_labels(source, [name], rows)
    return codes[name], levels


def _person_codes(source: Source, rows: Rows) -> Codes:
    person, _ = _labels(source, "participant", rows)
    if source.has("condition"):
        condition, levels = _labels(source, "condition", rows)
        return person * len(levels) + condition
    return person


def _decode(source: Source, columns: list[Column], found: Sequenced) -> tuple[Arrays, Levels]:
    arrays: Arrays = {}
    levels: Levels = {}
    pools = defaultdict(list)
    rows = found.rows
    for column in columns:
        kind: str = column.kind
        if kind == "auto":
            kind = "label" if column.name in IDENTIFIERS else kind_of(source, column.name, rows)
        if kind == "label":
            pools[column.pool or (column.name,)].append(column)
        else:
            arrays[column.name] = (read_numbers if kind == "number" else read_flags)(
                source, column.name, rows
            )
    for pool in pools.values():
        allowed = next((column.levels for column in pool if column.levels), None)
        codes, labels = read_labels(source, [column.name for column in pool], rows, allowed)
        arrays |= codes
        levels |= dict.fromkeys(codes, labels)
    for name in arrays.keys() - levels.keys():
        if name_key(name) == "rt":
            in_seconds(source, arrays[name], found)
    for column in columns:
        if not column.nullable:
            array = arrays[column.name]
            _refuse_empty(
                source, column.name, rows, np.isnan(array) if array.dtype.kind == "f" else array < 0
            )
    return {column.name: arrays[column.name] for column in columns}, levels


def _wanted(source: Source, found: Sequenced, arrays: Arrays, levels: Levels, names: list[str]) -> Mask:
    if not source.data.score_where:
        return np.ones(len(found.rows), bool)
    more = [Column(name, "auto", nullable=True) for name in names if name not in arrays]
    more_arrays, more_levels = _decode(source, more, found)
    if not source.has("trial"):
        more_arrays["trial"] = positions_in_segments(found.segment_starts).astype(float)
    try:
        wanted = evaluate(
            source.data.score_where, arrays | more_arrays, levels | more_levels, len(found.rows)
        )
    except InputError as error:
        raise InputError(f"data.score_where: {error}") from None
    if not wanted.any():
        raise InputError(f"data.score_where: no trial passes {source.data.score_where!r}")
    return wanted


def _people(source: Source, found: Sequenced, arrays: Arrays, levels: Levels, wanted: Mask) -> list[Person]:
    firsts = found.person_starts[:-1]
    labels: dict[str, list[Any]] = {"group": ["all"] * len(firsts), "condition": [None] * len(firsts)}
    for name in filter(source.has, IDENTIFIERS):
        codes, known = _labels(source, name, found.rows)
        labels[name] = [known[code] for code in codes[firsts]]
        if name == "group":
            _refuse_two_groups(source, found, labels["participant"], codes, known)
    origins = source.origins
    bounds = np.searchsorted(found.segment_starts, found.person_starts)
    return [
        Person(
            participant=labels["participant"][n],
            group=labels["group"][n],
            condition=labels["condition"][n],
            columns={name: array[start:stop] for name, array in arrays.items()},
            levels=levels,
            starts=found.segment_starts[bounds[n] : bounds[n + 1] + 1] - start,
            wanted=wanted[start:stop],
            rows=found.rows[start:stop],
            origins=origins,
        )
        for n, (start, stop) in enumerate(pairwise(found.person_starts.tolist()))
    ]


def _refuse_two_groups(
    source: Source, found: Sequenced, participants: list[str], group: Codes, groups: tuple[str, ...]
) -> None:
    def refuse(row: int, person: int, other: str, elsewhere: str) -> InputError:
        return source.error(
            int(found.rows[row]),
            "group",
            f"participant {participants[person]!r} is in two groups: {groups[group[row]]!r} here and"
            f" {other!r} in {elsewhere}. Give each person one label and one group;"
            " what varies within a person is a 'condition'",
        )

    changes = np.flatnonzero(group[1:] != group[:-1]) + 1
    before, after = (np.searchsorted(found.person_starts, changes - n, side="right") - 1 for n in (1, 0))
    for row, one, other in zip(changes.tolist(), before, after, strict=True):
        if participants[one] == participants[other]:
            raise refuse(row, one, groups[group[row - 1]], source.origins.place(found.rows[row - 1]))
    if source.people is not None and source.people.has("group") and source.has_own("group"):
        listed = source.joined("group")
        for person, row in enumerate(found.person_starts[:-1].tolist()):
            text = listed.text_at(found.rows[row])
            if text and value_key(text) != value_key(groups[group[row]]):
                raise refuse(row, person, text, source.people.tables[0].label)


def _people_lost(source: Source, found: Sequenced, excluded: Mask) -> int:
    codes = source.cells("participant").distinct.index
    return len(np.setdiff1d(codes[excluded], codes[found.rows[found.person_starts[:-1]]]))
