"""A source to people: the rows that count, in order, with the columns that a model asks for."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.trials.expressions import evaluate
from cartsfit.trials.labels import Codes, read_labels
from cartsfit.trials.non_trials import trial_rows
from cartsfit.trials.numbers import kind_of, read_flags, read_numbers, refuse_stray_text
from cartsfit.trials.ordering import Sequenced, sequence
from cartsfit.trials.outcome_filters import (
    Filter,
    check_dropped_timeouts,
    refuse_listed_outcomes,
    refuse_unscored_outcomes,
    split_filter,
)
from cartsfit.trials.records import Column, Mask, Person, Rows, Trials, about, is_empty, positions_in_segments
from cartsfit.trials.response_times import in_seconds
from cartsfit.trials.selection import condition_names, listed_rows
from cartsfit.trials.source import IDENTIFIERS, Source
from cartsfit.trials.spelling import name_key, value_key
from cartsfit.trials.unused import unused_settings

Arrays = dict[str, NDArray[Any]]
Levels = dict[str, tuple[str, ...]]


def read_trials(
    source: Source, columns: Sequence[Column], segment: str | None, outcomes: Sequence[str] = ()
) -> Trials:
    """`segment` is the column at whose changes a model's history starts afresh; None: it has no history.

    `outcomes` are the columns that the model explains, by whose values no filter may choose trials.
    """
    asked: dict[str, Column] = {}
    for column in columns:
        if column.required or source.has(column.name):
            asked.setdefault(column.name, column)
    keys = [name for name in (*IDENTIFIERS, *([segment, "trial"] if segment else [])) if source.has(name)]
    filters = [name for name in condition_names(source, "score_where") if source.has(name)]
    lists = [*source.data.include, *source.data.exclude]
    needed = [*keys, *asked, *filters, *lists, *condition_names(source, "keep_rows")]
    known = {*needed, *IDENTIFIERS, *(column.name for column in columns), segment or "trial", "trial"}
    scoring = split_filter(source, "score_where", outcomes)
    refuse_listed_outcomes(source, outcomes)
    notes = unused_settings(source, known, segment)
    source.load(needed)
    notes += check_dropped_timeouts(source, outcomes, segment)

    contents = [name for name in asked if name not in keys] + (["trial"] if segment or outcomes else [])
    is_trial, passed_over = trial_rows(source, contents, outcomes)
    excluded = source.unlisted & is_trial
    rows = np.flatnonzero(is_trial & ~excluded)
    if not rows.size:
        leaves = f"{_list_keys(source)} leaves " if excluded.any() else ""
        raise InputError(f"{source.data.path}: {leaves}no trials")
    for name in keys:
        _refuse_empty(source, name, rows, source.cells(name).empty()[rows])
    _refuse_partial_exclusion(source, rows, excluded, segment)
    found = sequence(source, rows, _person_codes(source, rows), segment)
    del rows

    arrays, levels = _decode(source, list(asked.values()), found)
    for name in sorted(levels.keys() - {*IDENTIFIERS, segment}):
        if asked[name].kind == "auto" and not source.is_ours:
            refuse_stray_text(source, name, found.rows)
    wanted = _wanted(source, found, arrays, levels, filters, scoring, outcomes)
    people = _people(source, found, arrays, levels, wanted, segment)
    accepted = listed_rows(
        "data.accept", "participant", source.cells("participant").distinct, source.data.accept
    )
    trials = Trials(
        people,
        levels,
        notes=(*source.notes, *notes, *passed_over, *found.notes),
        excluded={"participants": _people_lost(source, found, excluded), "trials": int(excluded.sum())},
        excluded_rows=np.flatnonzero(excluded),
        files=tuple(map(Path, source.hashes)),
        hashes=source.hashes,
        accepted=frozenset(person.participant for person in people if accepted[person.rows[0]]),
        rt_above=scoring.rt_above,
        rt_up_to=scoring.rt_up_to,
    )
    source.forget()
    return trials


def _list_keys(source: Source) -> str:
    return " with ".join(f"data.{key}" for key in ("include", "exclude") if getattr(source.data, key))


def _refuse_empty(source: Source, name: str, rows: Rows, empty: Mask) -> None:
    if empty.any():
        others = f", as it is in {empty.sum() - 1:,} more row(s)" if empty.sum() > 1 else ""
        problem = (
            f"the value is missing (empty or NA){others}. Drop rows that are no trials with data.keep_rows"
        )
        raise source.error(int(rows[empty].min()), name, problem)


def _refuse_partial_exclusion(source: Source, rows: Rows, excluded: Mask, segment: str | None) -> None:
    others = [
        name for name in (*source.data.include, *source.data.exclude) if name not in (*IDENTIFIERS, segment)
    ]
    if segment is None or not others:
        return
    key = source.joint_codes(["participant", "condition", segment])
    if (cut := excluded & np.isin(key, key[rows])).any():
        raise source.error(
            int(np.argmax(cut)),
            others[0],
            f"{_list_keys(source)} would remove part of a {segment}, and the model needs its whole history."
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
                source, column.name, rows, column.nullable
            )
    for pool in pools.values():
        allowed = next((column.levels for column in pool if column.levels), None)
        codes, labels = read_labels(source, [column.name for column in pool], rows, allowed, pool[0].nullable)
        arrays |= codes
        levels |= dict.fromkeys(codes, labels)
    for name in arrays.keys() - levels.keys():
        if name_key(name) == "rt":
            in_seconds(source, arrays[name], found)
    for column in columns:
        if not column.nullable:
            _refuse_empty(source, column.name, rows, is_empty(arrays[column.name]))
    return {column.name: arrays[column.name] for column in columns}, levels


def _wanted(
    source: Source,
    found: Sequenced,
    arrays: Arrays,
    levels: Levels,
    names: list[str],
    scoring: Filter,
    outcomes: Sequence[str],
) -> Mask:
    if not source.data.score_where:
        return np.ones(len(found.rows), bool)
    more = [Column(name, "auto", nullable=True) for name in names if name not in arrays]
    more_arrays, more_levels = _decode(source, more, found)
    if not source.has("trial"):
        more_arrays["trial"] = positions_in_segments(found.segment_starts).astype(float)
    everything = (source.data.score_where, arrays | more_arrays, levels | more_levels, len(found.rows))
    with about("data.score_where"):
        wanted = evaluate(*everything, scoring.design)
        present = evaluate(*everything, scoring.presence) if scoring.presence else None
    if present is not None:
        read = {name: arrays[name] for name in outcomes if name in arrays}
        refuse_unscored_outcomes(source, found.rows, wanted & ~present, read)
        wanted &= present
    if not wanted.any():
        raise InputError(f"data.score_where: no trial passes {source.data.score_where!r}")
    return wanted


def _people(
    source: Source, found: Sequenced, arrays: Arrays, levels: Levels, wanted: Mask, segment: str | None
) -> list[Person]:
    firsts = found.person_starts[:-1]
    labels: dict[str, list[Any]] = {"group": ["all"] * len(firsts), "condition": [None] * len(firsts)}
    for name in filter(source.has, IDENTIFIERS):
        codes, known = _labels(source, name, found.rows)
        labels[name] = [known[code] for code in codes[firsts]]
        if name == "group":
            _refuse_two_groups(source, found, labels["participant"], codes, known)
    origins = source.origins
    bounds = np.searchsorted(found.segment_starts, found.person_starts)
    segment_labels: list[str] = []
    if segment and source.has(segment):
        cells = source.cells(segment).distinct
        segment_labels = [
            cells.texts[code] or "" for code in cells.index[found.rows[found.segment_starts[:-1]]]
        ]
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
            segment_labels=segment_labels[bounds[n] : bounds[n + 1]],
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
