"""Posterior predictive checks: observed statistics against the model's bands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.analyses.groups import cell_label
from cartsfit.report import drawing
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results, Row, by_cell, numbers, split
from cartsfit.store.frames import read_rows

_KEY = "Dots are observed. Bars are the model's 75% (thick) and 95% (thin) predictive intervals."
_MOST_PLACES, _MOST_LINES, _MOST_COLUMNS, _MOST_TABLES = 60, 8, 4, 6
_LONGEST_RUN, _FEWEST_TRIALS = 10, 10  # long runs are rare, and their noise would set the scale
_ORDER = ("new", "intact1", "intact2", "recombined", "weak", "medium", "strong")
_LEVEL_NAMES = {"congruent": ("incongruent", "congruent"), "post_error": ("after correct", "after error")}
_TITLES = {"rt_mean": "mean RT (s)", "accuracy": "accuracy", "no_response": "P(no response)"}


def checks(results: Results) -> Section:
    by_columns = sorted(path.stem for path in results.folder.glob("predictions_by_*.parquet"))
    tables = [name for name in ["predictions", *by_columns] if results.is_current(name)][:_MOST_TABLES]
    parts: list[str | Plot] = []
    for number, name in enumerate(tables, 1):
        path = results.folder / f"{name}.parquet"
        parts += cell_plots(results, path, "checks" if number == 1 else f"checks_table{number}")
    if not tables:
        return Section("Predictive checks", ["Run `cartsfit predict`, then this report again, to add these."])
    overall = split(results.table(tables[0], breakdown=""), "level")
    quantiles = [row for row in overall.get("group", []) if row["statistic"].startswith("rt_q")]
    if quantiles:
        caption = f"RT quantiles over all trials, averaged over people. {_KEY}"
        parts.append(Plot("checks_rt_quantiles", caption, partial(_draw_quantiles, results, quantiles)))
    if own := overall.get("participant"):
        caption = "Each person's observed statistic against the model's prediction of it, over all trials."
        parts.append(Plot("checks_people", caption, partial(_draw_people, results, own)))
    return Section("Predictive checks", parts)


def cell_plots(results: Results, path: Path, stem: str, model: str = "") -> Iterator[Plot]:
    """The figures of each breakdown in a table of predictions."""
    breakdowns = split(read_rows(path, level="group"), "breakdown")
    breakdowns.pop("", None)
    for number, (breakdown, everything) in enumerate(breakdowns.items(), 1):
        rows = [row for row in everything if not _is_rare(row)] or everything
        layout = _Layout.of(breakdown.split(","), rows)
        statistics = _main_statistics(rows)
        # With columns left over for panels, each statistic needs a figure of its own.
        for part, shown in enumerate([[each] for each in statistics] if layout.facets else [statistics], 1):
            what = " and ".join(", ".join(map(_title, shown)).rsplit(", ", 1))
            caption = (
                f"{model + ': ' if model else ''}{what[0].upper()}{what[1:]} by"
                f" {breakdown.replace(',', ' × ')}, averaged over people. {_KEY}"
            )
            if layout.is_cut or len(rows) < len(everything):
                caption += f" Not every cell is drawn; {path.name} has them all."
            name = f"{stem}_{number}" + f"_{part}" * bool(layout.facets)
            yield Plot(name, caption, partial(_draw_cells, results, rows, layout, shown))


def _is_rare(row: Row) -> bool:
    position = row.get("run_position") or 0
    return position > _LONGEST_RUN or (position > 0 and row["trials"] < _FEWEST_TRIALS)


def _main_statistics(rows: Sequence[Row]) -> list[str]:
    present = [name for name in split(rows, "statistic") if not re.match(r"rt_(q|mean_)|no_response", name)]
    return present[:_MOST_COLUMNS]


def _title(statistic: str) -> str:
    if statistic.startswith("rt_q"):
        return f"{statistic[4:]}% RT quantile (s)"
    if statistic not in _TITLES and statistic.endswith("_mean"):
        return f"mean {statistic[:-5]}"
    return _TITLES.get(statistic) or f"P({statistic.removeprefix('p_')})"


def _rank(level: Any) -> tuple[float, str]:
    if not isinstance(level, str):
        return level, ""
    leading = re.match(r"\d+", level)
    return _ORDER.index(level) if level in _ORDER else int(leading[0]) if leading else np.inf, level


def _level_name(column: str, level: Any) -> str:
    if column in _LEVEL_NAMES and level in (0, 1):
        return _LEVEL_NAMES[column][int(level)]
    return level if isinstance(level, str) else f"{level:g}"


def _described(column: str, level: Any) -> str:
    return ("" if column in _LEVEL_NAMES else f"{column}: ") + _level_name(column, level)


@dataclass(frozen=True)
class _Layout:
    """The column with the most levels runs along x, the one with the fewest gets colours, the rest panels."""

    across: str
    places: list[Any]
    colour: str | None
    lines: list[Any]
    facets: list[str]
    combinations: list[tuple[Any, ...]]
    is_cut: bool

    @classmethod
    def of(cls, columns: list[str], rows: list[Row]) -> "_Layout":
        levels = {name: sorted(split(rows, name), key=_rank) for name in columns}
        across, *rest = sorted(columns, key=lambda name: -len(levels[name]))
        colour = "congruent" if "congruent" in rest else rest[-1] if rest else None
        facets = [name for name in rest if name != colour]
        combinations = sorted(
            {tuple(row[name] for name in facets) for row in rows}, key=lambda key: [*map(_rank, key)]
        )
        full = levels[across], levels[colour] if colour else [], combinations
        places, lines, panels = cut = [
            some[:most] for some, most in zip(full, (_MOST_PLACES, _MOST_LINES, _MOST_COLUMNS), strict=True)
        ]
        return cls(across, places, colour, lines, facets, panels, cut != list(full))


def _bands(
    panel: Axes, places: Sequence[int], rows: Sequence[Row], shift: float, colour: Any, joined: bool
) -> None:
    x = np.add(places, shift)
    observed, predicted, *bounds = numbers(
        rows, "observed", "predicted", "low_75", "high_75", "low_95", "high_95"
    )
    if joined:
        panel.plot(x, predicted, color=colour, linewidth=0.7, alpha=0.5)
    panel.vlines(x, *bounds[:2], color=colour, linewidth=4, alpha=0.45)
    panel.vlines(x, *bounds[2:], color=colour, linewidth=0.7)
    panel.plot(x, observed, "o", color=colour, markeredgecolor="black", markeredgewidth=0.4, markersize=2.8)


def _shifts(count: int, joined: bool) -> Any:
    return (np.arange(count) - (count - 1) / 2) * min(0.1 if joined else 0.22, 0.75 / count)


def _draw_cells(results: Results, rows: list[Row], layout: _Layout, statistics: list[str]) -> Figure:
    """A row of panels for each group; or, with only one column to show, the groups as colours."""
    if layout.colour:
        colours, cells = drawing.colours_for(layout.lines), results.cells
        legend = {_described(layout.colour, level): colour for level, colour in colours.items()}
    else:
        (colours, legend), cells = drawing.cell_colours(results.cells), results.cells[:1]
    columns = [(statistic, key) for statistic in statistics for key in layout.combinations]
    figure, axes = drawing.panels(len(cells) * len(columns), len(columns), legend, height=1.7, below=0.5)
    place_of = {level: place for place, level in enumerate(layout.places)}
    joined = len(place_of) > 2 and not isinstance(layout.places[0], str)
    found = split(rows, "group", "condition", "statistic", layout.colour or "", *layout.facets)
    for index, panel in enumerate(axes):
        cell, (statistic, key) = cells[index // len(columns)], columns[index % len(columns)]
        for (line, colour), shift in zip(colours.items(), _shifts(len(colours), joined), strict=True):
            wanted = (*cell, statistic, line, *key) if layout.colour else (*line, statistic, None)
            own = [row for row in found.get(wanted, []) if row[layout.across] in place_of]
            own.sort(key=lambda row: place_of[row[layout.across]])
            _bands(panel, [place_of[row[layout.across]] for row in own], own, shift, colour, joined)
        titles = [drawing.short(cell_label(cell))] * bool(layout.colour and len(results.people) > 1)
        titles += [drawing.short(", ".join(map(_described, layout.facets, key)), 36)] * bool(key)
        panel.set(title="\n".join(titles), ylabel=drawing.short(_title(statistic)))
        names = [_level_name(layout.across, level) for level in layout.places]
        title = "" if layout.across in _LEVEL_NAMES else layout.across
        drawing.name_ticks(panel, names, 100 // max(len(columns), 2), title)
    for statistic in statistics:
        drawing.share_range(
            [each for n, each in enumerate(axes) if columns[n % len(columns)][0] == statistic]
        )
    return figure


def _draw_quantiles(results: Results, rows: list[Row]) -> Figure:
    colours, legend = drawing.cell_colours(results.cells)
    figure, (panel,) = drawing.panels(1, 1, legend, height=2.5, widest=3.4 if len(colours) < 4 else 5.5)
    names, own = list(split(rows, "statistic")), by_cell(rows)
    for (cell, colour), shift in zip(colours.items(), _shifts(len(colours), False), strict=True):
        some = own.get(cell, [])
        _bands(panel, [names.index(row["statistic"]) for row in some], some, shift, colour, True)
    drawing.name_ticks(panel, [f"{name[4:]}%" for name in names], 40)
    panel.set(xlabel="quantile", ylabel="RT (s)")
    return figure


def _draw_people(results: Results, rows: list[Row]) -> Figure:
    colours, legend = drawing.cell_colours(results.cells)
    own = split(rows, "statistic")
    statistics = [*_main_statistics(rows), *(name for name in ("rt_q10", "rt_q90") if name in own)]
    figure, axes = drawing.panels(
        len(statistics), 4 if len(statistics) == 4 else 3, legend, height=1.95, widest=2
    )
    for panel, statistic in zip(axes, statistics, strict=True):
        found = by_cell(own[statistic])
        for cell, colour in colours.items():
            predicted, observed = numbers(found.get(cell, []), "predicted", "observed")
            drawing.dots(panel, predicted, observed, colour)
        drawing.diagonal(panel)
        panel.set(title=drawing.short(_title(statistic)), xlabel="predicted", ylabel="observed")
    return figure
