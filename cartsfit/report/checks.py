"""Posterior predictive checks: observed statistics against the model's bands."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.models.presentation import Presentation
from cartsfit.report import figures
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results

_KEY = "Dots are observed. Bars are the model's 75% (thick) and 95% (thin) predictive intervals."
_MOST_PLACES, _MOST_LINES, _MOST_COLUMNS, _MOST_TABLES = 60, 8, 4, 6
_LEVEL_LABELS = {"post_error": {0: "after correct", 1: "after error"}}
_TITLES = {"rt_mean": "mean RT (s)", "accuracy": "accuracy", "no_response": "P(no response)"}


def checks(results: Results) -> Section:
    by_columns = [path.stem for path in results.store.files.find("predictions_by_*.parquet")]
    tables = [name for name in ["predictions", *by_columns] if results.is_current(name)][:_MOST_TABLES]
    if not tables:
        return Section("Predictive checks", ["Run `cartsfit predict`, then this report again, to add these."])
    parts: list[str | Plot] = []
    for number, name in enumerate(tables, 1):
        stem = "checks" if number == 1 else f"checks_table{number}"
        parts += breakdown_plots(results, results.table(name, level="group"), f"{name}.parquet", stem)
    groups, people = (
        results.table(tables[0], breakdown="", level=level) for level in ("group", "participant")
    )
    if len(quantiles := groups[groups["statistic"].str.fullmatch(r"rt_q\d+")]):
        caption = f"RT quantiles over all trials, averaged over people. {_KEY}"
        parts.append(Plot("checks_rt_quantiles", caption, partial(_draw_quantiles, results, quantiles)))
    if len(people):
        caption = "Each person's observed statistic against the model's prediction of it, over all trials."
        parts.append(Plot("checks_people", caption, partial(_draw_people, results, people)))
    return Section("Predictive checks", parts)


def breakdown_plots(
    results: Results, table: pd.DataFrame, file: str, stem: str, lead: str = ""
) -> Iterator[Plot]:
    """The figures of each breakdown in the groups' rows of a table of predictions."""
    model, breakdowns = results.study.model, table[table["breakdown"] != ""].groupby("breakdown", sort=False)
    for number, (breakdown, everything) in enumerate(breakdowns, 1):
        rows = some if len(some := model.worth_drawing(everything)) else everything
        layout = _Layout.of(model, breakdown.split(","), rows)
        statistics = _main_statistics(rows)
        # With columns left over for panels, each statistic needs a figure of its own.
        for part, shown in enumerate([[each] for each in statistics] if layout.facets else [statistics], 1):
            what = " and ".join(", ".join(map(_title, shown)).rsplit(", ", 1))
            by = " × ".join(map(model.label, breakdown.split(",")))
            caption = f"{lead}{what[0].upper()}{what[1:]} by {by}, averaged over people. {_KEY}"
            if layout.is_cut or len(rows) < len(everything):
                caption += f" Not every bin is drawn; {file} has them all."
            name = f"{stem}_{number}_{part}" if layout.facets else f"{stem}_{number}"
            yield Plot(name, caption, partial(_draw_breakdown, results, rows, layout, shown))


def _main_statistics(rows: pd.DataFrame) -> list[str]:
    present = [name for name in rows["statistic"].unique() if not re.match(r"rt_(q|mean_)|no_response", name)]
    return present[:_MOST_COLUMNS]


def _title(statistic: str) -> str:
    if statistic.startswith("rt_q"):
        return f"{statistic[4:]}% RT quantile (s)"
    if statistic not in _TITLES and statistic.endswith("_mean"):
        return f"mean {statistic[:-5]}"
    return _TITLES.get(statistic) or f"P({statistic.removeprefix('p_')})"


@dataclass(frozen=True)
class _Factor:
    column: str
    title: str  # empty where the levels' labels say it all
    labels: dict[Any, str]  # by level, in order

    @classmethod
    def of(cls, model: Presentation, column: str, rows: pd.DataFrame) -> "_Factor":
        named: Mapping[Any, str] = {**_LEVEL_LABELS, **model.level_labels}.get(column, {})

        def rank(level: Any) -> tuple[int, float, str]:
            place = list(named).index(level) if level in named else len(named)
            if not isinstance(level, str):
                return place, level, ""
            return place, int(leading[0]) if (leading := re.match(r"\d+", level)) else np.inf, level

        levels = sorted(rows[column].unique(), key=rank)
        labels = {one: named.get(one, one if isinstance(one, str) else f"{one:g}") for one in levels}
        in_words = all(named.get(level, level) != level for level in levels)
        return cls(column, "" if in_words else model.label(column), labels)

    def described(self, level: Any) -> str:
        return f"{self.title}: {self.labels[level]}" if self.title else self.labels[level]


@dataclass(frozen=True)
class _Layout:
    """The column with the most levels runs along x, the one with the fewest gets colours, the rest panels."""

    across: _Factor
    places: list[Any]
    colour: _Factor | None
    lines: list[Any]
    facets: list[_Factor]
    combinations: list[tuple[Any, ...]]
    is_cut: bool

    @classmethod
    def of(cls, model: Presentation, columns: list[str], rows: pd.DataFrame) -> "_Layout":
        factors = [_Factor.of(model, column, rows) for column in columns]
        across, *rest = sorted(factors, key=lambda factor: -len(factor.labels))
        # Colours suit the levels that the model has names for.
        facets = sorted(rest, key=lambda factor: factor.column in model.level_labels)
        colour = facets.pop() if facets else None
        present = set(zip(*(rows[factor.column] for factor in facets), strict=True)) or {()}
        combinations = sorted(
            present,
            key=lambda key: [list(one.labels).index(level) for one, level in zip(facets, key, strict=True)],
        )
        full = list(across.labels), list(colour.labels) if colour else [], combinations
        places, lines, panels = cut = [
            some[:most] for some, most in zip(full, (_MOST_PLACES, _MOST_LINES, _MOST_COLUMNS), strict=True)
        ]
        return cls(across, places, colour, lines, facets, panels, cut != list(full))


def _bands(panel: Axes, places: pd.Series, rows: pd.DataFrame, colour: Any, joined: bool) -> None:
    """Rows with no place are left out."""
    rows = rows.assign(x=places).dropna(subset="x").sort_values("x")
    x = rows["x"].to_numpy()
    if joined:
        panel.plot(x, rows["predicted"].to_numpy(), color=colour, linewidth=0.7, alpha=0.5)
    panel.vlines(x, rows["low_75"], rows["high_75"], color=colour, linewidth=4, alpha=0.45)
    panel.vlines(x, rows["low_95"], rows["high_95"], color=colour, linewidth=0.7)
    panel.plot(
        x, rows["observed"], "o", color=colour, markeredgecolor="black", markeredgewidth=0.4, markersize=2.8
    )


def _shifts(count: int, joined: bool) -> Any:
    return (np.arange(count) - (count - 1) / 2) * min(0.1 if joined else 0.22, 0.75 / count)


def _draw_breakdown(results: Results, rows: pd.DataFrame, layout: _Layout, statistics: list[str]) -> Figure:
    """A row of panels for each group; or, with only one column to show, the groups as colours."""
    if layout.colour:
        colours, subgroups = figures.colours_for(layout.lines), results.subgroups
        legend = {layout.colour.described(level): colour for level, colour in colours.items()}
    else:
        (colours, legend), subgroups = figures.subgroup_colours(results.subgroups), results.subgroups[:1]
    columns = [(statistic, key) for statistic in statistics for key in layout.combinations]
    figure, axes = figures.panels(len(subgroups) * len(columns), len(columns), legend, height=1.7, below=0.5)
    place_of = {level: place for place, level in enumerate(layout.places)}
    joined = len(place_of) > 2 and not isinstance(layout.places[0], str)
    found = dict(list(rows.groupby(["statistic", *(factor.column for factor in layout.facets)])))
    for index, panel in enumerate(axes):
        subgroup, (statistic, key) = subgroups[index // len(columns)], columns[index % len(columns)]
        some = found.get((statistic, *key), rows[:0])
        for (line, colour), shift in zip(colours.items(), _shifts(len(colours), joined), strict=True):
            own = (
                subgroup.rows(some[some[layout.colour.column] == line]) if layout.colour else line.rows(some)
            )
            _bands(panel, own[layout.across.column].map(place_of).astype(float) + shift, own, colour, joined)
        titles = [figures.short(subgroup.label)] if layout.colour and len(results.people) > 1 else []
        if key:
            titles.append(figures.short(", ".join(map(_Factor.described, layout.facets, key)), 36))
        panel.set(title="\n".join(titles), ylabel=figures.short(_title(statistic)))
        names = [layout.across.labels[level] for level in layout.places]
        figures.name_ticks(panel, names, 100 // max(len(columns), 2), layout.across.title)
    for statistic in statistics:
        figures.share_range(
            [each for n, each in enumerate(axes) if columns[n % len(columns)][0] == statistic]
        )
    return figure


def _draw_quantiles(results: Results, rows: pd.DataFrame) -> Figure:
    colours, legend = figures.subgroup_colours(results.subgroups)
    figure, (panel,) = figures.panels(1, 1, legend, height=2.5, widest=3.4 if len(colours) < 4 else 5.5)
    places = {name: place for place, name in enumerate(rows["statistic"].unique())}
    for (subgroup, colour), shift in zip(colours.items(), _shifts(len(colours), False), strict=True):
        own = subgroup.rows(rows)
        _bands(panel, own["statistic"].map(places).astype(float) + shift, own, colour, True)
    figures.name_ticks(panel, [f"{name[4:]}%" for name in places], 40)
    panel.set(xlabel="quantile", ylabel="RT (s)")
    return figure


def _draw_people(results: Results, rows: pd.DataFrame) -> Figure:
    colours, legend = figures.subgroup_colours(results.subgroups)
    found = dict(list(rows.groupby("statistic")))
    statistics = [*_main_statistics(rows), *(name for name in ("rt_q10", "rt_q90") if name in found)]
    figure, axes = figures.panels(
        len(statistics), 4 if len(statistics) == 4 else 3, legend, height=1.95, widest=2
    )
    for panel, statistic in zip(axes, statistics, strict=True):
        for subgroup, colour in colours.items():
            own = subgroup.rows(found[statistic])
            figures.dots(panel, own["predicted"], own["observed"], colour)
        figures.diagonal(panel)
        panel.set(title=figures.short(_title(statistic)), xlabel="predicted", ylabel="observed")
    return figure
