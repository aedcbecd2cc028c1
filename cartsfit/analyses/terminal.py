"""The short tables that `fit` and `summarize` show in the terminal."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from cartsfit.analyses.group_rows import described_rows, effect_rows
from cartsfit.analyses.groups import contrast_notes, converged_by_subgroup, subgroup_labels
from cartsfit.analyses.wording import effect_columns, effect_scale, estimate_texts, remarks
from cartsfit.design.description import assumptions
from cartsfit.models.presentation import Subgroup

if TYPE_CHECKING:
    from cartsfit.store.results import Store

_MOST_WITH_INTERVALS, _MOST_SUBGROUPS, _MOST_EFFECTS, _MOST_CORRELATIONS = 3, 8, 60, 15
Column = tuple[str, Sequence[Any]]  # its heading, and its cells


class Shown(NamedTuple):
    header: list[str]
    rows: list[list[object]]
    notes: list[str]

    @classmethod
    def of(cls, columns: Sequence[Column], notes: Sequence[str] = ()) -> Shown:
        header, cells = zip(*columns, strict=True)
        return cls(list(header), list(map(list, zip(*cells, strict=True))), list(notes))


def terminal_tables(store: Store) -> list[Shown]:
    """Effects and correlations; each group's centres on the natural scale; and how the groups differ."""
    rows, converged = described_rows(store), converged_by_subgroup(store)
    leading = rows[rows["leading"] & rows["kind"].isin(["centre", "people"])]
    linked = [each.name for each in store.study.parameters if each.link.name != "identity"]
    natural = leading["median_name"].where(leading["value"].isin(linked))
    leading = leading.assign(shown=natural.fillna(leading["parameter"]))
    differences = _differences(store, leading.sort_values("is_effect", ascending=False, kind="stable"))
    notes, tables = contrast_notes(list(converged)), []
    if len(store.study.people) == len(converged):
        own = store.files.read_table("summary.parquet", level="participant")
        own = own[own["parameter"].isin(rows["value"][rows["leading"] | (rows["kind"] != "people")])]
        centres = own.assign(shown=own["parameter"])
        notes += assumptions(store.study.design)
    else:
        if len(effects := effect_rows(store, rows)):
            tables.append(_effects(store, effects, len(converged) > 1))
        if len(correlations := rows[rows["kind"] == "correlation"]):
            tables.append(_correlations(correlations, len(converged) > 1))
        centres = _on_natural_scale(store, leading[~leading["is_effect"]])
        if centres["hpd_low"].isna().any():
            notes.append("A group of one person has no interval. summary.parquet has the person's own.")
    if more := len(list(converged)[_MOST_SUBGROUPS:]):
        notes.append(f"summary.parquet has {more:,} more groups.")
    *estimates, flags = _side_by_side(centres, converged)
    if len(converged) == 2 and differences and list(differences[0][1]) == list(estimates[0][1]):
        return [*tables, Shown.of([*estimates, *differences[1:], flags], notes)]
    tables.append(Shown.of([*estimates, flags], notes))
    return [*tables, Shown.of(differences)] if differences else tables


def _effects(store: Store, effects: pd.DataFrame, by_group: bool) -> Shown:
    shown, notes = effects[:_MOST_EFFECTS], assumptions(store.study.design)
    if len(shown) < len(effects):
        notes.append(f"summary.parquet has {len(effects) - len(shown):,} more effects.")
    columns = [
        ("parameter", shown["of"]),
        ("term", shown["term"]),
        *([("group", subgroup_labels(shown))] if by_group else []),
        (f"{effect_scale(store.study)} [95% HPD]", estimate_texts(shown)),
        *effect_columns(shown).items(),
        ("", remarks(shown)),
    ]
    return Shown.of(columns, notes)


def _correlations(correlations: pd.DataFrame, by_group: bool) -> Shown:
    shown = correlations[:_MOST_CORRELATIONS]
    columns = [
        ("correlation over people", shown["parameter"]),
        *([("group", subgroup_labels(shown))] if by_group else []),
        ("median [95% HPD]", estimate_texts(shown)),
        ("", remarks(shown)),
    ]
    more = len(correlations) - len(shown)
    return Shown.of(columns, [f"correlations.parquet has {more:,} more."] if more else [])


def _read(store: Store, *names: str) -> pd.DataFrame:
    paths = store.files.find(*(f"{name}.parquet" for name in names))
    return pd.concat(map(store.files.read_table, paths)) if paths else pd.DataFrame()


def _on_natural_scale(store: Store, centres: pd.DataFrame) -> pd.DataFrame:
    """With the medians' numbers in place of the means' on a link scale."""
    if (medians := _read(store, "derived/medians")).empty:
        return centres
    keys = ["shown", *(name for name in ("group", "condition") if name in centres)]
    medians = medians.rename(columns={"parameter": "shown"}).set_index(keys)
    centres = centres.set_index(keys)
    centres.update(medians[["median", "hpd_low", "hpd_high"]])
    return centres.reset_index()


def _side_by_side(centres: pd.DataFrame, converged: dict[Subgroup, bool]) -> list[Column]:
    subgroups, names = list(converged)[:_MOST_SUBGROUPS], list(centres["shown"].unique())
    interval = len(subgroups) <= _MOST_WITH_INTERVALS
    columns: list[Column] = [("median [95% HPD]" if interval else "median", names)]
    warnings = []
    for subgroup in subgroups:
        own = subgroup.rows(centres).set_index("shown").reindex(names)
        heading = subgroup.label if converged[subgroup] else f"{subgroup.label} (not converged)"
        columns.append((heading, estimate_texts(own, interval=interval)))
        warnings.append(remarks(own.drop(columns="converged")))
    return [
        *columns,
        ("", ["; ".join(dict.fromkeys(filter(None, own))) for own in zip(*warnings, strict=True)]),
    ]


def _differences(store: Store, leading: pd.DataFrame) -> list[Column]:
    """The one contrast of two subgroups, or else those between conditions with their interaction."""
    contrasts, names = _read(store, "contrasts", "derived/medians_contrasts"), list(leading["shown"].unique())
    sides = [name for name in ("group_a", "condition_a", "group_b", "condition_b") if name in contrasts]
    if contrasts.groupby(sides).ngroups > 1:
        contrasts = contrasts[contrasts["group_a"] == contrasts["group_b"]]
    if not 0 < contrasts.groupby(sides).ngroups <= _MOST_WITH_INTERVALS:
        return []
    columns: list[Column] = [("difference [95% HPD]", names)]
    for _, own in contrasts.groupby(sides):
        a, b = (Subgroup(own.iloc[0][f"group_{side}"], own.iloc[0].get(f"condition_{side}")) for side in "ab")
        pairs, rows = own["pairs"].max() if a.condition else 0, own.set_index("parameter").reindex(names)
        heading = f"{a.label} − {b.condition if a.group == b.group else b.label}"
        columns.append((f"{heading} (pairs: {pairs:,})" if pairs else heading, estimate_texts(rows, "diff_")))
        if not pairs and own["overlap"].notna().any():
            columns.append(
                ("overlap", ["" if math.isnan(each) else f"{each:.3f}" for each in rows["overlap"]])
            )
    interactions = _read(store, "derived/interactions", "derived/medians_interactions")
    if len(interactions) and interactions.groupby(sides).ngroups == 1:
        rows = interactions.set_index("parameter").reindex(names)
        columns.append(("group × condition", estimate_texts(rows, "diff_")))
    return columns
