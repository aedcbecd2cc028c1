"""A study's data at a glance, so that a misread file shows before it is fitted."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.models.base import Flags
from cartsfit.models.study import Study
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person


@dataclass(frozen=True)
class Overview:
    header: list[str]
    rows: list[list[object]]  # one for each group and condition
    unscored: Counter[str]  # trials, by reason
    notes: list[str]


def overview_of(study: Study) -> Overview:
    unscored: Counter[str] = Counter()
    members = defaultdict(list)
    unfit = []
    for person in study.people:
        scored = study.scored(person)
        unscored.update(_reasons(study, person, ~scored))
        members[person.group, person.condition].append(_measures(study, person, scored))
        unfit += [] if scored.any() else [repr(person.participant)]
    segments = study.model.segment and f"{study.model.segment}s"
    header = ["group", "condition", "people", segments or "", "trials", "scored", "accuracy", "median RT (s)"]
    rows: list[list[object]] = []
    for labels, measures in sorted(members.items()):
        *counts, accuracy, rt = np.transpose(measures)
        totals = [int(count.sum()) for count in counts]
        rows.append([*labels, len(measures), *totals, _typical(accuracy, np.mean), _typical(rt, np.median)])
    shown = [n for n, name in enumerate(header) if name and any(row[n] is not None for row in rows)]
    notes = [f"No trial is scored for participant {', '.join(unfit[:10])}: their fit is the prior."] * bool(
        unfit
    )
    return Overview([header[n] for n in shown], [[row[n] for n in shown] for row in rows], unscored, notes)


def _measures(study: Study, person: Person, scored: Flags) -> list[float]:
    accuracy = rt = None
    if "rt" in person.columns:
        accuracy = _typical(study.model.accuracy(person, person.columns)[scored], np.mean)
        rt = _typical(person.columns["rt"][scored], np.median)
    means = [np.nan if value is None else value for value in (accuracy, rt)]
    return [len(person.starts) - 1, len(scored), int(np.count_nonzero(scored)), *means]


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
