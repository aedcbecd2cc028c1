"""Figures of the formulas: the effects, each parameter along its predictors, and the correlations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.analyses.naming import capitalised
from cartsfit.analyses.trends import Trend, trends
from cartsfit.report import figures
from cartsfit.report.parts import Plot
from cartsfit.report.results import Results

_MOST_VARIABLES, _MOST_TERMS, _MOST_PEOPLE, _MOST_CORRELATED, _MOST_SPARSE, _MOST_MATRICES = (
    8,
    24,
    150,
    20,
    8,
    4,
)
_INTERVAL = {"color": "black", "marker": "o", "linewidth": 1.1}


def effect_plots(results: Results, effects: pd.DataFrame) -> Iterator[Plot]:
    if "step" in effects:  # a cell's mean has none, and is no effect
        effects = effects[effects["step"].notna()]
    caption = "Effects. Each is the difference between two levels, or the change over two SDs of a number."
    if effects.groupby("of")["term"].nunique().max() > _MOST_TERMS:
        caption += f" Only each parameter's first {_MOST_TERMS} are drawn."
    for name, some in figures.pages("effects", list(effects["of"].unique())):
        yield Plot(name, caption, partial(_draw_effects, results, effects[effects["of"].isin(some)]))


def _draw_effects(results: Results, effects: pd.DataFrame) -> Figure:
    colours, legend = figures.subgroup_colours(results.subgroups)
    effects = effects.assign(step=effects.get("step", np.nan)).fillna({"step": 1})
    parameters = effects.groupby("of", sort=False)
    most = min(parameters["term"].nunique().max(), _MOST_TERMS)
    legend |= {"median and 95% HPD": _INTERVAL}
    height = 0.65 + most * max(0.26, 0.07 * len(colours))
    figure, axes = figures.panels(parameters.ngroups, 2, legend, height=height, widest=3.5, left=1.45)
    for panel, (name, rows) in zip(axes, parameters, strict=True):
        steps = rows.groupby("term", sort=False)["step"].first()[:most]
        for (subgroup, colour), shift in zip(colours.items(), figures.dodges(len(colours)), strict=True):
            own = subgroup.rows(rows).set_index("term").reindex(steps.index)
            for place, bar in enumerate(
                own[["hpd_low", "median", "hpd_high"]].mul(steps, axis=0).to_numpy(float)
            ):
                panel.plot(bar, [place + shift] * 3, "o-", color=colour, markevery=[1])
        labels = [
            results.names.term(str(term)) + f", per {step:.3g}" * (step != 1) for term, step in steps.items()
        ]
        panel.set_yticks(range(len(steps)), list(map(figures.wrapped, labels)))
        panel.axvline(0, color=figures.GREY, linewidth=0.6, zorder=0)
        scale = results.names.scale(str(name))
        title = figures.wrapped(results.study.model.words(str(name)))
        panel.set(
            ylim=(len(steps) - 0.5, -0.5), title=title, xlabel=f"effect ({scale})" if scale else "effect"
        )
    return figure


def trend_plots(results: Results) -> Iterator[Plot]:
    by_variable = defaultdict(list)
    for trend in trends(results.store, results.subgroups, results.participants):
        by_variable[trend.along].append(trend)
    for number, (along, own) in enumerate(list(by_variable.items())[:_MOST_VARIABLES], 1):
        parameters = {trend.parameter for trend in own}
        what = results.study.model.words(own[0].parameter) if len(parameters) == 1 else "parameters"
        caption = (
            f"{capitalised(what)} by {results.study.model.words(along)}. Other predictors are at their "
            "averages. People are at their posterior medians, which are shrunken toward the group."
        )
        for name, some in figures.pages(f"effects_by_{number}", own):
            yield Plot(name, caption, partial(_draw_trends, results, some))


def _draw_trends(results: Results, found: Sequence[Trend]) -> Figure:
    legend: dict[str, Any] = {
        "people": {"color": figures.GREY, "marker": "o", "markersize": 2, "linewidth": 0.4}
    }
    if any(len(trend.population) for trend in found):
        legend["group median and 95% HPD"] = {"color": "black", "linewidth": 1.4}
    figure, axes = figures.panels(
        len(found), 2 if len(found) == 4 else 3, legend, height=2.3, widest=3.2, left=0.55
    )
    for panel, trend in zip(axes, found, strict=True):
        _draw_trend(results, panel, trend)
    for name in {trend.parameter for trend in found}:
        figures.share_range([panel for panel, one in zip(axes, found, strict=True) if one.parameter == name])
    return figure


def _draw_trend(results: Results, panel: Axes, trend: Trend) -> None:
    model, people, population = results.study.model, trend.people, trend.population
    colours = figures.colours_for(results.names.ordered(trend.lines or "", people["line"].unique()))
    levels = results.names.ordered(trend.along, people["x"].unique()) if trend.has_levels else []

    def along(rows: pd.DataFrame, line: Any) -> pd.DataFrame:
        rows = rows[rows["line"] == line]
        return rows.assign(x=rows["x"].map(levels.index) if levels else rows["x"]).sort_values("x")

    for (line, colour), shift in zip(colours.items(), figures.dodges(len(colours)) / 2, strict=True):
        own = along(people, line)
        if not own["person"].duplicated().any():
            scatter = shift + 0.2 * figures.jitter(len(own)) if levels else 0
            figures.dots(panel, own["x"] + scatter, own["value"], colour)
        else:
            figures.paired(
                panel, own.pivot(index="person", columns="x", values="value")[:_MOST_PEOPLE], colour
            )
        label = figures.short(model.level(trend.lines, line, alone=True)) if trend.lines else ""
        own = (
            along(population, line)
            if len(population)
            else pd.DataFrame(columns=["x", "median", "hpd_low", "hpd_high"], dtype=float)
        )
        if levels:
            dark = colour if trend.lines else "black"
            panel.vlines(
                own["x"] + shift, own["hpd_low"], own["hpd_high"], color=dark, linewidth=1.4, zorder=3
            )
            panel.plot(
                own["x"] + shift, own["median"], "o-", color=dark, linewidth=1.4, markersize=4, label=label
            )
        else:
            panel.fill_between(
                own["x"], own["hpd_low"], own["hpd_high"], color=colour, alpha=0.2, linewidth=0
            )
            panel.plot(
                own["x"], own["median"], color=colour if trend.lines else "black", linewidth=1.4, label=label
            )
    panel.set(
        xlabel=figures.short(model.label(trend.along)), ylabel=figures.short(model.label(trend.parameter), 32)
    )
    if levels:
        figures.name_ticks(
            panel, [model.level(trend.along, level) for level in levels], model.label(trend.along)
        )
    if len(results.subgroups) > 1:
        panel.set_title(figures.short(trend.subgroup.label))
    if trend.lines:
        lines = panel.get_lines()
        named = [each for each in lines if each.get_linewidth() == 1.4]
        panel.legend(handles=named, fontsize=6, handlelength=1)


def correlation_plots(results: Results) -> Iterator[Plot]:
    table = results.table("correlations")
    for number, subgroup in enumerate(results.subgroups[:_MOST_MATRICES] if len(table) else (), 1):
        rows = subgroup.rows(table).copy()
        for side in "ab":
            rows[side] = list(
                map(results.names.correlated, rows[f"parameter_{side}"], rows[f"term_{side}"], strict=True)
            )
        counts = pd.Series(rows[["a", "b"]].to_numpy().ravel()).value_counts(sort=False)
        # Many separate pairs would leave the matrix all but empty.
        names = list(counts.index[(counts > 1) | (len(counts) <= _MOST_SPARSE)][:_MOST_CORRELATED])
        if len(names) > 2:
            where = f", {subgroup.label}" * (len(results.subgroups) > 1)
            caption = (
                f"Correlations over people{where}. Numbers are posterior medians, in bold where the 95% HPD"
                " interval excludes 0. An empty cell was not estimated."
            )
            caption += " The table has the others." * (len(names) < len(counts))
            yield Plot(f"correlations_{number}", caption, partial(_draw_matrix, rows, names))


def _draw_matrix(rows: pd.DataFrame, names: list[str]) -> Figure:
    rows = rows[rows["a"].isin(names) & rows["b"].isin(names)]
    across, down = ([name for name in names if name in set(rows[side])] for side in "ab")
    side = min(0.42 * len(across) + 0.3, 4.4)
    figure, (panel,) = figures.panels(
        1, 1, height=side + 1.5, widest=side + 2.3, left=1.6, below=1.2, right=0.7
    )
    matrix = np.full((len(down), len(across)), np.nan)
    for row in rows.to_dict("records"):
        x, y, median = across.index(row["a"]), down.index(row["b"]), row["median"]
        matrix[y, x] = median
        look: dict[str, Any] = {
            "color": "white" if abs(median) > 0.6 else "black",
            "fontsize": 7 if len(across) < 12 else 4.5,
            "weight": "bold" if row["hpd_low"] * row["hpd_high"] > 0 else "normal",
        }
        panel.text(x, y, f"{median:z.2f}".replace("-", "−"), ha="center", va="center", **look)
    image = panel.imshow(matrix, "RdBu_r", vmin=-1, vmax=1, aspect="auto")
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    panel.set_xticks(range(len(across)), [figures.wrapped(name, 28) for name in across], **slant)
    panel.set_yticks(range(len(down)), [figures.wrapped(name, 28) for name in down])
    bar = panel.inset_axes((1 + 0.1 / side, 0, 0.1 / side, 1))
    figure.colorbar(image, bar, ticks=[-1, 0, 1], label="correlation")
    return figure
