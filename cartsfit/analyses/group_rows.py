"""What each of the summary's group rows is, and which of them to show."""

from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from cartsfit.design.group import INTERCEPT

if TYPE_CHECKING:
    from cartsfit.design.group import GroupParameter
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store

_STATISTICS = ["median", "hpd_low", "hpd_high", "pct_above_zero"]


class GroupRow(NamedTuple):
    parameter: str  # its name in the summary
    kind: str  # centre, spread or correlation if it is sampled; people for an average of people's values
    of: str  # the model's parameter or ratio
    term: str
    value: str | None  # the people's value that it is the centre, spread or average of
    leading: bool  # false where another row says the same in a better way
    is_averaged: bool = False  # over the formula's other predictors
    median_name: str | None = None  # in derived/medians.parquet
    other: str | None = None  # a correlation's second parameter


def group_rows(store: Store) -> pd.DataFrame:
    """A `GroupRow` for each, in the model's order, and whether it `is_effect`."""
    study = store.study
    rows = [_sampled(study, each) for each in study.group_parameters]
    terms = {
        coefficient.name: (submodel.choice.name, term)
        for unit in study.design.units.values()
        for submodel in unit.submodels
        for coefficient, term in zip(submodel.coefficients, submodel.terms.parts, strict=True)
    }
    for each in study.parameters:
        unpooled = each.fixed is None and not each.pooled
        fixed_by_user = each.fixed is not None and each.name in study.spec.parameters
        if unpooled or (each.name in study.model.always_averaged and not fixed_by_user):
            of, term = terms.get(each.name, (each.name, INTERCEPT))
            rows.append(GroupRow(f"{each.name}_mean", "people", of, term, each.name, unpooled))
    order = [choice.name for choice in study.design.choices]
    rows.sort(key=lambda row: len(order) if row.other else order.index(row.of))
    for name in store.person_draws(study.people[0]):
        if name not in (*study.names, "log_likelihood"):
            rows.append(GroupRow(f"{name}_mean", "people", name, INTERCEPT, name, True))
    table = pd.DataFrame(rows)
    centres = table["leading"] & table["kind"].isin(["centre", "people"])
    return table.assign(is_effect=centres & (table["term"] != INTERCEPT))


def _sampled(study: Study, each: GroupParameter) -> GroupRow:
    kind = "centre" if each.is_location else "spread" if each.is_spread else "correlation"
    (choice,) = (one for one in study.design.choices if one.name == each.parameter)
    name, median = choice.value_name(each.term), None
    # A slope on a link scale has no natural scale of its own; a regression's coefficients are on theirs.
    if each.is_location and each.leading and (each.term == INTERCEPT or choice.parameter.outcome):
        median = f"{name}_median"
    other = each.other[0] if each.other else None
    return GroupRow(
        each.name,
        kind,
        each.parameter,
        each.term,
        each.value,
        each.leading,
        each.role == "average",
        median,
        other,
    )


def described_rows(store: Store) -> pd.DataFrame:
    """The summary's group rows with what `group_rows` says, and the `conflicts` near each."""
    rows = group_rows(store).merge(store.files.read_table("summary.parquet", level="group"), on="parameter")
    place = [name for name in ("group", "condition") if name in rows]
    conflicts = [_conflicts(own) for _, own in rows.groupby(place, sort=False)]
    return rows.assign(conflicts=pd.concat(conflicts))


def effect_rows(store: Store, rows: pd.DataFrame) -> pd.DataFrame:
    """The effects among `described_rows`, with the columns of effects.parquet, which format 1 lacks."""
    rows = rows[rows["is_effect"]].reset_index(drop=True)
    if not store.files.owns("effects.parquet"):
        return rows
    keys = [name for name in ("group", "condition", "of", "term") if name in rows]
    effects = store.files.read_table("effects.parquet", leading=True).rename(columns={"parameter": "of"})
    effects = rows[keys].merge(effects[effects["role"] != "sd"], "left", keys)
    rows.update(effects[_STATISTICS])  # people who were fitted alone have their averaged effects only there
    added = effects.drop(columns=rows.columns, errors="ignore")
    # A regression has no scale but its outcome's.
    added.loc[~rows["of"].isin(store.study.names), "natural_median"] = float("nan")
    return rows.join(added)


def _conflicts(rows: pd.DataFrame) -> pd.Series:
    """A prior that pulls one of a parameter's terms also pulls its others, and what is correlated with it."""
    pairs = set(zip(rows["of"], rows["other"], strict=True))
    flagged = list(rows.loc[rows["prior_conflict"], ["parameter", "of", "leading", "kind"]].itertuples())

    def near(own: str, of: str) -> str:
        return ", ".join(
            row.parameter
            for row in flagged
            if row.parameter != own
            and (row.leading or row.kind != "people")
            and (row.of == of or {(row.of, of), (of, row.of)} & pairs)
        )

    return pd.Series(list(map(near, rows["parameter"], rows["of"], strict=True)), rows.index)
