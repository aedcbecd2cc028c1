"""The chains of the fits that mixed worst."""

from functools import partial

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cartsfit.fitting.units import Unit
from cartsfit.report import drawing
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results, Row

_UNITS, _GROUP_MEANS, _PANELS, _CHAINS, _DRAWS = 2, 9, 12, 24, 250


def traces(results: Results) -> Section:
    records = results.store.records
    worst = sorted(records, key=lambda unit: (records[unit].converged, records[unit].verdict["least_ess"]))
    plots = []
    for place, unit in enumerate(worst[:_UNITS], 1):
        which = "" if len(worst) <= _UNITS else f", one of the {_UNITS} fits that mixed worst"
        caption = (
            f"Stored draws of up to {_CHAINS} chains of {unit.label}{which}: any group means, and the"
            " parameters with the least effective sample size. The colours, which are the independently"
            " started"
            " populations, should be well mixed, and no panel should drift."
        )
        plots.append(Plot(f"traces_{place}", caption, partial(_draw, results, unit)))
    return Section("Traces", plots)


def _chosen(results: Results, unit: Unit) -> list[Row]:
    members = {None, *(person.participant for person in unit.people)}
    sampled = {parameter.name for parameter in results.study.free}
    sampled |= set(results.store.group_draws(unit.group, unit.condition))
    rows = [
        row
        for level in results.summary.values()
        for row in level
        if (row["group"], row.get("condition")) == (unit.group, unit.condition)
        and row["participant"] in members
        and row["parameter"] in sampled
    ]
    means = [row for row in rows if row["level"] == "group" and row["parameter"].endswith("_mu")]
    rest = sorted((row for row in rows if row not in means[:_GROUP_MEANS]), key=_least_ess)
    return [*means[:_GROUP_MEANS], *rest][:_PANELS]


def _least_ess(row: Row) -> float:
    return min(row["ess_bulk"] or 0, row["ess_tail"] or 0)


def _draw(results: Results, unit: Unit) -> Figure:
    rows, store = _chosen(results, unit), results.store
    people = {person.participant: person for person in unit.people}
    populations = np.array(store.records[unit].populations)
    chains = np.random.default_rng(0).permutation(len(populations))[:_CHAINS]
    colours = drawing.colours_for(np.unique(populations).tolist())
    figure, axes = drawing.panels(len(rows), 4, widest=2.3, height=1.35, below=0.35)
    for panel, row in zip(axes, rows, strict=True):
        name, person = row["parameter"], people.get(row["participant"])
        draws = (
            store.person_draws(person, [name]) if person else store.group_draws(unit.group, unit.condition)
        )
        places = np.arange(draws[name].shape[1])[:: 1 + draws[name].shape[1] // _DRAWS]
        lines = [np.column_stack([places, draws[name][chain, places]]) for chain in chains]
        shades = [colours[population] for population in populations[chains]]
        panel.add_collection(LineCollection(lines, colors=shades, linewidths=0.35, alpha=0.7))
        panel.autoscale_view()
        owner = f" of {drawing.short(person.participant, 12)}" if person and len(people) > 1 else ""
        panel.set_title(f"{drawing.short(name + owner)}\nESS {_least_ess(row):,.0f}")
    for panel in axes[-4:]:
        panel.set_xlabel("stored draw")
    return figure
