"""The task-switching model's figures: change over practice, activation within runs, and who is ahead."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cartsfit.models.presentation import Report

_MOST_PAIRS = 15
_TITLES = {
    "v": "asymptote, cued task (v)",
    "u": "asymptote, other task (u)",
    "drift_scaled": "drift of the correct response / σ",
    "slope_cued": "slope, cued task",
    "slope_uncued": "slope, other task",
    "drift": "drift of the correct response",
}
_TASKS = {"w_cued": "cued task", "w_uncued": "other task"}
_BAND = "Lines are posterior medians, and bands 95% HPD intervals."


def practice(report: Report) -> Iterator[tuple[str, str, Figure]]:
    if report.table("practice")["game"].nunique() > 1:
        figure, axes = report.panels(len(_TITLES))
        for panel, (quantity, title) in zip(axes, _TITLES.items(), strict=True):
            report.curves(panel, "practice", "game", quantity=quantity)
            panel.set_title(title)
        caption = f"Activation and drift over practice. {_BAND} A person counts only over their own games."
        yield "practice", caption, figure


def activation(report: Report) -> tuple[str, str, Figure]:
    games = np.unique(report.table("activation")["game"])
    figure, axes = report.panels(len(_TASKS) * len(games), len(games))
    for index, (quantity, game) in enumerate(product(_TASKS, games)):
        panel = axes[index]
        panel.sharey(axes[index - index % len(games)])
        report.curves(panel, "activation", "position", quantity=quantity, game=game)
        panel.set(
            title=f"{_TASKS[quantity]}, game {game:g}", xlabel="position in the run", ylabel="activation"
        )
    caption = f"Each task's activation within a run that follows a long run of the other task. {_BAND}"
    return "activation", caption, figure


def ahead(report: Report) -> Iterator[tuple[str, str, Figure]]:
    table = report.table("ahead")
    if table.empty:
        return
    pairs = {(a, b): b.rows(a.rows(table, "_a"), "_b") for a, b in combinations(report.subgroups, 2)}
    shown = dict([(pair, rows) for pair, rows in pairs.items() if len(rows)][:_MOST_PAIRS])
    for quantity in ("drift_scaled", "slope_cued", "v") if shown else ():
        figure, axes = report.panels(len(shown) + 1, 4, legend=False)
        for panel, ((a, b), rows) in zip(axes, shown.items(), strict=False):
            mesh = _draw_shares(panel, rows[rows["quantity"] == quantity])
            panel.set(xlabel=f"game, {report.short(a.label)}", ylabel=f"game, {report.short(b.label)}")
        axes[-1].set_axis_off()
        figure.colorbar(mesh, axes[-1].inset_axes((-0.1, 0, 0.08, 1)), label="% of pairs", ticks=[0, 50, 100])
        caption = (
            f"Who is ahead ({_TITLES[quantity]}): the share of random pairs of people in which the one from"
            " the group on the horizontal axis has the higher value, by each one's practice. The line"
            " marks 50%."
        )
        if sum(map(len, shown.values())) < len(table):
            caption += " Not every pair of groups is drawn; derived/ahead.parquet has the others."
        yield f"ahead_{quantity}", caption, figure


def _draw_shares(panel: Any, rows: pd.DataFrame) -> Any:
    grid = 100 * rows.pivot(index="game_b", columns="game_a", values="share")
    xs, ys, shares = grid.columns.to_numpy(), grid.index.to_numpy(), grid.to_numpy()
    style = {"cmap": "RdBu", "vmin": 0, "vmax": 100}
    panel.locator_params(integer=True, min_n_ticks=1)
    if min(shares.shape) == 1:
        return panel.pcolormesh(
            *(np.append(each - 0.5, each[-1] + 0.5) for each in (xs, ys)), shares, **style
        )
    filled = panel.contourf(xs, ys, shares, np.linspace(0, 100, 11), **style)
    if shares.min() < 50 < shares.max():
        panel.contour(xs, ys, shares, [50], colors="black", linewidths=1)
    return filled
