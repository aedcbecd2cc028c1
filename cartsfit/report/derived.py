"""A model's own figures: what `Presentation.figures` may ask of the report."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartsfit.models.presentation import Subgroup
from cartsfit.models.sources import explaining_mistakes
from cartsfit.report import figures
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results

if TYPE_CHECKING:
    from cartsfit.models.presentation import Members


def derived(results: Results) -> Section:
    with explaining_mistakes(results.study.spec.model), figures.style():
        drawn = list(results.study.model.figures(Report(results)))
        plots = [Plot(name, caption, partial(_itself, figure)) for name, caption, figure in drawn]
    return Section("Derived quantities", plots)


def _itself(figure: Figure) -> Figure:
    return figure


class Report:
    """See `cartsfit.models.presentation.Report`."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.subgroups: Sequence[Subgroup] = results.subgroups
        self.members: Members = results.people
        self.people = results.participants

    def table(self, name: str) -> pd.DataFrame:
        return self._results.table(f"derived/{name}")

    def panels(
        self, count: int, columns: int = 3, *, legend: bool | Mapping[str, Any] = True, **sizes: float
    ) -> tuple[Figure, list[Axes]]:
        entries = figures.subgroup_colours(self.subgroups)[1] if legend is True else legend or {}
        return figures.panels(count, columns, entries, **{"height": 2.0, "widest": 2.6, **sizes})

    def by_subgroup(self, rows: int, legend: Mapping[str, Any]) -> tuple[Figure, list[list[Axes]]]:
        return figures.by_subgroup(rows, self.subgroups, legend)

    def colours(self, keys: Sequence[Any]) -> dict[Any, Any]:
        return figures.colours_for(keys)

    def name_ticks(self, panel: Axes, labels: Sequence[object]) -> None:
        figures.name_ticks(panel, labels)

    def curves(self, panel: Axes, name: str, along: str, **equal: object) -> None:
        lone = len(self._results.study.people) == len(self._results.people)  # then bands are people's own
        source = f"{name}_participants" if lone and len(self.table(f"{name}_participants")) else name
        rows = self._results.store.files.read_table(f"derived/{source}.parquet", **equal)
        for subgroup, colour in figures.subgroup_colours(self.subgroups)[0].items():
            own = subgroup.rows(rows)
            panel.fill_between(
                own[along], own["hpd_low"], own["hpd_high"], color=colour, alpha=0.18, linewidth=0
            )
            panel.plot(own[along], own["median"], color=colour, marker="o" if len(own) == 1 else "")
        panel.xaxis.set_major_locator(figures.Ticks(5, integer=rows[along].dtype.kind == "i"))
        panel.set_xlabel(self._results.study.model.label(along))

    def short(self, label: str) -> str:
        return figures.short(label, 18)
