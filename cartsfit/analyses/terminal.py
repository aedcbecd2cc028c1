"""The short tables that `fit` and `summarize` show in the terminal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from cartsfit.analyses.groups import contrast_notes, converged_by_subgroup
from cartsfit.analyses.summaries import group_rows
from cartsfit.models.presentation import Subgroup

if TYPE_CHECKING:
    from cartsfit.store.results import Store

_MOST_WITH_INTERVALS, _MOST_SUBGROUPS = 3, 8
_FLAGS = {"mostly_prior": "mostly prior", "prior_conflict": "prior conflict"}


class Shown(NamedTuple):
    header: list[str]
    rows: list[list[object]]
    notes: list[str]


def terminal_tables(store: Store) -> list[Shown]:
    """Each group's centres on the natural scale, or lone people's values; then how they differ."""
    rows = group_rows(store)
    rows = rows[rows["leading"] & rows["role"].isin(["centre", "people"]) & rows["value"].notna()]
    identity = {each.name for each in store.study.parameters if each.link.name == "identity"}
    rows = rows.assign(
        shown=rows["median_name"].where(~rows["value"].isin(identity)).fillna(rows["parameter"])
    )
    centres, differences = _centres(store, rows), _differences(store, rows)
    if differences and len(store.study.people) > 1 and len(centres.header) <= 4:  # two subgroups: one table
        header = [*centres.header[:-1], *differences.header[1:], ""]
        lines = [
            [*own[:-1], *more[1:], own[-1]] for own, more in zip(centres.rows, differences.rows, strict=True)
        ]
        return [Shown(header, lines, centres.notes)]
    return [centres, differences] if differences else [centres]


def _read(store: Store, *names: str) -> pd.DataFrame:
    paths = store.files.find(*(f"{name}.parquet" for name in names))
    return pd.concat(map(store.files.read_table, paths)) if paths else pd.DataFrame()


def _centres(store: Store, rows: pd.DataFrame) -> Shown:
    converged = converged_by_subgroup(store)
    subgroups = list(converged)[:_MOST_SUBGROUPS]
    if len(store.study.people) == len(converged):
        table = store.files.read_table("summary.parquet", level="participant")
        rows = rows.assign(parameter=rows["value"], shown=rows["value"])
    else:
        table = store.files.read_table("summary.parquet", level="group")
    table = pd.concat([table, _read(store, "derived/medians")])
    table = pd.concat(subgroup.rows(table) for subgroup in subgroups)
    intervals = len(subgroups) <= _MOST_WITH_INTERVALS
    header = ["median [95% HPD]" if intervals else "median"]
    header += [each.label if converged[each] else f"{each.label} (not converged)" for each in subgroups]
    columns = [_column(subgroup.rows(table), rows["shown"], intervals=intervals) for subgroup in subgroups]
    flags = [remarks(table[table["parameter"] == name]) for name in rows["parameter"]]
    notes = contrast_notes(list(converged))
    if more := len(converged) - len(subgroups):
        notes.append(f"summary.parquet has {more:,} more groups.")
    if table["hpd_low"].isna().any():
        notes.append("A group of one person has no interval. summary.parquet has the person's own.")
    return Shown([*header, ""], list(map(list, zip(rows["shown"], *columns, flags, strict=True))), notes)


def _differences(store: Store, rows: pd.DataFrame) -> Shown | None:
    """The one contrast of two subgroups, or else those between conditions with their interaction."""
    contrasts = _read(store, "contrasts", "derived/medians_contrasts")
    sides = [name for name in ("group_a", "condition_a", "group_b", "condition_b") if name in contrasts]
    if contrasts.groupby(sides).ngroups > 1:
        contrasts = contrasts[contrasts["group_a"] == contrasts["group_b"]]
    if not 0 < contrasts.groupby(sides).ngroups <= _MOST_WITH_INTERVALS:
        return None
    header, columns = ["difference [95% HPD]"], []
    for _, own in contrasts.groupby(sides):
        a, b = (Subgroup(own.iloc[0][f"group_{side}"], own.iloc[0].get(f"condition_{side}")) for side in "ab")
        pairs = own["pairs"].max() if a.condition else 0
        title = f"{a.label} − {b.condition if a.group == b.group else b.label}"
        header.append(f"{title} (pairs: {pairs:,})" if pairs else title)
        columns.append(_column(own, rows["shown"], "diff_"))
        if not pairs and own["overlap"].notna().any():
            header.append("overlap")
            overlaps = own.set_index("parameter")["overlap"].reindex(rows["shown"])
            columns.append(["" if math.isnan(each) else f"{each:.3f}" for each in overlaps])
    interactions = _read(store, "derived/interactions", "derived/medians_interactions")
    if len(interactions) and interactions.groupby(sides).ngroups == 1:
        header.append("group × condition")
        columns.append(_column(interactions, rows["shown"], "diff_"))
    return Shown(header, list(map(list, zip(rows["shown"], *columns, strict=True))), [])


def _column(table: pd.DataFrame, names: pd.Series, prefix: str = "", *, intervals: bool = True) -> list[str]:
    numbers = table.set_index("parameter").reindex(names)[
        [prefix + name for name in ("median", "hpd_low", "hpd_high")]
    ]
    return [estimate_text(*row, interval=intervals) for row in numbers.to_numpy()]


def estimate_text(median: float, low: float, high: float, *, interval: bool = True) -> str:
    """With enough decimals for two digits of the interval's width."""
    if math.isnan(median):
        return ""
    if not 0 < high - low < math.inf:
        return f"{median:.3g}"
    decimals = max(0, 1 - math.floor(math.log10(high - low)))
    texts = [
        f"{value:z.{decimals}f}" if decimals <= 8 and abs(value) < 1e9 else f"{value:.3g}"
        for value in (median, low, high)
    ]
    return "{} [{}, {}]".format(*texts) if interval else texts[0]


def remarks(rows: Any) -> str:
    """The flags that any of these rows of the summary has."""
    return ", ".join(words for flag, words in _FLAGS.items() if flag in rows and rows[flag].eq(True).any())
