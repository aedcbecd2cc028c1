"""An Excel workbook as CSV text, so that its header, empty rows and numbers are read as any other's."""

import csv
import io
from pathlib import Path
from typing import Any

from cartsfit.errors import InputError
from cartsfit.trials.records import some_of

MAX_WORKBOOK_BYTES = 100_000_000


def read_workbook(path: Path) -> tuple[bytes, list[str]]:
    """The largest sheet, and notes on the others."""
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path}: over the limit of 100 MB for a workbook: save it as CSV")
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from None
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if not filled:
        raise InputError(f"{path}: the file is empty")
    largest, *others = sorted(filled, key=lambda name: -sheets[name].height * sheets[name].width)
    for name in others:
        if _headers(sheets[name]) & _headers(sheets[largest]):
            raise InputError(
                f"{path}: sheets {largest!r} and {name!r} have the same header, but only one sheet is read:"
                " put all the trials on one, or save each as a file"
            )
    text = io.StringIO()
    rows = sheets[largest].to_python(skip_empty_area=False)
    csv.writer(text).writerows(map(_spelled, row) for row in rows)
    notes = [f"{path}: read sheet {largest!r}, and not {some_of(list(map(repr, others)))}."] if others else []
    return text.getvalue().encode(), notes


def _headers(sheet: Any) -> set[frozenset[str]]:
    """The first rows that are all names."""
    rows = ({cell for cell in row if cell != ""} for row in sheet.to_python(nrows=20))
    return {frozenset(row) for row in rows if len(row) > 1 and all(isinstance(cell, str) for cell in row)}


def _spelled(cell: object) -> str:
    """Excel holds 7 as 7.0, and shows 15 digits."""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).splitlines())
