"""The tables of a whole study: the summary, the contrasts, and the groups' medians."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartsfit.analyses.derived import model_tables
from cartsfit.analyses.effects import effect_tables
from cartsfit.analyses.group_rows import group_rows
from cartsfit.analyses.groups import (
    GroupPosteriors,
    average_people,
    comparable,
    counted_by_subgroup,
    group_link,
)
from cartsfit.analyses.thinning import for_everyone, thinned_draws
from cartsfit.analyses.unit_rows import absent_slopes
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.posterior.valleys import spans_modes

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

GROUP_DRAWS = 4000
_STRETCHES = 40  # of those draws, which stand in for chains
_OURS = ("group_draws", "interactions", "medians", "medians_contrasts", "medians_interactions")


def write_tables(study: Study, store: Store, jobs: int | None) -> None:
    """Write everything that is made from all units' draws, and the summary last."""
    rows = group_rows(store)
    groups = group_posteriors(store, rows, jobs)
    derived = {"group_draws": _draws_table(groups), "interactions": groups.interactions()}
    if rows["median_name"].notna().any():
        derived |= _medians(study, groups, rows).tables("medians")
    for name, table in (derived | model_tables(store, jobs, _OURS)).items():
        if table is not None:
            store.files.write_table(f"derived/{name}.parquet", table)
    store.files.write_table("contrasts.parquet", groups.contrasts())
    units = store.unit_summaries().to_pandas()
    for name, table in effect_tables(store, units, jobs).items():
        store.files.write_table(f"{name}.parquet", table)
    summary = pd.concat([units, _mean_rows(store, groups, rows, units)])
    summary["spans_modes"] = summary["spans_modes"].astype("boolean")  # null where an earlier release fitted
    order = [name for name in ("level", "group", "condition", "participant") if name in summary]
    store.files.write_table("summary.parquet", summary.sort_values(order, kind="stable"))


def group_posteriors(store: Store, rows: pd.DataFrame, jobs: int | None) -> GroupPosteriors:
    study, members = store.study, counted_by_subgroup(store.study)
    comparable_ratios = study.model.comparable_ratios(members)
    places = {name: place for place, name in enumerate(rows["parameter"])}
    averaged = rows[rows["kind"] == "people"].set_index("parameter")["value"].to_dict()
    paired = any(a.group == b.group for a, b in comparable(list(members))) and study.group_parameters

    def own_values(person: Person) -> np.ndarray:
        draws, values = thinned_draws(store, person, GROUP_DRAWS), np.full((len(rows), GROUP_DRAWS), np.nan)
        if comparable_ratios:
            draws |= comparable_ratios(person, draws)
        absent = absent_slopes(study, person)
        own = {row: draws[name] for row, name in averaged.items() if name not in absent}
        # People's own values stand in for their group's means where conditions are paired.
        for row, column in (own | (study.counterparts(person, draws) if paired else {})).items():
            values[places[row]] = column
        return values

    groups = average_people(
        store, rows[["parameter"]], GROUP_DRAWS, for_everyone(own_values, study.people, jobs)
    )
    for subgroup, (draws, has_interval) in groups.estimates.items():
        for name, sampled in store.group_draws(*subgroup).items():
            row, people = places[name], len(members[subgroup])
            draws[row] = spread_evenly(sampled.ravel(), GROUP_DRAWS)
            groups.people[subgroup][row], has_interval[row] = people, people > 1
    return groups


def _draws_table(groups: GroupPosteriors) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {
                **subgroup.columns(),
                "draw": np.arange(GROUP_DRAWS),
                **dict(zip(groups.keys["parameter"], estimate.draws, strict=True)),
                "converged": groups.converged[subgroup],
            }
        )
        for subgroup, estimate in groups.estimates.items()
    )


def _medians(study: Study, groups: GroupPosteriors, rows: pd.DataFrame) -> GroupPosteriors:
    """A group's mean on the link scale is its median on the natural scale."""
    centres = rows.dropna(subset="median_name")
    chosen = centres.index.to_numpy()
    links = {
        subgroup: [group_link(study, people, name) for name in centres["of"]]
        for subgroup, people in counted_by_subgroup(study).items()
    }

    def natural(subgroup: Subgroup, draws: np.ndarray) -> np.ndarray:
        return np.stack([link.natural(own) for link, own in zip(links[subgroup], draws, strict=True)])

    def only(estimate: Estimate) -> Estimate:
        return Estimate(estimate.draws[chosen], estimate.has_interval[chosen])

    return replace(
        groups,
        keys=pd.DataFrame({"parameter": centres["median_name"].to_numpy()}),
        estimates={subgroup: only(own) for subgroup, own in groups.estimates.items()},
        people={subgroup: own[chosen] for subgroup, own in groups.people.items()},
        within={pair: (only(own), pairs[chosen]) for pair, (own, pairs) in groups.within.items()},
        natural=natural,
    )


def _mean_rows(
    store: Store, groups: GroupPosteriors, rows: pd.DataFrame, units: pd.DataFrame
) -> pd.DataFrame:
    """An average has no chains: it takes its people's worst diagnostics, and their typical flags."""
    averaged = rows[rows["kind"] == "people"]
    centres = rows[rows["kind"] == "centre"].dropna(subset="value").set_index("value")["parameter"]
    flags = ["contraction", "mostly_prior", "prior_conflict"]
    tables = []
    for subgroup, people in counted_by_subgroup(store.study).items():
        own = subgroup.rows(units)
        values = own[own["participant"].isin([person.participant for person in people])].groupby("parameter")
        judged = values.agg({"rhat": "max", "ess_bulk": "min", "ess_tail": "min"})
        judged[flags] = values[flags].median()
        if len(centres):
            # A pooled person's flags say what they add to their group, and the group's own are its centre's.
            sampled = own[own["level"] == "group"].set_index("parameter")[flags].astype(float)
            unpooled = judged.index.isin([each.name for each in store.study.free if not each.pooled])
            judged.loc[~unpooled, flags] = sampled.reindex(
                centres.reindex(judged.index[~unpooled])
            ).to_numpy()
        judged = judged.reindex(averaged["value"]).reset_index(drop=True)
        judged[flags[1:]] = judged[flags[1:]] > 0.5
        estimate = groups.estimate(subgroup)
        described = pd.DataFrame({**groups.keys, **estimate.describe()})
        stretches = estimate.draws.reshape(len(described), _STRETCHES, -1)
        described["spans_modes"] = spans_modes(stretches, *described[["hpd_low", "hpd_high"]].to_numpy().T)
        described = described.loc[averaged.index]
        labels = {"level": "group", **subgroup.columns(), "converged": groups.converged[subgroup]}
        present = averaged["value"].isin(own["parameter"]).to_numpy()
        tables.append(described.reset_index(drop=True).join(judged).assign(**labels)[present])
    return pd.concat(tables)
