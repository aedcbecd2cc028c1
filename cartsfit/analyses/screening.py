"""A look at each person's data before the fit. One person with swapped keys can move a whole group."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.trials import Person
from cartsfit.trials.other_units import other_unit
from cartsfit.trials.records import some_of

BELOW_CHANCE_P = 0.001  # for the whole study
AT_CHANCE_P = 0.05
FEW_TRIALS = 20  # or a fifth of the median person's
MANY_TIMEOUTS = 0.2


@dataclass(frozen=True)
class Screened:
    """One person in one condition. Accuracy and RTs are of the scored responses."""

    participant: str
    group: str
    condition: str | None
    trials: int
    scored: int
    timeouts: int | None = None
    accuracy: float | None = None
    median_rt: float | None = None
    fastest_rt: float | None = None
    slowest_rt: float | None = None
    problem: str | None = None  # stops a fit, unless `accepted`
    oddity: str | None = None
    accepted: bool = False

    @property
    def name(self) -> str:
        return repr(self.participant) + (f" ({self.condition})" if self.condition else "")


def screen(study: Study) -> list[Screened]:
    """In the order of `study.as_read`: each condition is judged apart, whatever the formulas name."""
    participants = len({person.participant for person in study.people})
    rows = [_screened(study, person, BELOW_CHANCE_P / participants) for person in study.as_read]
    few = max(np.median([row.scored for row in rows]) / 5, FEW_TRIALS if study.model.outcomes else 1)
    for index, row in enumerate(rows):
        if row.scored < few and not row.problem:
            count = f"only {row.scored} scored trial(s)" if row.scored else "no scored trial"
            rows[index] = replace(row, oddity=_joined(count, row.oddity))
    return rows


def people_table(study: Study) -> pa.Table:
    """What people.parquet holds."""
    kinds = {
        pa.string(): ("participant", "group", "condition"),
        pa.int64(): ("trials", "scored", "timeouts"),
        pa.float64(): ("accuracy", "median_rt", "fastest_rt", "slowest_rt"),
    }
    fields = [(name, kind) for kind, names in kinds.items() for name in names]
    fields += [("problem", pa.string()), ("oddity", pa.string()), ("accepted", pa.bool_())]
    return pa.Table.from_pylist([asdict(row) for row in screen(study)], pa.schema(fields))


def undecided(rows: list[Screened]) -> str:
    """Why a fit must wait for the user, if it must."""
    failed = [row for row in rows if row.problem and not row.accepted]
    if not failed:
        return ""
    listed = ", ".join(map(repr, dict.fromkeys(row.participant for row in failed)))
    return "\n".join(
        [
            *(f"Participant {row.name} {row.problem}." for row in failed[:20]),
            *([f"So do {len(failed) - 20:,} more."] if len(failed) > 20 else []),
            "If the data are misread, mend them or the data block. Otherwise leave these people out with"
            f" data.exclude: {{participant: [{listed}]}}, or fit them as they are with data.accept",
        ]
    )


def require_screened(study: Study) -> list[Screened]:
    """Stop until data.exclude or data.accept has decided on everyone who fails."""
    if reason := undecided(rows := screen(study)):
        raise InputError(reason)
    return rows


def screening_notes(rows: list[Screened]) -> list[str]:
    found = {
        "Fitted by data.accept": [
            f"{row.name} {row.problem}" for row in rows if row.problem and row.accepted
        ],
        "Worth a look": [f"{row.name} has {row.oddity}" for row in rows if row.oddity and row.scored],
    }
    notes = [f"{title}: {some_of(people, separator='; ')}." for title, people in found.items() if people]
    if unfit := [row.name for row in rows if not row.scored]:
        notes.append(f"No trial is scored for participant {some_of(unfit)}: their fit is the prior.")
    return notes


def _screened(study: Study, person: Person, threshold: float) -> Screened:
    scored = study.scored(person)
    row = Screened(
        person.participant,
        person.group,
        person.condition,
        trials=len(scored),
        scored=int(scored.sum()),
        accepted=person.participant in study.trials.accepted,
    )
    if "rt" not in person.columns:
        return row
    rt = person.columns["rt"]
    answered = person.columns["response"] >= 0 if "response" in person.levels else ~np.isnan(rt)
    problem, oddity = other_unit(person, study.model.segment), None
    if (rts := np.sort(rt[scored & answered & ~np.isnan(rt)])).size:
        row = replace(
            row, median_rt=float(np.median(rts)), fastest_rt=float(rts[0]), slowest_rt=float(rts[-1])
        )
    correct = study.model.accuracy(person, person.columns)[scored & answered]
    if (correct := correct[~np.isnan(correct)]).size:
        row = replace(row, accuracy=float(correct.mean()))
    if correct.size and (chance := study.model.chance):
        from scipy.special import bdtr, bdtrc

        hits, count = int(correct.sum()), len(correct)
        accuracy = f"{hits / count:.0%} correct of {count:,}, where guessing gives {chance:.0%}"
        if bdtr(hits, count, chance) < threshold:
            problem = _joined(problem, f"is below chance ({accuracy}), as if the keys were swapped")
        elif count >= FEW_TRIALS and bdtrc(hits - 1, count, chance) > AT_CHANCE_P:
            oddity = f"chance accuracy ({accuracy})"
    if study.model.outcomes:
        timeouts, wanted = int((person.wanted & ~answered).sum()), int(person.wanted.sum())
        row = replace(row, timeouts=timeouts)
        if not answered.any() or 0 < timeouts == wanted:
            problem = "never responds"
        elif timeouts > MANY_TIMEOUTS * wanted:
            oddity = _joined(oddity, f"{timeouts / wanted:.0%} timeouts")
    return replace(row, problem=problem, oddity=oddity)


def _joined(*parts: str | None) -> str:
    return " and ".join(filter(None, parts))
