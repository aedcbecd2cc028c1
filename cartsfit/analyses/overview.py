"""A study's data at a glance, so that a misread file shows before it is fitted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.analyses.screening import Screened, screen, screening_notes
from cartsfit.fitting.study import Study
from cartsfit.trials import Person

REASONS = ("outside data.score_where", "without a response", "at or under rt_min", "left out by the model")


@dataclass(frozen=True)
class Overview:
    header: list[str]
    rows: list[list[object]]  # one for each group and condition
    unscored: Counter[str]  # trials, by reason
    people: list[Screened]
    notes: list[str]


def overview_of(study: Study) -> Overview:
    unscored: Counter[str] = Counter()
    people = screen(study)
    members = defaultdict(list)
    for person, row in zip(study.as_read, people, strict=True):
        members[person.group, person.condition].append((len(person.starts) - 1, row))
        if row.scored < row.trials:
            unscored.update(dict(zip(REASONS, unscored_counts(study, person), strict=True)))
    segments = study.model.segment and f"{study.model.segment}s"
    header = ["group", "condition", "people", segments or "", "trials", "scored", "accuracy", "median RT (s)"]
    rows: list[list[object]] = []
    for labels, own in sorted(members.items()):
        counts = np.sum([(1, blocks, row.trials, row.scored) for blocks, row in own], axis=0).tolist()
        accuracy = _typical((row.accuracy for _, row in own), np.mean)
        rows.append([*labels, *counts, accuracy, _typical((row.median_rt for _, row in own), np.median)])
    shown = [n for n, name in enumerate(header) if name and any(row[n] is not None for row in rows)]
    rows = [[row[n] for n in shown] for row in rows]
    return Overview([header[n] for n in shown], rows, unscored, people, notes_on(study, people))


def notes_on(study: Study, people: list[Screened] | None = None) -> list[str]:
    """What a user should know of the data before trusting a fit."""
    notes = [*study.trials.notes, *screening_notes(people or screen(study))]
    notes += study.model.notes(study.people[0])
    t0 = study.parameter("t0").fixed if "t0" in study.names and "rt" in study.people[0].columns else None
    if t0 and (fast := sum(int((one.columns["rt"][study.scored(one)] <= t0).sum()) for one in study.people)):
        notes.append(f"t0 is fixed at {t0:g} s, so only a guess can explain {fast:,} scored RT(s).")
    return notes


def _typical(values: Iterable[float | None], average: Callable[[list[float]], Any]) -> float | None:
    known = [value for value in values if value is not None]
    return float(average(known)) if known else None


def unscored_counts(study: Study, person: Person) -> list[int]:
    """In the order of REASONS. Each unscored trial counts under the first that applies."""
    left, columns = ~study.scored(person), person.columns
    rt = columns.get("rt", np.inf)
    silent = np.isnan(rt) | (columns["response"] < 0 if "response" in person.levels else False)
    counts = []
    for applies in (~person.wanted, silent, rt <= study.rt_min, True):
        counts.append(int(np.count_nonzero(left & applies)))
        left &= np.logical_not(applies)
    return counts
