"""Parameter recovery and calibration, where `cartsfit recover` measured them."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from cartsfit.posterior.calibration import FALSE_ALARMS, RANKS, ecdf_band
from cartsfit.report import drawing
from cartsfit.report.parts import Numeric, Plot, Section, Table
from cartsfit.report.results import Results, Row, numbers, split
from cartsfit.store.identity import digest, settings_of

_MOST_DOTS = 1000


def recovery(results: Results) -> Section:
    if not results.is_current("recovery", digest(settings_of(results.study))):
        return Section("Recovery")
    summary, cases = results.table("recovery"), results.table("recovery_cases")
    from_prior = summary[0]["calibrated"] is not None
    header = ["Parameter", "Cases", "Bias", "RMSE", "Correlation", "In the 95% HPD", "All converged"]
    lines = [
        [
            *(row[name] for name in ("parameter", "cases", "bias", "rmse", "correlation")),
            Numeric(f"{row['coverage']:.0%}"),
            row["converged"],
            *[row["calibrated"]] * from_prior,
        ]
        for row in summary
    ]
    table = Table("Recovery", header + ["Calibrated"] * from_prior, lines, "recovery.parquet")
    people = split(split(cases, "level")["participant"], "parameter")
    caption = "Each simulated person's posterior median against their true value. Orange: not converged."
    parts: list[Plot | Table] = [table, Plot("recovery", caption, partial(_draw_truth, _first(people)))]
    if from_prior:
        caption = (
            "Simulation-based calibration: the ECDF of the true values' ranks among the draws, less the"
            " uniform"
            f" one. Under a right posterior, all the curves stay in their bands {1 - FALSE_ALARMS:.0%} of"
            " the time."
        )
        ranks = split((row for row in cases if row["independent"]), "parameter")
        for page, names in drawing.pages("calibration", list(ranks)):
            draw = partial(_draw_ranks, {name: ranks[name] for name in names}, FALSE_ALARMS / len(summary))
            parts.append(Plot(page, caption, draw))
    return Section("Recovery", parts)


def _first(rows: dict[str, list[Row]]) -> dict[str, list[Row]]:
    return {
        name: own[:: 1 + len(own) // _MOST_DOTS] for name, own in list(rows.items())[: drawing.MOST_PANELS]
    }


def _draw_truth(cases: dict[str, list[Row]]) -> Figure:
    figure, axes = drawing.panels(len(cases), 4, height=1.8, widest=2)
    for panel, (name, rows) in zip(axes, cases.items(), strict=True):
        own = split(rows, "converged")
        for converged, colour in drawing.colours_for([True, False]).items():
            truth, median = numbers(own.get(converged, []), "truth", "median")
            drawing.dots(panel, truth, median, colour)
        drawing.diagonal(panel)
        panel.set(title=drawing.short(name), xlabel="true", ylabel="recovered")
    return figure


def _draw_ranks(cases: dict[str, list[Row]], false_alarms: float) -> Figure:
    figure, axes = drawing.panels(len(cases), 4, widest=2.3)
    (colour,) = drawing.colours_for([0]).values()
    for panel, (name, rows) in zip(axes, cases.items(), strict=True):
        grid, low, high = ecdf_band(len(rows), false_alarms)
        ecdf = np.bincount([row["rank"] for row in rows], minlength=RANKS).cumsum()[:-1] / len(rows)
        panel.fill_between(grid, low - grid, high - grid, color=drawing.GREY, alpha=0.25, linewidth=0)
        panel.plot(grid, ecdf - grid, color=colour)
        panel.set(title=drawing.short(name), xlabel="relative rank", xlim=(0, 1))
    return figure
