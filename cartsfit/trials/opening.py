"""A spec's `data` block to a source: which files, and who is in them."""

from pathlib import Path
from typing import Any

from pydantic import Field

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.trials.cells import EMPTY, Cells
from cartsfit.trials.finding import find_files
from cartsfit.trials.records import COUNTERS
from cartsfit.trials.source import FILE_STEM, IDENTIFIERS, Source
from cartsfit.trials.spelling import name_key
from cartsfit.trials.tables import InMemory, Table

_USUAL_NAMES = (*IDENTIFIERS, "participant_id", *COUNTERS, "response", "rt", "correct")


class TableData(DataSpec):
    """A data block over a user's Arrow table. `path` only names it in messages."""

    table: Any = Field(exclude=True, repr=False)


def open_source(data: DataSpec) -> Source:
    """Find the files and read their headers."""
    people = open_people(data.participants, "data.participants", data) if data.participants else None
    if isinstance(data, TableData):
        source = Source([Table(str(data.path), InMemory(data.table), {})], data, people)
    else:
        found = find_files(data.path, "data.path")
        if len(found) > 1 and data.participants:
            found.pop(data.participants, None)
        expected = _expected_names(data)
        source = Source(
            [Table.open(path, constants, expected) for path, constants in found.items()], data, people
        )
    _name_people_by_file(source)
    for ours, theirs in data.columns.items():
        if theirs and not source.has(ours):
            raise source.missing(ours)
    return source


def open_people(path: Path, key: str, data: DataSpec | None = None) -> Source:
    """A table with a row for each participant. `key` says where the user named it."""
    data = data or DataSpec(path=path)
    found = find_files(path, key)
    tables = [Table.open(file, constants, _expected_names(data)) for file, constants in found.items()]
    # participant_id is what BIDS calls it.
    candidates = (data.columns.get("participant"), "participant", "participant_id")
    heading = next((name for name in candidates if name and tables[0].has(name)), "participant")
    renamed = {"path": path, "columns": data.columns | {"participant": heading}}
    return Source(tables, data.model_copy(update=renamed))


def _expected_names(data: DataSpec) -> set[str]:
    return {name_key(name) for name in (*_USUAL_NAMES, *data.columns.values()) if name}


def _name_people_by_file(source: Source) -> None:
    """Without a participant column, a file is one person."""
    heading = source.heading("participant")
    if heading not in ("participant", FILE_STEM):
        return
    named: dict[str, Table] = {}
    for table in source.tables:
        if table.has(heading):
            continue
        if heading != FILE_STEM:
            _refuse_several_people(table)
        stem = Path(table.path.name.removesuffix(".gz")).stem if table.path else "1"
        if named.setdefault(stem, table) is not table:
            raise InputError(
                f"{named[stem].label} and {table.label} have one name and no participant column:"
                " put {participant} into data.path"
            )
        table.constants[heading] = stem


def _refuse_several_people(table: Table) -> None:
    for name in table.names:
        kind = name_key(name).replace("_", "").replace(".", "")
        for ending in ("id", "number", "num", "nr", "no", "code", "idx", "s"):
            kind = kind.removesuffix(ending)
        if kind in (
            "",
            "p",
            "pp",
            "ppt",
            "participant",
            "subject",
            "subj",
            "sub",
            "person",
            "user",
            "worker",
        ):
            cells = Cells.from_chunks(table.read([name])[name]).cleaned({}, EMPTY).distinct
            labels = [text for text, used in zip(cells.texts, cells.used(), strict=True) if text and used]
            if 1 < len(labels) <= table.rows / 2:
                raise InputError(
                    f"{table.label} has no column 'participant', but {name!r} seems to hold"
                    f" {len(labels)} people: set data.columns.participant to {name!r},"
                    " or to null if the file is one person"
                )
