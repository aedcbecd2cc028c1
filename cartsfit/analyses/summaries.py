"""The tables of a whole study: the summary, the contrasts, and the groups' medians."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cartsfit.analyses.groups import (
    Cell,
    GroupAverages,
    GroupPosteriors,
    averaged_by_cell,
    people_by_cell,
)
from cartsfit.analyses.practice import write_practice
from cartsfit.analyses.thinning import thinned_draws
from cartsfit.analyses.unit_rows import MOSTLY_PRIOR
from cartsfit.models.task_switching.model import TaskSwitching
from cartsfit.posterior.summaries import describe, spread_evenly
from cartsfit.store.frames import frame, place, stack, write_table

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store

GROUP_DRAWS = 4000


def write_tables(study: Study, store: Store, jobs: int | None) -> None:
    """Write everything that is made from all units' draws, and the summary last."""
    derived = store.folder / "derived"
    groups = _group_posteriors(study, store)
    write_table(store.folder / "contrasts.parquet", groups.contrasts())
    write_table(derived / "group_draws.parquet", _draws_table(groups))
    if any(parameter.pooled for parameter in study.parameters):
        medians = _medians(study, store, groups)
        write_table(derived / "medians.parquet", medians.table())
        write_table(derived / "medians_contrasts.parquet", medians.contrasts())
    if isinstance(study.model, TaskSwitching):
        write_practice(store, study.model, derived, jobs)
    units = store.unit_summaries()
    summary = stack([units, *_mean_rows(store, groups, units)])
    order = [name for name in ("level", "group", "condition", "participant") if name in summary.column_names]
    write_table(store.folder / "summary.parquet", summary.sort_by([(name, "ascending") for name in order]))


def _group_posteriors(study: Study, store: Store) -> GroupPosteriors:
    """`_mu` and `_sigma` for what is pooled, and `_mean` for the other free parameters and the ratios."""
    pooled = {parameter.name for parameter in study.parameters if parameter.pooled}
    stored = store.person_draws(study.people[0])
    ratios = [name for name in stored if name not in (*study.names, "log_likelihood")]
    rows = [
        (name, part)
        for name in [*(parameter.name for parameter in study.free), *ratios]
        for part in (("mu", "sigma") if name in pooled else ("mean",))
    ]
    keys = np.array([f"{name}_{part}" for name, part in rows])
    averages = GroupAverages(store, {"parameter": keys}, GROUP_DRAWS)
    for person in study.people:
        draws, values = thinned_draws(store, person, GROUP_DRAWS), np.full(averages.shape, np.nan)
        for row, (name, part) in enumerate(rows):
            if part != "sigma":
                # People's own values stand in for `_mu` where conditions are paired.
                values[row] = study.linked(person, name, draws[name]) if part == "mu" else draws[name]
        averages.add(person, values)
    groups = averages.posteriors()
    for cell, values in groups.draws.items():
        for name, sampled in store.group_draws(*cell).items():
            values[keys == name] = spread_evenly(sampled.ravel(), GROUP_DRAWS)
    return groups


def _draws_table(groups: GroupPosteriors) -> pa.Table:
    return stack(
        frame(
            {
                **place(*cell),
                "draw": np.arange(GROUP_DRAWS),
                **dict(zip(groups.keys["parameter"].tolist(), draws, strict=True)),
                "converged": groups.converged[cell],
            }
        )
        for cell, draws in groups.draws.items()
    )


def _medians(study: Study, store: Store, groups: GroupPosteriors) -> GroupPosteriors:
    """A group's mean on the link scale is its median on the natural scale."""
    names = [parameter.name for parameter in study.parameters if parameter.pooled]
    rows = [groups.keys["parameter"].tolist().index(f"{name}_mu") for name in names]
    links = {}
    for cell, people in people_by_cell(store).items():
        # Where people have bounds of their own, the middle one stands for the group.
        links[cell] = [
            sorted((study.link(person, name) for person in people), key=lambda link: link.high)[
                len(people) // 2
            ]
            for name in names
        ]

    def natural(cell: Cell, draws: np.ndarray) -> np.ndarray:
        return np.stack([link.natural(draws[row]) for link, row in zip(links[cell], rows, strict=True)])

    return replace(
        groups,
        keys={"parameter": np.array([f"{name}_median" for name in names])},
        draws={cell: natural(cell, draws) for cell, draws in groups.draws.items()},
        paired={pair: natural(pair[0], draws) for pair, draws in groups.paired.items()},
    )


def _mean_rows(store: Store, groups: GroupPosteriors, units: pa.Table) -> list[pa.Table]:
    """An average has no chains: it takes its people's worst diagnostics and their typical contraction."""
    judged = ("rhat", "ess_bulk", "ess_tail", "contraction", "prior_conflict")
    averaged = {(one.participant, one.condition) for cell in averaged_by_cell(store).values() for one in cell}
    members = defaultdict(list)
    for batch in units.to_batches(10_000):
        for row in batch.to_pylist():
            if row["level"] == "participant" and (row["participant"], row.get("condition")) in averaged:
                key = row["group"], row.get("condition"), f"{row['parameter']}_mean"
                members[key].append([row[name] for name in judged])
    names = groups.keys["parameter"]
    rows = np.char.endswith(names, "_mean")
    tables = []
    for cell, draws in groups.draws.items() if rows.any() else ():
        people = np.array([members[*cell, name] for name in names[rows]], float)
        rhat, ess_bulk, ess_tail, contraction, conflict = np.moveaxis(people, -1, 0)
        columns = {
            "level": "group",
            **place(*cell),
            "parameter": names[rows],
            **describe(draws[rows]),
            "rhat": rhat.max(1),
            "ess_bulk": ess_bulk.min(1),
            "ess_tail": ess_tail.min(1),
            "contraction": np.median(contraction, 1),
            "mostly_prior": np.median(contraction, 1) < MOSTLY_PRIOR,
            "prior_conflict": conflict.mean(1) > 0.5,
            "converged": groups.converged[cell],
        }
        tables.append(frame(columns))
    return tables
