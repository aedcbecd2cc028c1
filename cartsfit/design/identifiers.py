"""`group` and `condition` split a fit until a formula names them. Then they are columns like any other."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from cartsfit.errors import InputError
from cartsfit.trials import Person, Trials

ONE_GROUP = "all"


def as_columns(trials: Trials, names: Collection[str]) -> Trials:
    """With `group` everyone is in one group. With `condition` a person's conditions follow each other."""
    people = trials.people
    if "condition" in names and people[0].condition is None:
        raise InputError("a formula names 'condition', but the data have no such column")
    labels = {name: tuple(sorted({getattr(person, name) for person in people})) for name in names}
    levels = {**trials.levels, **labels}

    def labelled(person: Person) -> Person:
        codes = {
            name: np.full(len(person.rows), own.index(getattr(person, name)), np.int32)
            for name, own in labels.items()
        }
        group = ONE_GROUP if "group" in names else person.group
        return replace(person, group=group, columns={**person.columns, **codes}, levels=levels)

    people = list(map(labelled, people))
    if "condition" in names:
        people = [_joined(list(own)) for _, own in groupby(people, lambda person: person.participant)]
    return replace(trials, people=people, levels=levels)


def _joined(parts: Sequence[Person]) -> Person:
    lengths = np.concatenate([np.diff(part.starts) for part in parts])
    return replace(
        parts[0],
        condition=None,
        columns={name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns},
        starts=np.concatenate([[0], np.cumsum(lengths)]),
        wanted=np.concatenate([part.wanted for part in parts]),
        rows=np.concatenate([part.rows for part in parts]),
        segment_labels=[label for part in parts for label in part.segment_labels],
    )


def as_read(person: Person, names: Collection[str]) -> list[Person]:
    """Undoes `as_columns`, for a simulated twin too."""
    if "group" in names:
        person = replace(person, group=person.levels["group"][person.columns["group"][0]])
    if "condition" not in names:
        return [person]
    codes, parts = person.columns["condition"][person.starts[:-1]], []
    for code in dict.fromkeys(codes.tolist()):
        first, last = np.flatnonzero(codes == code)[[0, -1]]
        trials = slice(person.starts[first], person.starts[last + 1])
        part = replace(
            person,
            condition=person.levels["condition"][code],
            columns={name: values[trials] for name, values in person.columns.items()},
            starts=person.starts[first : last + 2] - trials.start,
            wanted=person.wanted[trials],
            rows=person.rows[trials],
            segment_labels=person.segment_labels[first : last + 1],
        )
        parts.append(part)
    return parts
