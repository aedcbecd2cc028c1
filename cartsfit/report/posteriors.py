"""The groups' posteriors, one by one and in pairs, and the people behind them."""

import textwrap
from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cartsfit.analyses.groups import contrast_notes
from cartsfit.design.group import INTERCEPT
from cartsfit.models.presentation import Subgroup
from cartsfit.report import figures
from cartsfit.report.densities import density, enclosed_mass
from cartsfit.report.parts import Plot, Section, Table, overlap_text
from cartsfit.report.results import Results
from cartsfit.report.tables import contrast_table, interaction_table, summary_table

_MOST_JOINT, _MOST_OVERLAID, _MOST_PAIRED, _PRIOR_DRAWS = 11, 3, 150, 20_000
_PRIOR: dict[str, Any] = {"color": figures.GREY, "linestyle": "--", "linewidth": 0.8}
_MEANINGS = {
    "centre": "A name with _mu is a group's mean on the link scale; transformed back, it is its median.",
    "spread": "A name with _sigma is the SD between people on that scale.",
    "people": "A name with _mean is the average of people's own values, allowing for who was sampled.",
}


def group_posteriors(results: Results) -> Section:
    if len(results.study.people) == 1:
        return Section("Group posteriors")
    rows, contrasts = results.groups, results.table("contrasts")
    shown = rows[rows["leading"] & ~rows["parameter"].isin(_repeats(results))]
    parts: list[str | Plot | Table] = [
        " ".join(_MEANINGS[role] for role in _MEANINGS if role in set(rows["kind"]))
    ]
    if rows["is_averaged"].any():
        parts.append(
            "Where a formula has several terms, a parameter's own _mu and a name with _average are taken"
            " at the sample's average predictors, and its other names with _mu where those are 0."
        )
    how = "Bars are 95% HPD intervals, with a dot at the median."
    if rows["hpd_low"].isna().any():
        how += " One person gives no interval for their group."
    overlaps = {}
    if len({subgroup.group for subgroup in results.people}) == len(results.people) == 2:
        overlaps = contrasts.set_index("parameter")["overlap"].dropna().to_dict()
        how += (
            " η̂ is the two posteriors' overlap: a low one shows a difference, and a high one leaves it open."
            if overlaps
            else ""
        )
    for stem, roles, what in (
        ("group_means", ["centre", "people"], "means"),
        ("group_sds", ["spread"], "SDs"),
    ):
        for name, some in figures.pages(stem, list(shown["parameter"][shown["kind"].isin(roles)].unique())):
            draw = partial(_draw_groups, results, shown[shown["parameter"].isin(some)], overlaps)
            parts.append(Plot(name, f"Posteriors of the group {what}. {how}", draw))
    parts.append(summary_table(results, "Group parameters", rows, "summary.parquet"))
    if len(medians := results.table("derived/medians")):
        flags = rows.filter(
            [
                "median_name",
                "group",
                "condition",
                "mostly_prior",
                "prior_conflict",
                "spans_modes",
                "conflicts",
            ]
        )
        medians = flags.rename(columns={"median_name": "parameter"}).merge(medians)
        parts.append(
            summary_table(results, "Group medians, on the natural scale", medians, "derived/medians.parquet")
        )
    for stem, scale in (("", ""), ("medians_", " of the medians, on the natural scale")):
        source = f"derived/{stem}contrasts" if stem else "contrasts"
        parts.append(contrast_table(f"Contrasts{scale}", results, source))
        parts.append(
            interaction_table(
                f"Group × condition interactions{scale}", results, f"derived/{stem}interactions"
            )
        )
    parts += contrast_notes(list(results.people))
    # The ratios come last, and where a model has them they are what the data determine.
    complete = shown.groupby("parameter", sort=False).filter(
        lambda own: own["median"].count() == len(results.people)
    )
    centres, averages = (
        list(complete["parameter"][complete["kind"] == role].unique()) for role in ("centre", "people")
    )
    joint = [*centres, *averages][:_MOST_JOINT] if centres else averages[-_MOST_JOINT:]
    if len(joint) > 1:
        shares = "50%" if len(results.subgroups) > _MOST_OVERLAID else "50% and 95%"
        caption = f"Joint posteriors of the group means. The outlines hold {shares} of the draws."
        words = results.words
        if left := [words[name] for name in (*centres, *averages) if name not in joint]:
            caption += f" There is no room for: {'; '.join(left)}."
        parts.append(
            Plot("group_joint", caption, partial(_draw_joint, results, {name: words[name] for name in joint}))
        )
    return Section("Group posteriors", parts)


def people(results: Results) -> Section:
    rows = results.participants
    rows = rows[
        ~rows["parameter"].isin([each.name for each in results.study.parameters if each.fixed is not None])
    ]
    # A ratio can be a parameter over again, as where its divisor is fixed at 1.
    medians = rows.groupby("parameter", sort=False)["median"].agg(tuple)
    rows = rows[rows["parameter"].isin(medians.drop_duplicates().index)]
    if len(results.study.people) == len(results.people):
        caption = "Posteriors and priors. Bars are 95% HPD intervals, with a dot at the median."
        plots = [
            Plot(name, caption, partial(_draw_lone, results, rows[rows["parameter"].isin(some)]))
            for name, some in figures.pages("posteriors", list(rows["parameter"].unique()))
        ]
        return Section(
            "People", [*plots, summary_table(results, "Each person's posterior", rows, "summary.parquet")]
        )
    groups = results.groups
    centres = groups[(groups["kind"] == "centre") | ((groups["kind"] == "people") & groups["leading"])]
    linked = centres["value"].isin(
        [each.name for each in results.study.parameters if each.link.name != "identity"]
    )
    bars = centres[~linked | (centres["kind"] == "people")]
    if len(medians := results.table("derived/medians")):
        values = centres.loc[linked, ["median_name", "value"]].dropna().drop_duplicates()
        bars = pd.concat([bars, values.merge(medians, left_on="median_name", right_on="parameter")])
    caption = (
        "Each person's posterior median. Parameters are on the natural scale, and their terms on the link"
        " scale. The bar is the 95% HPD interval of the group's median where the parameter is pooled, and of"
        " its average where not."
    )
    plots = [
        Plot(name, caption, partial(_draw_people, results, rows[rows["parameter"].isin(some)], bars))
        for name, some in figures.pages("people", list(rows["parameter"].unique()))
    ]
    note = (
        "summary.parquet has each person's own posterior. These medians are drawn toward the group or the"
        " prior, so a test or a correlation on them can invent an effect: put the predictor in a formula."
    )
    return Section("People", [*plots, note])


def _repeats(results: Results) -> list[str]:
    """Averages of a ratio that is a parameter over again."""
    medians = results.participants.groupby("parameter", sort=False)["median"].agg(tuple)
    return [f"{name}_mean" for name in medians.index[medians.duplicated()] if name not in results.study.names]


def _draw_groups(results: Results, rows: pd.DataFrame, overlaps: dict[str, float]) -> Figure:
    study, rng, priors = results.study, np.random.default_rng(0), {}  # type: ignore[var-annotated]
    with np.errstate(all="ignore"):
        for subgroup in results.subgroups:
            if not set(rows["parameter"][rows["kind"] != "people"]) <= set(priors):
                priors = study.draw_prior(results.people[subgroup][:1], _PRIOR_DRAWS, rng)[1] | priors
    labels = {}
    for row in rows.itertuples():
        natural = row.kind == "people" and row.term == INTERCEPT
        below = ["average of people" if natural else results.names.scale(str(row.of))]
        if row.parameter in overlaps:
            below.append("η̂ " + f"= {overlap_text(overlaps[row.parameter])}".replace("= <", "<"))
        labels[str(row.parameter)] = results.names.row(row), "; ".join(filter(None, below))
    return _draw_densities(results, rows, results.group_draws, priors, labels)


def _draw_lone(results: Results, rows: pd.DataFrame) -> Figure:
    study, (first, *_) = results.study, results.people[results.subgroups[0]]
    draws = {each: results.store.person_draws(results.people[each][0]) for each in results.subgroups}
    with np.errstate(all="ignore"):
        values = study.person_prior(first, {}, _PRIOR_DRAWS, np.random.default_rng(0))
    priors = {name: own for name, own in zip(study.names, values.T, strict=True) if np.ptp(own)}
    labels = {name: (results.names.value(name), "") for name in rows["parameter"]}
    return _draw_densities(results, rows, draws, priors, labels)


def _draw_densities(
    results: Results,
    rows: pd.DataFrame,
    draws: Mapping[Subgroup, Any],
    priors: Mapping[str, Any],
    labels: Mapping[str, tuple[str, str]],
) -> Figure:
    """`labels` has each panel's title and its axis's. Many groups get their bars alone."""
    colours, legend = figures.subgroup_colours(results.subgroups)
    many = len(colours) > _MOST_OVERLAID
    if not many and set(priors) & set(labels):
        legend = (legend or {"posterior": figures.BLUE}) | {"prior": _PRIOR}
    figure, axes = figures.panels(
        len(labels), 4, legend, left=0.14, widest=2.3, height=1.4 + 0.03 * len(colours)
    )
    for panel, (name, (title, below)) in zip(axes, labels.items(), strict=True):
        own = rows[rows["parameter"] == name]
        bars = {subgroup: subgroup.rows(own)[["hpd_low", "median", "hpd_high"]] for subgroup in colours}
        curves = {
            subgroup: density(np.ravel(draws[subgroup][name]))
            for subgroup, bar in bars.items()
            if bar["hpd_low"].count() and not many
        }
        step = 0.07 * max((height.max() for _, height in curves.values()), default=1)
        for place, (subgroup, colour) in enumerate(colours.items(), 1):
            if subgroup in curves:
                panel.fill_between(*curves[subgroup], color=colour, alpha=0.15, linewidth=0)
                panel.plot(*curves[subgroup], color=colour)
            for bar in bars[subgroup].to_numpy():
                panel.plot(bar, [-step * place] * 3, "o-", color=colour, markevery=[1])
        if curves and name in priors:
            panel.set_xlim(panel.get_xlim())
            panel.plot(*density(priors[name]), zorder=0, **_PRIOR)
        panel.set(title=figures.wrapped(title), xlabel=below, yticks=[])
        panel.spines["left"].set_visible(False)
    return figure


def _draw_joint(results: Results, words: Mapping[str, str]) -> Figure:
    """All pairs in one set of axes, each in a unit square, which draws many times faster than a grid."""
    colours, legend = figures.subgroup_colours(results.subgroups)
    names, count = list(words), len(words) - 1
    shares, tail = ([0.5], 0.08) if len(colours) > _MOST_OVERLAID else ([0.5, 0.95], 0.004)
    side = min(figures.WIDTH - 0.1, 1.3 * count + 1.4)
    figure, (axes,) = figures.panels(1, 1, legend, height=side, widest=side, left=0.85, below=0.7)
    spans = {}
    for name in names:
        low, high = np.quantile(
            [results.group_draws[each][name] for each in colours], [tail, 1 - tail], axis=1
        )
        spans[name] = low.min(), high.max() - low.min() or 1.0

    def placed(name: str, values: Any) -> Any:
        return 0.1 + 0.8 * (values - spans[name][0]) / spans[name][1]

    for (column, across), (row, up) in combinations(enumerate(names), 2):
        corner = column, count - row
        frame = axes.fill(
            *(np.add(corner, [[0.02, 0.02], [0.98, 0.02], [0.98, 0.98], [0.02, 0.98]]).T), "#f4f4f4"
        )
        for subgroup, colour in colours.items():
            x, y, mass = enclosed_mass(
                *(placed(name, results.group_draws[subgroup][name].to_numpy()) for name in (across, up))
            )
            lines = axes.contour(x + corner[0], y + corner[1], mass, shares, colors=[colour])
            lines.set(linewidth=[1.1, 0.55], clip_path=frame[0])
    for axis, shown in ((axes.xaxis, names[:-1]), (axes.yaxis, names[:0:-1])):
        ticks = {}
        for index, name in enumerate(shown):
            for value in figures.Ticks(4 if count < 7 else 3).tick_values(spans[name][0], sum(spans[name])):
                if 0.11 < placed(name, value) < 0.89:
                    ticks[index + placed(name, value)] = f"{round(value, 10) + 0:g}".replace("-", "−")
        axis.set_ticks(list(ticks), list(ticks.values()), fontsize=5.5)
        titles = [_wrapped(words[name], max(12, int(16 * (side - 0.9) / count))) for name in shown]
        axis.set_ticks(np.arange(count) + 0.5, titles, minor=True, fontsize=6)
        axis.remove_overlapping_locs = False
    axes.tick_params("x", which="minor", length=0, pad=16)
    axes.tick_params("y", which="minor", length=0, pad=28, labelrotation=90)
    for label in axes.get_yticklabels(minor=True):
        label.set(va="center", multialignment="center")
    axes.set(xlim=(0, count), ylim=(0, count), frame_on=False)
    return figure


def _wrapped(words: str, width: int) -> str:
    return textwrap.fill(
        figures.short(words, 60), width, max_lines=3, placeholder="…", break_on_hyphens=False
    )


def _draw_people(results: Results, rows: pd.DataFrame, bars: pd.DataFrame) -> Figure:
    colours, _ = figures.subgroup_colours(results.subgroups)
    legend = {
        "a person": {"color": figures.GREY, "marker": "o", "linewidth": 0.4 * ("condition" in rows)},
        "the group, with its 95% HPD": {"color": "black", "marker": "|"},
    }
    parameters = rows.groupby("parameter", sort=False)
    figure, axes = figures.panels(
        parameters.ngroups, 4 if len(colours) <= 6 else 3, legend, widest=2.3, height=1.6, below=0.52
    )
    for panel, (name, own) in zip(axes, parameters, strict=True):
        centres = bars[bars["value"] == name]
        for place, (subgroup, colour) in enumerate(colours.items()):
            medians = subgroup.rows(own)["median"]
            scatter = 0.4 * figures.jitter(len(medians)) * (subgroup.condition is None)
            figures.dots(panel, place - 0.1 + scatter + np.zeros(len(medians)), medians, colour)
            for bar in subgroup.rows(centres)[["hpd_low", "median", "hpd_high"]].to_numpy():
                panel.plot([place + 0.27] * 3, bar, "_-", color="black", markevery=[1], markersize=4)
        if "condition" in own:
            places = {
                n - 0.1: each.rows(own).set_index("participant")["median"] for n, each in enumerate(colours)
            }
            lines = pd.DataFrame(places)
            figures.paired(panel, lines[:: 1 + len(lines) // _MOST_PAIRED], figures.GREY)
        title = figures.wrapped(results.names.value(str(name)))
        panel.set_title(title, fontsize=6.3 if "\n" in title else 7.5)
        figures.name_ticks(panel, [subgroup.label for subgroup in colours] if len(colours) > 1 else [""])
    return figure
