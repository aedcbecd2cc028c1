"""The task-switching model's figures: change over practice, activation within runs, and who is ahead."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from cartsfit.models.presentation import Report

Drawn = tuple[str, str, "Figure"]
_MOST_PAIRS = 15
_TASKS = ("cued task", "uncued task")
_OVER_PRACTICE = {
    "slope": ("slope_cued", "slope_uncued"),
    "asymptote": ("v", "u"),
    "drift / σ": ("drift_scaled",),
}
_AHEAD = {"drift_scaled": "drift of the correct response", "slope_cued": "slope", "v": "asymptote"}
_BOXES = (("alpha",), ("t0",), ("sigma",), ("theta_c", "theta_o"))


def _spread(panel: Axes, rows: pd.DataFrame, along: str, colour: Any) -> None:
    """How people differ. A lone person has their own interval instead."""
    if "participant" in rows and rows["participant"].nunique() > 1:
        means = rows.groupby(along)["mean"]
        line, low, high = means.mean(), means.quantile(0.125), means.quantile(0.875)
    else:
        line, low, high = (rows.set_index(along)[name] for name in ("mean", "hpd_low", "hpd_high"))
    panel.fill_between(line.index, low, high, color=colour, alpha=0.2, linewidth=0)
    panel.plot(line.index, line.to_numpy(), color=colour, marker="o" if len(line) == 1 else "")
    panel.locator_params("x", integer=True)


def _meaning(report: Report) -> str:
    sizes = {len(report.members[each]) > 1 for each in report.subgroups}
    several = "A line is the mean over people, and its band holds the central 75% of their posterior means."
    alone = "A lone person's line is their posterior mean, and its band the 95% HPD interval."
    return " ".join([several] * (True in sizes) + [alone] * (False in sizes))


def practice(report: Report) -> Iterator[Drawn]:
    table = report.table("practice_participants")
    if table["game"].nunique() == 1:
        return
    colours = report.colours(_TASKS)
    figure, grid = report.by_subgroup(len(_OVER_PRACTICE), {**colours, "correct response": "black"})
    for axes, (title, quantities) in zip(grid, _OVER_PRACTICE.items(), strict=True):
        for quantity, colour in zip(
            quantities, colours.values() if len(quantities) > 1 else ["black"], strict=True
        ):
            rows = table[table["quantity"] == quantity]
            for panel, subgroup in zip(axes, report.subgroups, strict=True):
                _spread(panel, subgroup.rows(rows), "game", colour)
                panel.set_xlabel("game")
        axes[0].set_ylabel(title)
    caption = (
        f"Activation and drift over practice. {_meaning(report)} A person counts only over their own games."
    )
    yield "practice", caption, figure


def activation(report: Report) -> Drawn:
    table, meaning = report.table("activation_participants"), _meaning(report)
    if table.empty:  # results of format 1 have only the groups' averages
        table, meaning = report.table("activation"), "Lines are groups' averages, and bands their 95% HPD."
    colours = report.colours(list(np.unique(table["game"])))
    figure, grid = report.by_subgroup(len(_TASKS), {f"game {game:g}": own for game, own in colours.items()})
    for axes, quantity, task in zip(grid, ("w_cued", "w_uncued"), _TASKS, strict=True):
        for game, colour in colours.items():
            rows = table[(table["quantity"] == quantity) & (table["game"] == game)]
            for panel, subgroup in zip(axes, report.subgroups, strict=True):
                _spread(panel, subgroup.rows(rows), "position", colour)
                panel.set_xlabel("position in the run")
        axes[0].set_ylabel(f"activation, {task}")
    caption = f"Activation within a run. The run follows a long one of the other task. {meaning}"
    return "activation", caption, figure


def boxes(report: Report, label: Callable[[str], str]) -> Iterator[Drawn]:
    if all(len(report.members[each]) == 1 for each in report.subgroups):
        return
    rows = report.people
    shown = [names for names in _BOXES if rows["mean"][rows["parameter"].isin(names)].nunique() > len(names)]
    if not shown:
        return
    figure, axes = report.panels(len(shown), 2 if len(shown) == 4 else 3, legend=False, widest=3.2, below=0.5)
    for panel, names in zip(axes, shown, strict=True):
        for shift, (name, colour) in enumerate(report.colours(names).items()):
            panel.boxplot(
                [each.rows(rows[rows["parameter"] == name])["mean"] for each in report.subgroups],
                positions=np.arange(len(report.subgroups)) + 0.36 * (shift - (len(names) - 1) / 2),
                widths=0.6 / len(names),
                patch_artist=True,
                label=label(name),
                boxprops={"facecolor": colour, "alpha": 0.6, "linewidth": 0.6},
                medianprops={"color": "black"},
                whiskerprops={"linewidth": 0.6},
                flierprops={"markersize": 1.5, "markeredgewidth": 0.4},
                showcaps=False,
            )
        report.name_ticks(panel, [each.label for each in report.subgroups])
        panel.set_ylabel(label(names[0]) if len(names) == 1 else "evidence θ")
        if len(names) > 1:
            panel.legend(fontsize=6, loc="lower center", bbox_to_anchor=(0.5, 0.98), labelspacing=0.1)
    caption = "People's posterior means, by group. A box holds the middle half, with a line at the median."
    yield "decision_parameters", caption, figure


def ahead(report: Report) -> Iterator[Drawn]:
    table = report.table("ahead")
    if table.empty:
        return
    # Each pair both ways round, so that the later group, such as the older, can always be b.
    sides = {name: name[:-1] + "ba"["ab".index(name[-1])] for name in table if name.endswith(("_a", "_b"))}
    both = [table.assign(share=1 - table["share"]), table.rename(columns=sides)]
    pairs = {
        (a, b): rows
        for a, b in combinations(report.subgroups, 2)
        for each in both
        if len(rows := b.rows(a.rows(each, "_a"), "_b"))
    }
    shown = dict(list(pairs.items())[:_MOST_PAIRS])
    for quantity, title in _AHEAD.items() if shown else ():
        figure, axes = report.panels(len(shown) + 1, 4, legend=False, height=1.8)
        for panel, ((a, b), rows) in zip(axes, shown.items(), strict=False):
            mesh = _draw_shares(panel, rows[rows["quantity"] == quantity])
            panel.set(xlabel=f"game, {report.short(a.label)}", ylabel=f"game, {report.short(b.label)}")
        axes[-1].set_axis_off()
        words = "% of pairs in which the\nvertical group is ahead"
        figure.colorbar(mesh, axes[-1].inset_axes((-0.1, 0, 0.08, 1)), label=words, ticks=[0, 50, 100])
        caption = (
            f"Who is ahead in the {title}. The share of random pairs of people in which the one from the"
            " group on the vertical axis has the higher value, by each one's practice. Brown means ahead, and"
            " the dashed line marks 50%."
        )
        if sum(map(len, shown.values())) < len(table):
            caption += " Not every pair of groups is drawn; derived/ahead.parquet has the others."
        yield f"ahead_{quantity}", caption, figure


def _draw_shares(panel: Any, rows: pd.DataFrame) -> Any:
    grid = 100 * rows.pivot(index="game_b", columns="game_a", values="share")
    xs, ys, shares = grid.columns.to_numpy(), grid.index.to_numpy(), grid.to_numpy()
    style = {"cmap": "BrBG_r", "vmin": 0, "vmax": 100}
    panel.locator_params(integer=True, min_n_ticks=1)
    if min(shares.shape) == 1:
        return panel.pcolormesh(
            *(np.append(each - 0.5, each[-1] + 0.5) for each in (xs, ys)), shares, **style
        )
    filled = panel.contourf(xs, ys, shares, np.linspace(0, 100, 11), **style)
    if shares.min() < 50 < shares.max():
        panel.contour(xs, ys, shares, [50], colors="black", linewidths=1, linestyles="dashed")
    return filled
