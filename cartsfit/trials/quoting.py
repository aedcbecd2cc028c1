"""A quote that is never closed makes one cell of all the rows after it, and CSV parsers let it pass."""

import csv
import io
from pathlib import Path

import numpy as np
import pyarrow as pa

from cartsfit.errors import InputError


def refuse_open_quote(path: Path, separator: str, lines_before_data: int, rows: int) -> None:
    """`rows` is how many the parser found. Only a file with more lines than that is read again."""
    if _count_lines(path) <= lines_before_data + rows:
        return
    csv.field_size_limit(1 << 26)
    with io.TextIOWrapper(pa.input_stream(path), "utf-8", errors="replace") as text:
        for _ in range(lines_before_data):
            text.readline()
        reader = csv.reader(text, delimiter=separator, strict=True)
        while True:
            line = reader.line_num + 1
            try:
                next(reader)
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > line:
                    raise InputError(
                        f'{path}, line {lines_before_data + line}: a cell opens with " and is not closed,'
                        " so it would swallow the rows below"
                    ) from None


def _count_lines(path: Path) -> int:
    lines, last = 0, b"\n"
    with pa.input_stream(path) as stream:
        while block := stream.read(1 << 18):
            lines, last = lines + int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))), block
    return lines + (not last.endswith(b"\n"))
