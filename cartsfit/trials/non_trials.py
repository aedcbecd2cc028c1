"""Rows that are no trials, and people who are left with none. Nothing is passed over without a note."""

import ast
from collections.abc import Sequence

import numpy as np

from cartsfit.errors import InputError
from cartsfit.trials.delimited import DelimitedFile
from cartsfit.trials.expressions import parse
from cartsfit.trials.records import Mask, some_of
from cartsfit.trials.selection import kept_rows
from cartsfit.trials.source import Source
from cartsfit.trials.spelling import Lookup


def trial_rows(source: Source, contents: Sequence[str], outcomes: Sequence[str]) -> tuple[Mask, list[str]]:
    """Which rows are trials, and notes. A trial fills one of the columns `contents`."""
    notes = _on_keep_rows(source)
    telling = [name for name in dict.fromkeys(contents) if source.has_own(name)]
    blank = source.kept & bool(telling)
    for name in telling:
        if blank.any():
            blank &= source.cells(name).empty()
    named = ~source.cells("participant").empty()
    if blank.any() and set(telling) <= set(outcomes):
        # A timeout has no outcome either, and here nothing else marks a trial.
        timeouts = blank & named & ~_empty_lines(source)
        blank &= ~timeouts
        if count := int((timeouts & ~source.unlisted).sum()):
            notes.append(
                f"{count:,} row(s) with no {' or '.join(telling)} count as timeouts."
                " If they are no trials, drop them with data.keep_rows."
            )
    elif count := int((blank & named).sum()):
        notes.append(f"Passed over {count:,} row(s) with no {', '.join(telling)}.")
    is_trial = source.kept & ~blank
    return is_trial, notes + _on_people_without_trials(source, is_trial)


def _empty_lines(source: Source) -> Mask:
    """Only where the path names the person does an empty line seem to belong to one."""
    empty = np.zeros(len(source), bool)
    for start, table in zip(source.origins.starts, source.tables, strict=True):
        if table.constants and isinstance(table.storage, DelimitedFile):
            empty[start : start + table.rows][table.storage.empty_lines()] = True
    return empty


def _on_keep_rows(source: Source) -> list[str]:
    condition = source.data.keep_rows
    if not condition:
        return []
    if not source.kept.any():
        raise InputError(f"data.keep_rows: no row passes {condition!r}")
    dropped = ~source.kept & ~source.repeated_headers()
    undecided = dropped & ~kept_rows(source, ast.UnaryOp(ast.Not(), parse(condition)[0]))
    why = f", {undecided.sum():,} of them because it compares an empty cell" if undecided.any() else ""
    return [f"data.keep_rows dropped {dropped.sum():,} of {(dropped | source.kept).sum():,} rows{why}."]


def _on_people_without_trials(source: Source, is_trial: Mask) -> list[str]:
    """Those in the participants table, in a file's path or in rows that are no trials."""
    people = source.cells("participant").distinct
    present = {text for text, used in zip(people.texts, people.at(is_trial).used(), strict=True) if used}
    others = people.at(~is_trial & ~source.unlisted & ~source.repeated_headers()).used()
    absent = {text for text, used in zip(people.texts, others, strict=True) if text and used} - present
    notes = [f"No row is a trial for participant {some_of(sorted(map(repr, absent)))}."] if absent else []
    if empty := [table.label for table in source.tables if not table.rows]:
        notes.append(f"There are no rows in {some_of(empty)}.")
    if source.people:
        expected = Lookup({text: 0 for text in people.texts if text})
        listed = source.people.cells("participant").distinct.texts
        if absent := {text for text in listed if text and expected.find(text) < 0}:
            table = source.people.tables[0].label
            notes.append(f"{table} lists people with no trials: {some_of(sorted(map(repr, absent)))}.")
    return notes
