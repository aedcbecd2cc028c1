"""Parts of a spec or a file that the model does not use, although they were probably meant for it."""

import difflib
from collections.abc import Collection

from cartsfit.errors import InputError
from cartsfit.trials.source import Source
from cartsfit.trials.spelling import name_key


def unused_settings(source: Source, known: Collection[str], segment: str | None) -> list[str]:
    """Notes on them. `known` holds every column that could have been read."""
    notes = _unused_keys(source, known)
    if source.people and not any(source.people.has(name) for name in known if name != "participant"):
        notes.append("No column of data.participants is used. For groups, name one as data.columns.group.")
    if segment and source.heading(segment) and not source.has(segment):
        notes += [
            f"There is no {segment!r} column, so each person's trials count as one {segment}."
            f" If {name!r} numbers them, set data.columns.{segment} to it; if not, to null."
            for name in ("block", "game", "run", "session")
            if source.has_own(name)
        ][:1]
    return notes


def _unused_keys(source: Source, known: Collection[str]) -> list[str]:
    """A mistyped `blok: run` would otherwise read a person's blocks as one."""
    notes = []
    keys = {name_key(name) for name in known}
    for section, names in (("columns", source.data.columns), ("values", source.data.values)):
        for name in (name for name in names if name_key(name) not in keys):
            absent = [each for each in known if not source.has(each) or not source.has(name)]
            if near := difflib.get_close_matches(name, absent, n=1, cutoff=0.75):
                raise InputError(f"unknown key 'data.{section}.{name}' (did you mean {near[0]!r}?)")
            if section == "values" and not source.has(name):
                raise source.missing(name)
            notes.append(f"The model does not use data.{section}.{name}.")
    return notes
