"""The short table that `fit` and `summarize` show in the terminal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from cartsfit.analyses.groups import Cell, cell_label, converged_by_cell
from cartsfit.store.frames import read_rows

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store

Row = dict[str, Any]
_MOST_WITH_INTERVALS = 3
_MOST_CELLS = 8


def terminal_summary(study: Study, store: Store) -> tuple[list[str], list[list[object]]]:
    """A lone person's parameters, or else each group's centre, on the natural scale."""
    converged = converged_by_cell(store)
    alone = len(study.people) == len(converged) and study.pooling == "none"
    summary = read_rows(store.folder / "summary.parquet")
    found = _by_place([row for row in summary if row["level"] == ("participant" if alone else "group")])
    contrasts = read_rows(store.folder / "contrasts.parquet")
    shown = {name: name for _, name in found if alone or not name.endswith("_sigma")}
    centres = dict(found)
    for parameter in study.parameters:
        if parameter.pooled and parameter.link.name != "identity":
            shown[f"{parameter.name}_mu"] = f"{parameter.name}_median"
    if any(parameter.pooled for parameter in study.parameters):
        centres |= _by_place(read_rows(store.folder / "derived" / "medians.parquet"))

    cells = list(converged)[:_MOST_CELLS]
    intervals = len(cells) <= _MOST_WITH_INTERVALS
    overlaps = {row["parameter"]: round(row["overlap"], 3) for row in contrasts if len(cells) == 2}
    header = ["median [95% HPD]" if intervals else "median"]
    header += [cell_label(cell) + ("" if converged[cell] else " (not converged)") for cell in cells]
    header += ["overlap"] * bool(overlaps)
    more = len(converged) - len(cells)
    header.append(f"({more} more in summary.parquet)" if more else "")
    rows: list[list[object]] = []
    for name, centre in shown.items():
        rows.append([centre, *(_estimate(centres[cell, centre], intervals) for cell in cells)])
        rows[-1] += [overlaps.get(f"{name}_mean" if alone else name)] * bool(overlaps)
        rows[-1].append(_remarks([found[cell, name] for cell in cells]))
    return header, rows


def _by_place(rows: list[Row]) -> dict[tuple[Cell, str], Row]:
    return {((row["group"], row.get("condition")), row["parameter"]): row for row in rows}


def _estimate(row: Row, interval: bool) -> str:
    if row["median"] is None:
        return ""
    # Enough decimals for two digits of the interval's width.
    width = (row["hpd_high"] or 0) - (row["hpd_low"] or 0)
    if not 0 < width < math.inf:
        return f"{row['median']:g}"
    decimals = min(6, max(0, 1 - math.floor(math.log10(width))))
    median, low, high = (f"{row[name]:.{decimals}f}" for name in ("median", "hpd_low", "hpd_high"))
    return f"{median} [{low}, {high}]" if interval else median


def _remarks(rows: list[Row]) -> str:
    flags = ("mostly_prior", "prior_conflict")
    return ", ".join(flag.replace("_", " ") for flag in flags if any(row[flag] for row in rows))
