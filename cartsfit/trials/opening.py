"""A spec's `data` block to a source: which files, and who is in them."""

from pathlib import Path
from typing import Any

from pydantic import Field

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.trials.cells import EMPTY, Cells
from cartsfit.trials.finding import Found, find_files
from cartsfit.trials.formats import uncompressed
from cartsfit.trials.records import COUNTERS
from cartsfit.trials.source import FILE_STEM, IDENTIFIERS, Source
from cartsfit.trials.spelling import name_key
from cartsfit.trials.tables import InMemory, Table

_USUAL_NAMES = (*IDENTIFIERS, "participant_id", *COUNTERS, "response", "rt", "correct")
_WORDS_FOR_PEOPLE = (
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
)


class TableData(DataSpec):
    """A data block over a user's Arrow table. `path` only names it in messages."""

    table: Any = Field(exclude=True, repr=False)


def open_source(data: DataSpec) -> Source:
    """Find the files and read their headers."""
    people = open_people(data.participants, "data.participants", data) if data.participants else None
    if isinstance(data, TableData):
        source = Source([Table(str(data.path), InMemory(data.table), {})], data, people)
    else:
        notes: list[str] = []
        found = find_files(data.path, "data.path", data.participants, notes)
        source = Source(_open_tables(found, data), data, people, notes)
    _name_people_by_file(source)
    for ours, theirs in data.columns.items():
        if theirs and not source.has(ours):
            raise source.missing(ours)
    return source


def open_people(path: Path, key: str, data: DataSpec | None = None) -> Source:
    """A table with a row for each participant. `key` says where the user named it."""
    data = data or DataSpec(path=path)
    tables = _open_tables(find_files(path, key), data)
    # participant_id is what BIDS calls it.
    candidates = (data.columns.get("participant"), "participant", "participant_id")
    heading = next((name for name in candidates if name and tables[0].has(name)), "participant")
    renamed = {"path": path, "columns": data.columns | {"participant": heading}}
    return Source(tables, data.model_copy(update=renamed))


def _open_tables(found: Found, data: DataSpec) -> list[Table]:
    try:
        "a".encode(data.encoding).decode(data.encoding, errors="replace")
    except LookupError, ValueError:
        raise InputError(
            f"data.encoding: {data.encoding!r} is unknown. Usual are utf-8, utf-16 and cp1252"
        ) from None
    expected = {name_key(name) for name in (*_USUAL_NAMES, *data.columns.values()) if name}
    return [Table.open(path, constants, expected, data.encoding) for path, constants in found.items()]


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
        stem = uncompressed(table.path).stem if table.path else "1"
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
        if kind in _WORDS_FOR_PEOPLE:
            cells = Cells.from_chunks(table.read([name])[name]).cleaned({}, EMPTY).distinct
            labels = [text for text, used in zip(cells.texts, cells.used(), strict=True) if text and used]
            if 1 < len(labels) <= table.rows / 2:
                raise InputError(
                    f"{table.label} has no column 'participant', but {name!r} seems to hold"
                    f" {len(labels)} people: set data.columns.participant to {name!r},"
                    " or to null if the file is one person"
                )
