"""A study's data at a glance, so that a misread file shows before it is fitted."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.models.base import Flags
from cartsfit.models.study import Study
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person

MOST_MEASURED = 500  # deriving the correct responses takes longer than reading the trials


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
    unfit = []
    for labels, people in sorted(members.items()):
        counts = np.zeros(3, int)
        for person in people:
            scored = study.scored(person)
            counts += (len(person.starts) - 1, len(scored), count := np.count_nonzero(scored))
            if count < len(scored):
                unscored.update(_reasons(study, person, ~scored))
            if not count:
                unfit.append(repr(person.participant))
        rows.append([*labels, len(people), *counts.tolist(), *_measures(study, people)])
    shown = [n for n, name in enumerate(header) if name and any(row[n] is not None for row in rows)]
    notes = []
    if unfit:
        notes.append(f"No trial is scored for participant {', '.join(unfit[:10])}: their fit is the prior.")
    if max(map(len, members.values())) > MOST_MEASURED:
        notes.append(f"Accuracy and RT are those of up to {MOST_MEASURED} people of each group.")
    return Overview([header[n] for n in shown], [[row[n] for n in shown] for row in rows], unscored, notes)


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


def _reasons(study: Study, person: Person, left: Flags) -> dict[str, int]:
    """Each unscored trial counts under the first reason that applies to it."""
    reasons = {"outside data.score_where": ~person.wanted}
    if "rt" in person.columns:
        reasons["without a response"] = np.isnan(person.columns["rt"]) | (
            person.columns.get("response", 0) < 0
        )
        reasons["at or under rt_min"] = person.columns["rt"] <= study.rt_min
    reasons["left out by the model"] = left
    counts = {}
    for reason, applies in reasons.items():
        counts[reason], left = int(np.count_nonzero(left & applies)), left & ~applies
    return counts
