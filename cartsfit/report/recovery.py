"""Parameter recovery and calibration, where `cartsfit recover` measured them."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cartsfit.posterior.calibration import FALSE_ALARMS, RANKS, ecdf_band
from cartsfit.report import figures
from cartsfit.report.parts import Plot, Section, Table, written
from cartsfit.report.results import Results
from cartsfit.store.identity import recovery_digest

_MOST_DOTS = 1000
_COLUMNS = {
    "parameter": "Parameter",
    "cases": "Cases",
    "bias": "Bias",
    "rmse": "RMSE",
    "correlation": "Correlation",
    "coverage": "In the 95% HPD",
    "converged": "All converged",
    "calibrated": "Calibrated",
}


def recovery(results: Results) -> Section:
    if not results.is_current("recovery", recovery_digest(results.study)):
        return Section("Recovery")
    summary, cases = results.table("recovery"), results.table("recovery_cases")
    cells = summary.assign(coverage=written("{:.0%}".format, summary["coverage"])).filter(list(_COLUMNS))
    people = list(cases[cases["level"] == "participant"].groupby("parameter", sort=False))
    caption = "Recovery. Each simulated person's posterior median against their true value."
    parts: list[Plot | Table] = [
        Table("Recovery", cells.dropna(axis=1, how="all").rename(columns=_COLUMNS), "recovery.parquet"),
        Plot("recovery", caption, partial(_draw_truth, results, dict(people[: figures.MOST_PANELS]))),
    ]
    if results.is_current("recovery_power", recovery_digest(results.study)):
        parts.append(_power(results.table("recovery_power", leading=True)))
    if summary["calibrated"].notna().any():
        caption = (
            "Simulation-based calibration: the ECDF of the true values' ranks among the draws, less the"
            " uniform one. Under a right posterior, all the curves stay in their bands"
            f" {1 - FALSE_ALARMS:.0%} of the time."
        )
        ranks = dict(list(cases[cases["independent"]].groupby("parameter", sort=False)["rank"]))
        for page, names in figures.pages("calibration", list(ranks)):
            own = [(results.sampled_name(name), ranks[name]) for name in names]
            draw = partial(_draw_ranks, own, FALSE_ALARMS / len(summary))
            parts.append(Plot(page, caption, draw))
    return Section("Recovery", parts)


def _power(rows: pd.DataFrame) -> Table:
    first, second = (
        [", ".join(filter(pd.notna, labels)) for labels in rows[columns].to_numpy()]
        for columns in (["group", "condition"], ["group_b", "condition_b"])
    )
    cells = {
        "Kind": rows["kind"],
        "Parameter": rows["parameter"],
        "Group": first,
        "Against": second,
        "Truth": rows["truth"],
        "Cases": rows["cases"],
        "Bias": rows["bias"],
        "HPD width": rows["width"],
        "In the 95% HPD": written("{:.0%}".format, rows["coverage"]),
        "HPD excludes 0": written("{:.0%}".format, rows["excludes_zero"]),
        "All converged": rows["converged"],
    }
    caption = "Power: how often an interval excludes 0, which is a false alarm where the truth is 0"
    return Table(caption, pd.DataFrame(cells), "recovery_power.parquet")


def _draw_truth(results: Results, cases: dict[str, pd.DataFrame]) -> Figure:
    colours = figures.colours_for([True, False])
    short = not all(each["converged"].all() for each in cases.values())
    legend = {"converged": colours[True], "not converged": colours[False]} if short else {}
    figure, axes = figures.panels(len(cases), 4, legend, height=1.8, widest=2)
    for panel, (name, everyone) in zip(axes, cases.items(), strict=True):
        rows = everyone[:: 1 + len(everyone) // _MOST_DOTS]
        for converged, colour in colours.items():
            own = rows[rows["converged"] == converged]
            figures.dots(panel, own["truth"], own["median"], colour)
        figures.diagonal(panel)
        panel.set(title=figures.wrapped(results.names.value(name)), xlabel="true", ylabel="recovered")
    return figure


def _draw_ranks(cases: list[tuple[str, pd.Series]], false_alarms: float) -> Figure:
    figure, axes = figures.panels(len(cases), 4, widest=2.3)
    for panel, (name, ranks) in zip(axes, cases, strict=True):
        grid, low, high = ecdf_band(len(ranks), false_alarms)
        ecdf = np.bincount(ranks, minlength=RANKS).cumsum()[:-1] / len(ranks)
        panel.fill_between(grid, low - grid, high - grid, color=figures.GREY, alpha=0.25, linewidth=0)
        panel.plot(grid, ecdf - grid, color=figures.BLUE)
        panel.set(title=figures.wrapped(name), xlabel="relative rank", xlim=(0, 1))
    for panel in axes[::4]:
        panel.set_ylabel("ECDF − uniform")
    return figure
