"""A study's data at a glance, so that a misread file shows before it is fitted."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.fitting.study import Study
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person

MOST_MEASURED = 500  # deriving the correct responses takes longer than reading the trials
REASONS = ("outside data.score_where", "without a response", "at or under rt_min", "left out by the model")


@dataclass(frozen=True)
class Overview:
    header: list[str]
    rows: list[list[object]]  # one for each group and condition
    unscored: Counter[str]  # trials, by reason
    notes: list[str]


def overview_of(study: Study) -> Overview:
    unscored: Counter[str] = Counter()
    members = defaultdict(list)
    for person in study.people:
        members[person.group, person.condition].append(person)
    segments = study.model.segment and f"{study.model.segment}s"
    header = ["group", "condition", "people", segments or "", "trials", "scored", "accuracy", "median RT (s)"]
    rows: list[list[object]] = []
    for labels, people in sorted(members.items()):
        counts = np.zeros(3, int)
        for person in people:
            scored = study.scored(person)
            counts += (len(person.starts) - 1, len(scored), count := np.count_nonzero(scored))
            if count < len(scored):
                unscored.update(dict(zip(REASONS, unscored_counts(study, person), strict=True)))
        rows.append([*labels, len(people), *counts.tolist(), *_measures(study, people)])
    shown = [n for n, name in enumerate(header) if name and any(row[n] is not None for row in rows)]
    notes = notes_on(study)
    if max(map(len, members.values())) > MOST_MEASURED:
        notes.append(f"Accuracy and RT are those of up to {MOST_MEASURED} people of each group.")
    return Overview([header[n] for n in shown], [[row[n] for n in shown] for row in rows], unscored, notes)


def notes_on(study: Study) -> list[str]:
    """What a user should know of the data before trusting a fit."""
    notes = list(study.trials.notes)
    unfit = [
        repr(person.participant) + (f" ({person.condition})" if person.condition else "")
        for person in study.people
        if not study.scored(person).any()
    ]
    if unfit:
        listed = ", ".join(unfit[:10]) + (f" and {len(unfit) - 10:,} more" if len(unfit) > 10 else "")
        notes.append(f"No trial is scored for participant {listed}: their fit is the prior.")
    t0 = study.parameter("t0").fixed if "t0" in study.names and "rt" in study.people[0].columns else None
    if t0 and (fast := sum(int((one.columns["rt"][study.scored(one)] <= t0).sum()) for one in study.people)):
        notes.append(f"t0 is fixed at {t0:g} s, so only a guess can explain {fast:,} scored RT(s).")
    return notes


def _measures(study: Study, people: list[Person]) -> list[float | None]:
    """The mean of people's accuracies and the median of their median RTs, over scored trials."""
    if "rt" not in people[0].columns:
        return [None, None]
    accuracies, rts = [], []
    for person in people[:: math.ceil(len(people) / MOST_MEASURED)]:
        scored = study.scored(person)
        accuracies.append(_typical(study.model.accuracy(person, person.columns)[scored], np.mean))
        rts.append(_typical(person.columns["rt"][scored], np.median))
    return [_typical(np.array(accuracies, float), np.mean), _typical(np.array(rts, float), np.median)]


def _typical(values: Floats, average: Callable[[Floats], Any]) -> float | None:
    known = values[~np.isnan(values)]
    return float(average(known)) if known.size else None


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
