"""The task-switching model's figures: change over practice, activation within runs, and who is ahead."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.analyses.groups import Cell, cell_label
from cartsfit.report import drawing
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results, Row, by_cell, numbers, pair_of, split

_MOST_PAIRS = 16
_TITLES = {
    "v": "asymptote, cued task (v)",
    "u": "asymptote, other task (u)",
    "drift_scaled": "drift of the correct response / σ",
    "slope_cued": "slope, cued task",
    "slope_uncued": "slope, other task",
    "drift": "drift of the correct response",
}
_AHEAD = ("drift_scaled", "slope_cued", "v")
_BAND = "Lines are the posterior medians of the groups' averages, and bands their 95% HPD intervals."


def practice(results: Results) -> Section:
    curves, plots = results.table("derived/practice"), []
    if len(split(curves, "game")) > 1:
        caption = f"Activation and drift over practice. {_BAND} A person counts only over their own games."
        plots.append(Plot("practice", caption, partial(_draw_practice, results, curves)))
    if runs := results.table("derived/activation"):
        caption = f"Each task's activation within a run that follows a long run of the other task. {_BAND}"
        plots.append(Plot("activation", caption, partial(_draw_runs, results, runs)))
    ahead = split(map(_older_first, results.table("derived/ahead")), "quantity")
    for quantity in _AHEAD if ahead else ():
        pairs = split(ahead[quantity], "first", "second")
        shown = {pair: rows for pair, rows in pairs.items() if set(pair) <= set(results.cells)}
        shown = dict(sorted(shown.items(), key=str)[:_MOST_PAIRS])
        caption = (
            f"Who is ahead ({_TITLES[quantity]}): the share of random pairs of people in which the one from"
            " the group on the horizontal axis has the higher value, by each one's practice. The line"
            " marks 50%."
        ) + " Not every pair of groups is drawn; derived/ahead.parquet has them all." * (
            len(shown) < len(pairs)
        )
        plots += [Plot(f"ahead_{quantity}", caption, partial(_draw_ahead, shown))] * bool(shown)
    return Section("Practice", plots)


def _curves(panel: Axes, rows: list[Row], along: str, colours: dict[Cell, Any]) -> None:
    own = by_cell(rows)
    for cell, colour in colours.items():
        x, median, low, high = numbers(own.get(cell, []), along, "median", "hpd_low", "hpd_high")
        panel.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        panel.plot(x, median, color=colour, marker="o" if len(x) == 1 else "")
    panel.xaxis.set_major_locator(drawing.Ticks(5, integer=True))


def _draw_practice(results: Results, rows: list[Row]) -> Figure:
    colours, legend = drawing.cell_colours(results.cells)
    figure, axes = drawing.panels(len(_TITLES), 3, legend, height=1.9)
    own = split(rows, "quantity")
    for panel, (quantity, title) in zip(axes, _TITLES.items(), strict=True):
        _curves(panel, own[quantity], "game", colours)
        panel.set(title=title, xlabel="game")
    return figure


def _draw_runs(results: Results, rows: list[Row]) -> Figure:
    colours, legend = drawing.cell_colours(results.cells)
    games, own = sorted(split(rows, "game")), split(rows, "quantity", "game")
    figure, axes = drawing.panels(2 * len(games), len(games), legend, height=1.8)
    for index, (quantity, task) in enumerate((("w_cued", "cued task"), ("w_uncued", "other task"))):
        line = axes[index * len(games) :][: len(games)]
        for panel, game in zip(line, games, strict=True):
            _curves(panel, own[quantity, game], "position", colours)
            panel.set(title=f"{task}, game {game:g}", xlabel="position in the run", ylabel="activation")
        drawing.share_range(line)
    return figure


def _older_first(row: Row) -> Row:
    """Turn the pair round where its labels say that the second group is the older."""
    first, second = pair_of(row)
    turn = "old" in second[0].lower() or (first[0][:1].isdigit() and second[0][:1].isdigit())
    values = (first, second, row["game_a"], row["game_b"], row["share"])
    values = (second, first, row["game_b"], row["game_a"], 1 - row["share"]) if turn else values
    return {
        "quantity": row["quantity"],
        **dict(zip(("first", "second", "x", "y", "share"), values, strict=True)),
    }


def _draw_ahead(pairs: dict[tuple[Cell, Cell], list[Row]]) -> Figure:
    figure, axes = drawing.panels(len(pairs) + 1, 4, height=1.85 if len(pairs) > 2 else 2.4, widest=2.3)
    for panel, (pair, rows) in zip(axes, pairs.items(), strict=False):
        x, y, share = numbers(rows, "x", "y", "share")
        (xs, column), (ys, row) = (np.unique(games, return_inverse=True) for games in (x, y))
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[row, column] = 100 * share
        style: dict[str, Any] = {"cmap": "RdBu", "vmin": 0, "vmax": 100}
        if min(grid.shape) > 1:
            mesh: Any = panel.contourf(xs, ys, grid, np.linspace(0, 100, 11), **style)
            if grid.min() < 50 < grid.max():
                panel.contour(xs, ys, grid, [50], colors="black", linewidths=1)
        else:
            mesh = panel.pcolormesh(
                *(np.append(each - 0.5, each[-1] + 0.5) for each in (xs, ys)), grid, **style
            )
        for axis, cell in zip((panel.xaxis, panel.yaxis), pair, strict=True):
            axis.set_label_text(f"game, {drawing.short(cell_label(cell), 18)}")
            axis.set_major_locator(drawing.Ticks(integer=True, min_n_ticks=1))
    axes[-1].set_axis_off()
    figure.colorbar(mesh, axes[-1].inset_axes((-0.1, 0, 0.08, 1)), label="% of pairs", ticks=[0, 50, 100])
    return figure
