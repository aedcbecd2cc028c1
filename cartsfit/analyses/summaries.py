"""The tables of a whole study: the summary, the contrasts, and the groups' medians."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartsfit.analyses.derived import model_tables
from cartsfit.analyses.effects import effect_tables
from cartsfit.analyses.groups import GroupPosteriors, average_people, counted_by_subgroup
from cartsfit.analyses.thinning import for_everyone, thinned_draws
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.summaries import spread_evenly

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

GROUP_DRAWS = 4000
_OURS = ("group_draws", "interactions", "medians", "medians_contrasts", "medians_interactions")


def write_tables(study: Study, store: Store, jobs: int | None) -> None:
    """Write everything that is made from all units' draws, and the summary last."""
    rows = group_rows(store)
    groups = _group_posteriors(store, rows, jobs)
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
    order = [name for name in ("level", "group", "condition", "participant") if name in summary]
    store.files.write_table("summary.parquet", summary.sort_values(order, kind="stable"))


def group_rows(store: Store) -> pd.DataFrame:
    """What each of the summary's group rows is, in the model's order.

    `role` is centre, spread or correlation for what is sampled, and people for an average of people's
    values. `value` names the people's value that the row is about, and `leading` marks the rows to show.
    """
    study = store.study
    units = [study.subset(unit.people) for unit in store.units] if study.pooling == "group" else []
    sampled = {each.name: each for unit in units for each in unit.group_parameters}.values()
    rows = [
        (each.name, each.value, each.leading, "centre" if each.is_location else "spread")
        for each in sampled
        if each.role != "correlation"
    ]
    rows += [(each.name, None, True, "correlation") for each in sampled if each.role == "correlation"]
    for each in study.parameters:
        unpooled = each.fixed is None and not each.pooled
        fixed_by_user = each.fixed is not None and each.name in study.spec.parameters
        if unpooled or (each.name in study.model.always_averaged and not fixed_by_user):
            rows.append((f"{each.name}_mean", each.name, unpooled, "people"))
    ratios = [
        name for name in store.person_draws(study.people[0]) if name not in (*study.names, "log_likelihood")
    ]
    rows += [(f"{name}_mean", name, True, "people") for name in ratios]
    table = pd.DataFrame(rows, columns=["parameter", "value", "leading", "role"])
    has_median = (table["role"] == "centre") & table["value"].notna() & table["leading"]
    table["median_name"] = (table["value"] + "_median").where(has_median)
    places = table["value"].map({name: place for place, name in enumerate([*study.names, *ratios])})
    return table.iloc[np.argsort(places.ffill().fillna(-1).to_numpy(), kind="stable")].reset_index(drop=True)


def _group_posteriors(store: Store, rows: pd.DataFrame, jobs: int | None) -> GroupPosteriors:
    study, members = store.study, counted_by_subgroup(store.study)
    comparable_ratios = study.model.comparable_ratios(members)
    averaged = rows[(rows["role"] == "people") | rows["median_name"].notna()]
    listed = list(zip(averaged.index, averaged["value"], averaged["role"], strict=True))

    def own_values(person: Person) -> np.ndarray:
        draws, values = thinned_draws(store, person, GROUP_DRAWS), np.full((len(rows), GROUP_DRAWS), np.nan)
        if comparable_ratios:
            draws |= comparable_ratios(person, draws)
        for row, name, role in listed:
            # People's own values stand in for the group's centre where conditions are paired.
            values[row] = study.linked(person, name, draws[name]) if role == "centre" else draws[name]
        return values

    groups = average_people(
        store, rows[["parameter"]], GROUP_DRAWS, for_everyone(own_values, study.people, jobs)
    )
    for subgroup, (draws, has_interval) in groups.estimates.items():
        for name, sampled in store.group_draws(*subgroup).items():
            row, people = (rows["parameter"] == name).to_numpy(), len(members[subgroup])
            draws[row], has_interval[row] = spread_evenly(sampled.ravel(), GROUP_DRAWS), people > 1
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
    chosen, links = centres.index.to_numpy(), {}
    for subgroup, people in counted_by_subgroup(study).items():
        # Where people have bounds of their own, the middle one stands for the group.
        everyones = ([study.link(person, name) for person in people] for name in centres["value"])
        links[subgroup] = [sorted(own, key=lambda link: link.high)[len(own) // 2] for own in everyones]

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
    averaged = rows[rows["role"] == "people"]
    centres = rows.dropna(subset="median_name").set_index("value")["parameter"]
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
        judged = judged.loc[averaged["value"]].reset_index(drop=True)
        judged[flags[1:]] = judged[flags[1:]] > 0.5
        described = pd.DataFrame({**groups.keys, **groups.estimate(subgroup).describe()}).loc[averaged.index]
        labels = {"level": "group", **subgroup.columns(), "converged": groups.converged[subgroup]}
        tables.append(described.reset_index(drop=True).join(judged).assign(**labels))
    return pd.concat(tables)
