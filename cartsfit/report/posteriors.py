"""The groups' posteriors, one by one and in pairs, and the people behind them."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cartsfit.analyses.groups import cell_label
from cartsfit.report import drawing
from cartsfit.report.densities import density, enclosed_mass
from cartsfit.report.parts import Numeric, Plot, Section, Table, interval, overlap_text
from cartsfit.report.results import Results, Row, by_cell, numbers, pair_of, split

_MOST_JOINT = 9
_FLAGS = {"mostly_prior": "mostly prior", "prior_conflict": "conflicts with the prior"}


def group_posteriors(results: Results) -> Section:
    rows = split(results.summary["group"], "parameter")
    contrasts = results.table("contrasts")
    spreads = [name for name in rows if name.endswith("_sigma")]
    centres = [name for name in rows if name not in spreads]
    meanings = {
        "_mu": "A name with _mu is a group's mean on the link scale; transformed back, it is its median.",
        "_sigma": "A name with _sigma is the SD between people on that scale.",
        "_mean": "A name with _mean is the average of values that were fitted person by person, with the"
        " people weighted afresh on each draw.",
    }
    parts: list[str | Plot | Table] = [
        " ".join(text for ending, text in meanings.items() if any(name.endswith(ending) for name in rows))
    ]
    how = "Bars are 95% HPD intervals, with a dot at the median."
    how += " η̂ is the overlap of the two posteriors." * (len(results.people) == 2)
    for stem, names, what in (("group_means", centres, "means"), ("group_sds", spreads, "SDs")):
        for name, some in drawing.pages(stem, names):
            draw = partial(_draw_densities, results, {each: rows[each] for each in some}, contrasts)
            parts.append(Plot(name, f"Posteriors of the group {what}. {how}", draw))
    parts.append(_summary_table("Group parameters", results.summary["group"], "summary.parquet"))
    if medians := results.table("derived/medians"):
        parts.append(
            _summary_table("Group medians, on the natural scale", medians, "derived/medians.parquet")
        )
    if contrasts:
        parts.append(_contrast_table(contrasts))
    # The ratios come last, and where a model has them they are what the data determine.
    joint = [name for name in centres if name.endswith("_mu")][:_MOST_JOINT] or centres[-_MOST_JOINT:]
    if len(joint) > 1:
        caption = "Joint posteriors of the group means. The outlines hold 50% and 95% of the draws."
        parts.append(Plot("group_joint", caption, partial(_draw_joint, results, joint)))
    return Section("Group posteriors", parts)


def people(results: Results) -> Section:
    rows = split(results.summary["participant"], "parameter")
    fixed = {parameter.name for parameter in results.study.parameters if parameter.fixed is not None}
    centres = split([*results.summary["group"], *results.table("derived/medians")], "parameter")
    caption = (
        "Each person's posterior median, on the natural scale. The bar is the 95% HPD interval of the group's"
        " median where the parameter is pooled, and of its average where not."
    )
    plots = []
    for name, some in drawing.pages("people", [name for name in rows if name not in fixed]):
        groups = {each: centres.get(f"{each}_median") or centres.get(f"{each}_mean", []) for each in some}
        plots.append(Plot(name, caption, partial(_draw_people, results, rows, groups)))
    return Section("People", [*plots, "Each person's own posterior is summarised in summary.parquet."])


def _scale_of(results: Results, name: str) -> str:
    parameter, _, ending = name.rpartition("_")
    link = "identity" if ending == "mean" else results.study.link(results.study.people[0], parameter).name
    return "" if link == "identity" else f"{link} scale"


def _draw_densities(results: Results, rows: dict[str, list[Row]], contrasts: list[Row]) -> Figure:
    colours, legend = drawing.cell_colours(results.cells)
    overlaps = {row["parameter"]: row["overlap"] for row in contrasts} if len(results.people) == 2 else {}
    figure, axes = drawing.panels(
        len(rows), 4, legend, left=0.14, widest=2.3, height=1.4 + 0.03 * len(colours)
    )
    for panel, (name, own) in zip(axes, rows.items(), strict=True):
        curves = {cell: density(results.group_draws[cell][name]) for cell in colours}
        step = 0.07 * max(height.max() for _, height in curves.values())
        for place, (cell, colour) in enumerate(colours.items(), 1):
            (row,) = by_cell(own)[cell]
            panel.fill_between(*curves[cell], color=colour, alpha=0.15, linewidth=0)
            panel.plot(*curves[cell], color=colour)
            bar = [row["hpd_low"], row["median"], row["hpd_high"]]
            panel.plot(bar, [-step * place] * 3, "o-", color=colour, markevery=[1])
        overlap = overlap_text(overlaps[name]) if name in overlaps else ""
        overlap = overlap and f"\nη̂ {'' if '<' in overlap else '= '}{overlap}"
        panel.set(title=drawing.short(name) + overlap, xlabel=_scale_of(results, name), yticks=[])
        panel.spines["left"].set_visible(False)
    return figure


def _draw_joint(results: Results, names: Sequence[str]) -> Figure:
    """All pairs in one set of axes, each in a unit square, which draws many times faster than a grid."""
    colours, legend = drawing.cell_colours(results.cells)
    count = len(names) - 1
    side = min(drawing.WIDTH - 0.1, 1.3 * count + 1.4)
    figure, (axes,) = drawing.panels(1, 1, legend, height=side, widest=side, left=0.7, below=0.6)
    spans = {}
    for name in names:
        low, high = np.quantile([results.group_draws[cell][name] for cell in colours], [0.004, 0.996], axis=1)
        spans[name] = low.min(), high.max() - low.min() or 1.0

    def placed(name: str, values: Any) -> Any:
        return 0.1 + 0.8 * (values - spans[name][0]) / spans[name][1]

    for (column, across), (row, up) in combinations(enumerate(names), 2):
        corner = column, count - row
        frame = axes.fill(
            *(np.add(corner, [[0.02, 0.02], [0.98, 0.02], [0.98, 0.98], [0.02, 0.98]]).T), "#f4f4f4"
        )
        for cell, colour in colours.items():
            x, y, mass = enclosed_mass(
                *(placed(name, results.group_draws[cell][name]) for name in (across, up))
            )
            lines = axes.contour(x + corner[0], y + corner[1], mass, [0.5, 0.95], colors=[colour])
            lines.set(linewidth=[1.1, 0.55], clip_path=frame[0])
    for axis, shown in ((axes.xaxis, names[:-1]), (axes.yaxis, names[:0:-1])):
        ticks = {}
        for index, name in enumerate(shown):
            for value in drawing.Ticks().tick_values(spans[name][0], sum(spans[name])):
                if 0.11 < placed(name, value) < 0.89:
                    ticks[index + placed(name, value)] = f"{round(value, 10) + 0:g}".replace("-", "−")
        axis.set_ticks(list(ticks), list(ticks.values()), fontsize=5.5)
        titles = [_wrapped(name) if count > 4 else drawing.short(name) for name in shown]
        axis.set_ticks(np.arange(count) + 0.5, titles, minor=True, fontsize=6.5)
        axis.remove_overlapping_locs = False
    axes.tick_params("x", which="minor", length=0, pad=16)
    axes.tick_params("y", which="minor", length=0, pad=28, labelrotation=90)
    for label in axes.get_yticklabels(minor=True):
        label.set(va="center", multialignment="center")
    axes.set(xlim=(0, count), ylim=(0, count), frame_on=False)
    return figure


def _wrapped(name: str) -> str:
    text = drawing.short(name)
    cut = text.rfind("_", 0, 13) if len(text) > 13 else 0
    return f"{text[:cut]}\n{text[cut:]}" if cut > 0 else drawing.short(name, 14)


def _draw_people(results: Results, rows: dict[str, list[Row]], groups: dict[str, list[Row]]) -> Figure:
    colours, _ = drawing.cell_colours(results.cells)
    figure, axes = drawing.panels(
        len(groups), 4 if len(colours) <= 6 else 3, widest=2.3, height=1.6, below=0.52
    )
    for panel, (name, centres) in zip(axes, groups.items(), strict=True):
        own, centre = by_cell(rows[name]), by_cell(centres)
        for place, (cell, colour) in enumerate(colours.items()):
            (medians,) = numbers(own[cell], "median")
            drawing.dots(panel, place - 0.1 + 0.4 * drawing.jitter(len(medians)), medians, colour)
            for row in centre.get(cell, []):
                bar = [row["hpd_low"], row["median"], row["hpd_high"]]
                panel.plot([place + 0.27] * 3, bar, "_-", color="black", markevery=[1], markersize=4)
        panel.set_title(drawing.short(name))
        drawing.name_ticks(panel, [cell_label(cell) for cell in colours], 20)
    return figure


def _summary_table(caption: str, rows: list[Row], source: str) -> Table:
    judged = {"R-hat": "rhat", "Bulk ESS": "ess_bulk"} if "rhat" in rows[0] else {}
    header = ["Parameter", "Group", "Median", "95% HPD", "% above 0", *judged, "Note"]
    lines = [
        [
            name,
            cell_label((row["group"], row.get("condition"))),
            row["median"],
            interval(row),
            Numeric(f"{row['pct_above_zero']:.1f}"),
            *([Numeric(f"{row['rhat']:.3f}" if row["rhat"] else ""), row["ess_bulk"]] if judged else []),
            _note(row),
        ]
        for name, own in split(rows, "parameter").items()
        for row in own
    ]
    return Table(caption, header, lines, source)


def _note(row: Row) -> str:
    notes = [text for flag, text in _FLAGS.items() if row.get(flag)] + ["paired"] * bool(row.get("paired"))
    return ", ".join(["not converged"] * (not row["converged"]) + notes)


def _contrast_table(rows: list[Row]) -> Table:
    header = ["Parameter", "A", "B", "η̂", "A − B", "95% HPD", "% above 0", "Note"]
    lines = [
        [
            name,
            *map(cell_label, pair_of(row)),
            overlap_text(row["overlap"]),
            row["diff_mean"],
            interval(row, "diff_"),
            Numeric(f"{row['diff_pct_above_zero']:.1f}"),
            _note(row),
        ]
        for name, own in split(rows, "parameter").items()
        for row in own
    ]
    return Table("Contrasts", header, lines, "contrasts.parquet")
