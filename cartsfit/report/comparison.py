"""The comparison of this fit with others, where `cartsfit compare` made one."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cartsfit.analyses.naming import statistic_words
from cartsfit.files import read_json
from cartsfit.report import figures
from cartsfit.report.checks import Factor, in_cell, main_statistics
from cartsfit.report.parts import Plot, Section, Table, listed, written
from cartsfit.report.results import Results
from cartsfit.store.folder import Folder
from cartsfit.store.names import MANIFEST

_COLUMNS = {
    "elpd_loo": "ELPD (LOO)",
    "elpd_diff": "Difference",
    "se_diff": "Its SE",
    "p_loo": "p (LOO)",
    "waic": "WAIC",
    "dic": "DIC",
    "bpic": "BPIC",
}
_MARKERS, _MOST_BARS = "os^D", 16


def comparison(results: Results) -> Section:
    if not results.is_current("comparison"):
        return Section("Model comparison")
    fits, people = (results.table("comparison", level=level) for level in ("overall", "participant"))
    folders = [Folder(results.folder / path) for path in fits["results"]]
    if any(map(_fitted_again, folders, fits["digest"], strict=True)):
        results.stale.append("comparison.parquet")
        return Section("Model comparison")
    overall = fits.sort_values("elpd_loo", ascending=False)
    cells = {
        "Model": overall["model"],
        **{title: written("{:,.1f}".format, overall[name]) for name, title in _COLUMNS.items()},
        "High k": overall["pareto_k_high"],
        "Converged": overall["converged"],
    }
    over_people = "se_diff_trials" in fits and people["participant"].nunique() > 1
    parts: list[str | Plot | Table] = [
        "A higher ELPD is better, and a lower WAIC, DIC or BPIC. A difference within about two standard"
        " errors tells the models apart only weakly. The standard error is taken over"
        f" {'people' if over_people else 'trials'}. Trials with a high Pareto k make the ELPD less reliable.",
        Table("Criteria", pd.DataFrame(cells), "comparison.parquet"),
    ]
    if len(overall) > 1 and people["participant"].nunique() > 1:
        caption = (
            f"Each model's ELPD less that of the best, {overall['model'].iloc[0]}: over"
            " everyone, with two standard errors either way (left), and for each person (right)."
        )
        parts.append(Plot("comparison", caption, partial(_draw, overall[1:], people)))
    models = {
        _named(results, name, folder): folder.read_table("predictions.parquet", level="group")
        for name, folder, digest in zip(fits["model"], folders, fits["digest"], strict=True)
        if folder.digest_in("predictions.parquet") == digest
    }
    if len(models) > 1 and "predictions" in results.predictions:
        parts += _prediction_plots(results, dict(list(models.items())[: len(_MARKERS)]))
    return Section("Model comparison", parts)


def _named(results: Results, name: str, folder: Folder) -> str:
    """With the one parameter that it fixes, if that is how it differs from this fit."""
    ours, theirs = (each["spec"]["parameters"] for each in (results.manifest, folder.read_manifest()))
    fixed = [(key, own["fixed"]) for key, own in theirs.items() if "fixed" in own and own != ours.get(key)]
    return f"{name} ({results.study.model.words(fixed[0][0])} = {fixed[0][1]:g})" if len(fixed) == 1 else name


def _prediction_plots(results: Results, models: dict[str, pd.DataFrame]) -> Iterator[Plot]:
    own = results.predictions["predictions"]
    for number, (breakdown, rows) in enumerate(
        own[own["breakdown"] != ""].groupby("breakdown", sort=False), 1
    ):
        factors = [Factor.of(results, column, rows) for column in str(breakdown).split(",")]
        theirs = {name: table[table["breakdown"] == breakdown] for name, table in models.items()}
        theirs = {name: table for name, table in theirs.items() if len(table)}
        if 1 < math.prod(len(each.levels) for each in factors) <= _MOST_BARS and len(theirs) > 1:
            people = results.table("predictions", level="participant", breakdown=breakdown)
            by = listed([results.study.model.words(each.column) for each in factors])
            caption = f"Each model's predictions by {by}. Bars are people's observed mean, with its SE."
            draw = partial(_draw_predictions, results, people, theirs, factors)
            yield Plot(f"comparison_checks_{number}", caption, draw)


def _draw_predictions(
    results: Results, people: pd.DataFrame, models: dict[str, pd.DataFrame], factors: list[Factor]
) -> Figure:
    """The last column runs fastest, and the others' levels are written under its."""
    cells, statistics = list(product(*(each.levels for each in factors))), main_statistics(people)
    marks: dict[str, Any] = {
        name: {"color": colour, "marker": marker, "linestyle": "", "markersize": 2.6}
        for (name, colour), marker in zip(figures.colours_for(list(models)).items(), _MARKERS, strict=False)
    }
    figure, grid = figures.by_subgroup(
        len(statistics), results.subgroups, {"observed ± SE": "#d0d0d0", **marks}
    )
    places, inner = np.arange(len(cells)), len(factors[-1].levels)

    def by_cell(rows: pd.DataFrame, column: str, how: str) -> list[Any]:
        return [in_cell(rows, factors, cell)[column].agg(how) for cell in cells]

    for statistic, axes in zip(statistics, grid, strict=True):
        for subgroup, panel in zip(results.subgroups, axes, strict=True):
            own = subgroup.rows(people[people["statistic"] == statistic])
            means, errors = (by_cell(own, "observed", how) for how in ("mean", "sem"))
            panel.bar(places, means, 0.85, yerr=errors, color="#d0d0d0", error_kw={"linewidth": 0.7})
            for (name, table), shift in zip(models.items(), figures.dodges(len(models)), strict=True):
                predicted = by_cell(
                    subgroup.rows(table[table["statistic"] == statistic]), "predicted", "mean"
                )
                panel.plot(places + shift, predicted, zorder=3, **marks[name])
            labels = [factors[-1].labels[cell[-1]] for cell in cells]
            figures.name_ticks(panel, labels, factors[-1].title)
            for start in range(0, len(cells), inner) if len(factors) > 1 else ():
                words = ", ".join(
                    each.labels[level] for each, level in zip(factors[:-1], cells[start], strict=False)
                )
                look: dict[str, Any] = {
                    "transform": panel.get_xaxis_transform(),
                    "ha": "center",
                    "fontsize": 6,
                }
                panel.text(start + (inner - 1) / 2, 1.01, figures.short(words, 16), **look)
                panel.set_title(panel.get_title(), pad=11)
        axes[0].set_ylabel(figures.short(statistic_words(statistic)))
    return figure


def _fitted_again(folder: Folder, digest: str) -> bool:
    """A folder that has been moved away leaves the comparison true."""
    manifest = read_json(folder.root / MANIFEST)
    return isinstance(manifest, dict) and manifest.get("digest") != digest


def _draw(overall: pd.DataFrame, people: pd.DataFrame) -> Figure:
    figure, (total, each) = figures.panels(2, 2, height=2.2, left=0.65, below=0.5)
    total.errorbar(
        range(len(overall)), overall["elpd_diff"], 2 * overall["se_diff"], fmt="o", color=figures.BLUE
    )
    for place, model in enumerate(overall["model"]):
        values = people["elpd_diff"][people["model"] == model]
        figures.dots(each, place + 0.4 * figures.jitter(len(values)), values, figures.BLUE)
    for panel, title in ((total, "everyone"), (each, "each person")):
        panel.axhline(0, color=figures.GREY, linewidth=0.6)
        panel.set(title=title, ylabel="difference in ELPD")
        figures.name_ticks(panel, list(overall["model"]))
    return figure
