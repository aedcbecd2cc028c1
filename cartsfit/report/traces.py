"""The chains of the fits that mixed worst."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cartsfit.fitting.units import Unit
from cartsfit.models.presentation import Subgroup
from cartsfit.report import figures
from cartsfit.report.parts import Plot, Section
from cartsfit.report.results import Results

_UNITS, _GROUP_MEANS, _PANELS, _CHAINS, _DRAWS = 2, 9, 12, 24, 250


def traces(results: Results) -> Section:
    records = results.store.records
    worst = sorted(records, key=lambda unit: (records[unit].converged, records[unit].verdict["least_ess"]))
    plots = []
    for place, unit in enumerate(worst[:_UNITS], 1):
        which = "" if len(worst) <= _UNITS else f", one of the {_UNITS} fits that mixed worst"
        caption = (
            f"Traces of {unit.label}. Stored draws of up to {_CHAINS} chains{which}: any group means, and the"
            " parameters with the least effective sample size. A group's means and SDs are on the link scale."
            " The colours, which are the independently started ensembles, should be well mixed, and no panel"
            " should drift."
        )
        plots.append(Plot(f"traces_{place}", caption, partial(_draw, results, unit)))
    return Section("Traces", plots)


def _chosen(results: Results, unit: Unit) -> pd.DataFrame:
    groups, people = results.groups, results.participants
    members = people["participant"].isin([person.participant for person in unit.people])
    free = people["parameter"].isin([parameter.name for parameter in results.study.free])
    rows = pd.concat([groups[groups["kind"] != "people"], people[members & free]], ignore_index=True)
    rows = Subgroup(unit.group, unit.condition).rows(rows)
    rows = rows.assign(ess=rows[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1))
    means = rows[(rows["kind"] == "centre") & rows["leading"].eq(True)][:_GROUP_MEANS]
    return pd.concat([means, rows.drop(means.index).sort_values("ess", kind="stable")])[:_PANELS]


def _draw(results: Results, unit: Unit) -> Figure:
    rows, store = _chosen(results, unit), results.store
    people = {person.participant: person for person in unit.people}
    populations = np.array(store.records[unit].populations)
    chains = np.random.default_rng(0).permutation(len(populations))[:_CHAINS]
    colours = figures.colours_for(np.unique(populations).tolist())
    figure, axes = figures.panels(len(rows), 4, widest=2.3, height=1.4)
    for panel, row in zip(axes, rows.itertuples(), strict=True):
        name, person = row.parameter, people.get(row.participant)
        draws = (
            store.person_draws(person, [name]) if person else store.group_draws(unit.group, unit.condition)
        )
        places = np.arange(draws[name].shape[1])[:: 1 + draws[name].shape[1] // _DRAWS]
        lines = [np.column_stack([places, draws[name][chain, places]]) for chain in chains]
        shades = [colours[population] for population in populations[chains]]
        panel.add_collection(LineCollection(lines, colors=shades, linewidths=0.35, alpha=0.7))
        panel.autoscale_view()
        owner = f"{figures.short(person.participant, 12)}: " if person and len(people) > 1 else ""
        panel.set_title(figures.wrapped(owner + results.sampled_name(name)))
        panel.set_xlabel(f"stored draw (ESS {row.ess:,.0f})")
    return figure
