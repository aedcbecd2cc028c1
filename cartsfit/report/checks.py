"""Predictive checks: observed statistics against the model's bands."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.analyses.naming import capitalised, statistic_words
from cartsfit.analyses.prior import prior_digest
from cartsfit.models.presentation import Subgroup
from cartsfit.report import figures
from cartsfit.report.parts import Plot, Section, listed
from cartsfit.report.results import Results

_MOST_PLACES, _MOST_LINES, _MOST_FACETS, _MOST_STATISTICS, _MOST_TABLES = 60, 8, 3, 4, 6
_MOST_DISTRIBUTIONS, _MOST_UNMERGED = 12, 4
_OBSERVED: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markeredgecolor": "black",
    "markeredgewidth": 0.4,
    "markersize": 2.8,
}
_INTERVALS = {
    "observed": {**_OBSERVED, "color": figures.GREY},
    "predicted, 75%": {"color": figures.GREY, "linewidth": 4, "alpha": 0.45},
    "predicted, 95%": {"color": figures.GREY, "linewidth": 0.7},
}
_STYLES = ({"linestyle": "--", "markerfacecolor": "white"}, {"linestyle": "-"})
_BANDS = ["low_75", "high_75", "low_95", "high_95"]


def checks(results: Results) -> Section:
    if not (tables := results.predictions):
        return Section("Predictive checks", ["Run `cartsfit predict`, then this report again, to add these."])
    parts: list[Plot] = []
    seen: set[str] = set()
    for number, (name, groups) in enumerate(list(tables.items())[:_MOST_TABLES], 1):
        stem = "checks" if number == 1 else f"checks_table{number}"
        parts += _plots(results, groups[~groups["breakdown"].isin(seen)], name, stem, "")
        seen |= set(groups["breakdown"])
    people = results.table(next(iter(tables)), breakdown="", level="participant")
    if len(results.study.people) > len(results.people):
        caption = "Each person against their prediction. Each dot is one person's statistic over all trials."
        parts.append(Plot("checks_people", caption, partial(_draw_people, results, people)))
    return Section("Predictive checks", parts)


def prior_checks(results: Results) -> Section:
    paths, stamp = results.store.files.find("prior_predictions*.parquet"), prior_digest(results.study)
    parts: list[str | Plot] = []
    for name in [path.stem for path in paths if results.is_current(path.stem, stamp)][:1]:
        parts.append(
            "What the priors alone predict. The bands should hold all that is plausible, and no more."
        )
        rows = results.table(name, level="group")
        coarse = rows[rows["breakdown"].str.count(",") < 2]  # wide bands would hide one another
        parts += _plots(results, coarse, name, "prior_checks", "under the priors, ")
    return Section("Prior predictive checks", parts)


def _plots(results: Results, table: pd.DataFrame, file: str, stem: str, lead: str) -> Iterator[Plot]:
    """The figures of each breakdown in the groups' rows of a table of predictions."""
    model, number = results.study.model, 0
    key = "Dots are observed, and the rest is predicted."
    key += " Both are averaged over people." * (len(results.study.people) > len(results.people))
    for breakdown, unmerged in table.groupby("breakdown", sort=False):
        columns = [name for name in str(breakdown).split(",") if name]
        everything, subgroups = _merged(unmerged, results.subgroups, columns)
        rows = some if len(some := model.worth_drawing(everything)) else everything
        factors = [Factor.of(results, column, rows) for column in columns]
        by = f" by {listed([model.words(each.column) for each in factors])}" if factors else ""
        bins, number = math.prod(len(each.levels) for each in factors), number + bool(factors)
        if bins > 1:
            layout, statistics = _Layout.of(factors), main_statistics(rows)
            what = listed([statistic_words(each).removesuffix(" (s)") for each in statistics])
            caption = f"{capitalised(lead + what + by)}. {key}"
            if len(subgroups) < len(results.subgroups):
                caption += " Neighbouring groups are merged by their trials, and their bands in quadrature."
            if layout.is_cut or len(rows) < len(everything):
                caption += f" Not every bin is drawn; {file}.parquet has them all."
            draw = partial(_draw_breakdown, rows, subgroups, layout, statistics)
            yield Plot(f"{stem}_{number}", caption, draw)
        quantiles = rows[rows["statistic"].str.match(r"rt_q\d")]
        if len(quantiles) and (not factors or 1 < bins <= _MOST_DISTRIBUTIONS / len(results.subgroups)):
            name = f"{stem}_{number}_rt_quantiles" if factors else f"{stem}_rt_quantiles"
            caption = f"{capitalised(f'{lead}RT distributions{by}')}. {key}"
            yield Plot(name, caption, partial(_draw_quantiles, subgroups, quantiles, factors))


def main_statistics(rows: pd.DataFrame) -> list[str]:
    present = [name for name in rows["statistic"].unique() if not re.match(r"rt_(q|mean_)|no_response", name)]
    return sorted(present, key=lambda name: name != "rt_mean")[:_MOST_STATISTICS]


@dataclass(frozen=True)
class Factor:
    column: str
    title: str  # empty where the levels' labels say it all
    levels: list[Any]
    labels: dict[Any, str]
    described: dict[Any, str]  # to be read without the title

    @classmethod
    def of(cls, results: Results, column: str, rows: pd.DataFrame) -> Factor:
        model, levels = results.study.model, results.names.ordered(column, rows[column].unique())
        labels, described = (
            {one: model.level(column, one, alone=alone) for one in levels} for alone in (False, True)
        )
        return cls(column, "" if labels == described else model.label(column), levels, labels, described)


@dataclass(frozen=True)
class _Layout:
    """The column with the most levels runs along x. The next get colours, line styles, and panels."""

    across: Factor
    colour: Factor | None
    style: Factor | None
    facet: list[Factor]

    @classmethod
    def of(cls, factors: Sequence[Factor]) -> _Layout:
        across, *rest = sorted(factors, key=lambda factor: -len(factor.levels))
        colour = rest.pop(0) if rest else None
        style = next((each for each in rest if len(each.levels) == 2 and _is_curve(across)), None)
        return cls(across, colour, style, [each for each in rest if each is not style])

    @property
    def is_cut(self) -> bool:
        lines, facets = len(self.colour.levels) if self.colour else 0, len(_cells(self.facet))
        return len(self.across.levels) > _MOST_PLACES or lines > _MOST_LINES or facets > _MOST_FACETS


def _is_curve(factor: Factor) -> bool:
    return len(factor.levels) > 3 and not isinstance(factor.levels[0], str)


def _cells(factors: Sequence[Factor]) -> list[tuple[Any, ...]]:
    return list(product(*(each.levels for each in factors)))


def in_cell(rows: pd.DataFrame, factors: Sequence[Factor | None], cell: Sequence[Any]) -> pd.DataFrame:
    for factor, level in zip(factors, cell, strict=True):
        rows = rows[rows[factor.column] == level] if factor else rows
    return rows


def _described(factors: Sequence[Factor], cell: Sequence[Any]) -> list[str]:
    return [figures.short(each.described[level]) for each, level in zip(factors, cell, strict=True)]


def _merged(
    rows: pd.DataFrame, subgroups: list[Subgroup], columns: Sequence[str]
) -> tuple[pd.DataFrame, list[Subgroup]]:
    """Four columns leave few trials in a bin, so many groups that are ranges, as of ages, go in twos."""
    ranges = [each.label.split("-") for each in subgroups if re.fullmatch(r"\d+-\d+", each.label)]
    if len(columns) < 4 or len(subgroups) <= _MOST_UNMERGED or len(ranges) < len(subgroups):
        return rows, subgroups
    names = {
        each.group: f"{ranges[n - n % 2][0]}-{ranges[min(n | 1, len(ranges) - 1)][1]}"
        for n, each in enumerate(subgroups)
    }
    rows = rows.assign(group=rows["group"].map(names)).dropna(subset=["group", "predicted"])
    keys = [rows[name] for name in ("group", "statistic", *columns)]
    weights = rows["trials"] / rows["trials"].groupby(keys).transform("sum")
    merged = rows[["observed", "predicted"]].mul(weights, axis=0).groupby(keys).sum()
    merged["trials"] = rows["trials"].groupby(keys).sum()
    for name in _BANDS:
        reach = ((rows[name] - rows["predicted"]) * weights).pow(2).groupby(keys).sum() ** 0.5
        merged[name] = merged["predicted"] + (reach if name.startswith("high") else -reach)
    return merged.reset_index(), [Subgroup(name, None) for name in dict.fromkeys(names.values())]


def _intervals(panel: Axes, rows: pd.DataFrame, colour: Any) -> None:
    x = rows["x"].to_numpy()
    panel.vlines(x, rows["low_75"], rows["high_75"], color=colour, linewidth=4, alpha=0.45)
    panel.vlines(x, rows["low_95"], rows["high_95"], color=colour, linewidth=0.7)
    panel.plot(x, rows["observed"].to_numpy(), color=colour, **_OBSERVED)


def _curve(panel: Axes, rows: pd.DataFrame, colour: Any, style: dict[str, Any]) -> None:
    x = rows["x"].to_numpy()
    panel.fill_between(x, rows["low_75"], rows["high_75"], color=colour, alpha=0.14, linewidth=0)
    panel.plot(x, rows["predicted"].to_numpy(), color=colour, linewidth=0.8, **style)
    marks = {**style, "marker": "o", "linestyle": "", "markersize": 2.2, "markeredgewidth": 0.6}
    panel.plot(x, rows["observed"].to_numpy(), color=colour, **marks)


def _placed(rows: pd.DataFrame, column: str, levels: Sequence[Any], shift: float) -> pd.DataFrame:
    """Rows with no place are left out."""
    places = rows[column].map({level: place for place, level in enumerate(levels)}).astype(float)
    return rows.assign(x=places + shift).dropna(subset="x").sort_values("x")


def _draw_breakdown(
    rows: pd.DataFrame, subgroups: list[Subgroup], layout: _Layout, statistics: list[str]
) -> Figure:
    """A column of panels for each group, and a row for each statistic."""
    across, places, is_curve = layout.across, layout.across.levels[:_MOST_PLACES], _is_curve(layout.across)
    colours = figures.colours_for(layout.colour.levels[:_MOST_LINES] if layout.colour else [None])
    styles = dict(zip(layout.style.levels, _STYLES, strict=True)) if layout.style else {None: _STYLES[1]}
    legend: dict[str, Any] = {}
    if layout.colour:
        legend |= {layout.colour.described[level]: colour for level, colour in colours.items()}
    for level, style in styles.items() if layout.style else ():
        legend[layout.style.described[level]] = {**style, "color": "black", "marker": "o", "linewidth": 0.8}  # type: ignore[union-attr]
    band = {"color": figures.GREY, "linewidth": 6, "alpha": 0.3}
    legend |= {"observed": _INTERVALS["observed"], "predicted, 75%": band} if is_curve else _INTERVALS
    lines = list(product(statistics, _cells(layout.facet)[:_MOST_FACETS]))
    figure, grid = figures.by_subgroup(len(lines), subgroups, legend)
    for (statistic, cell), axes in zip(lines, grid, strict=True):
        some = in_cell(rows[rows["statistic"] == statistic], layout.facet, cell)
        for subgroup, panel in zip(subgroups, axes, strict=True):
            for (line, colour), shift in zip(colours.items(), figures.dodges(len(colours)), strict=True):
                for kind, style in styles.items():
                    own = in_cell(subgroup.rows(some), [layout.colour, layout.style], [line, kind])
                    if is_curve:
                        _curve(panel, _placed(own, across.column, places, 0), colour, style)
                    else:
                        _intervals(panel, _placed(own, across.column, places, shift), colour)
            figures.name_ticks(panel, [across.labels[level] for level in places], across.title)
        words = [figures.short(statistic_words(statistic)), *_described(layout.facet, cell)]
        axes[0].set_ylabel("\n".join(words))
    return figure


def _draw_quantiles(subgroups: list[Subgroup], rows: pd.DataFrame, factors: Sequence[Factor]) -> Figure:
    """Correct responses and errors apart, or else each response, where the table has them."""
    parts = rows["statistic"].str.extract(r"rt_q(?P<share>\d+)_?(?P<kind>.*)")
    rows, shares = rows.assign(quantile_share=parts["share"]), sorted(parts["share"].unique())
    colours = figures.colours_for([kind for kind in parts["kind"].unique() if kind][:_MOST_LINES] or [""])
    words = {"correct": "correct responses", "error": "errors"}
    legend = {words.get(kind, kind): colour for kind, colour in colours.items() if kind} | _INTERVALS
    cells = list(product(subgroups, _cells(factors)))
    figure, axes = figures.panels(len(cells), 4 if len(cells) in (4, 7, 8) else 3, legend, height=2.0)
    for panel, (subgroup, cell) in zip(axes, cells, strict=True):
        for (kind, colour), shift in zip(colours.items(), figures.dodges(len(colours)), strict=True):
            own = in_cell(subgroup.rows(rows[parts["kind"] == kind]), factors, cell)
            _intervals(panel, _placed(own, "quantile_share", shares, shift), colour)
        figures.name_ticks(panel, [f"{share}%" for share in shares], "quantile")
        title = [figures.short(subgroup.label)] * (len(subgroups) > 1) + _described(factors, cell)
        panel.set(title=figures.wrapped(", ".join(title)), ylabel="RT (s)")
    figures.share_range(axes)
    return figure


def _draw_people(results: Results, rows: pd.DataFrame) -> Figure:
    colours, legend = figures.subgroup_colours(results.subgroups)
    found = dict(list(rows.groupby("statistic")))
    statistics = [*main_statistics(rows), *(name for name in ("rt_q10", "rt_q90") if name in found)]
    figure, axes = figures.panels(
        len(statistics), 4 if len(statistics) == 4 else 3, legend, height=1.95, widest=2
    )
    for panel, statistic in zip(axes, statistics, strict=True):
        for subgroup, colour in colours.items():
            own = subgroup.rows(found[statistic])
            figures.dots(panel, own["predicted"], own["observed"], colour)
        figures.diagonal(panel)
        panel.set(title=figures.short(statistic_words(statistic)), xlabel="predicted", ylabel="observed")
    return figure
