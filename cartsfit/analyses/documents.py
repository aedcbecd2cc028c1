"""Printed tables as Markdown, LaTeX and Word. In each, a user's label stays text."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from cartsfit.analyses.manuscript import Printed

_ROWS_ON_A_PAGE = 40  # LaTeX cannot break a plain table
_LETTERS_ON_A_LINE, _GAP = 80, 3
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"${letter}$" for letter in "<>|"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},  # after \\, a [ or a * would be its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}


def _rows(table: Printed) -> list[list[str]]:
    """The heading comes first. Each cell is one line, with true minus signs in its numbers."""
    body = [
        [*row[: table.labels], *(re.sub(r"(?<!e)-(?=\d)", "−", cell) for cell in row[table.labels :])]
        for row in table.cells.to_numpy().tolist()
    ]
    return [
        ["".join(letter if letter.isprintable() else " " for letter in cell) for cell in row]
        for row in [list(table.cells.columns), *body]
    ]


def _markdown(tables: Sequence[Printed], path: Path) -> None:
    def escaped(text: str) -> str:
        # A bracket starts a link only with more of them, so intervals stay readable.
        return re.sub(r"[\\`*_<>|$&~@^]|(?<=\])[(\[{]", r"\\\g<0>", text)

    lines = []
    for table in tables:
        head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in _rows(table))
        rule = "|" + ":--|" * table.labels + "--:|" * (len(table.cells.columns) - table.labels)
        lines += [f"**{table.title}**", "", head, rule, *body, "", f"*Note.* {table.note}", ""]
    path.write_text("\n".join(lines), encoding="utf-8")


def _latex(tables: Sequence[Printed], path: Path) -> None:
    """For \\input, with no package."""
    escapes, lines = str.maketrans(_LATEX), []
    for table in tables:
        head, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in _rows(table))
        columns = "l" * table.labels + "r" * (len(table.cells.columns) - table.labels)
        first, *others = (max(map(len, cells)) for cells in zip(*_rows(table), strict=True))
        room = max(_LETTERS_ON_A_LINE - sum(others) - _GAP * (len(others) + 1), 16)
        if first > room:  # the names wrap
            columns = rf"p{{{room / _LETTERS_ON_A_LINE:.2f}\linewidth}}{columns[1:]}"
        most = _ROWS_ON_A_PAGE // math.ceil(first / room)
        for start in range(0, len(body), most):
            lines += [
                r"\begin{table}",
                rf"\caption{{{table.title}{' (continued)' * bool(start)}}}",
                r"\centering\footnotesize\smallskip",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\hline", head, r"\hline", *body[start : start + most], r"\hline"),
                r"\end{tabular}",
                rf"\par\smallskip\raggedright\emph{{Note.}} {table.note.translate(escapes)}",
                r"\end{table}",
                "",
            ]
    path.write_text("\n".join(lines), encoding="utf-8")


def _word(tables: Sequence[Printed], path: Path) -> None:
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Pt

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.styles["Normal"].font.size = Pt(10)
    for table in tables:
        title = document.add_paragraph()
        title.add_run(table.title).bold = title.paragraph_format.keep_with_next = True
        grid = document.add_table(0, len(table.cells.columns), "Light Shading")
        for row in _rows(table):
            for place, (cell, text) in enumerate(zip(grid.add_row().cells, row, strict=True)):
                cell.text = text
                if place >= table.labels:
                    cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        note = document.add_paragraph()
        note.add_run("Note. ").italic = True
        note.add_run(table.note)
    document.save(str(path))


WRITERS = {".md": _markdown, ".tex": _latex, ".docx": _word}
