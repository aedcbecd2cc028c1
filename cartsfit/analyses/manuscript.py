"""The results that a paper reports, in words: as one long table, and laid out for print."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any, NamedTuple

import pandas as pd

from cartsfit.analyses.group_rows import described_rows, effect_rows
from cartsfit.analyses.naming import Names, capitalised
from cartsfit.analyses.wording import effect_columns, estimate_texts, remarks
from cartsfit.design.group import INTERCEPT
from cartsfit.errors import RunError
from cartsfit.models.presentation import Subgroup
from cartsfit.store.results import Store

_STATISTICS = ["median", "hpd_low", "hpd_high", "pct_above_zero"]
_OF_EFFECTS = ["bayes_factor", "bayes_factor_bound", "pct_in_rope"]
_FLAGS = ["converged", "mostly_prior", "prior_conflict", "spans_modes"]
_MOST_SIDE_BY_SIDE = 3
_NOTES = {
    "Effects": "Each effect is on its parameter's link scale, for one unit of its predictor, and averaged"
    " over the other predictors.",
    "Parameters": "On the natural scale: a typical person's value, or the average of people where marked.",
    "SDs between people": "On the link scale.",
    "Correlations over people": "On the link scale, after the terms that differ between people.",
}


class Printed(NamedTuple):
    title: str
    cells: pd.DataFrame  # of text
    labels: int  # how many of the first columns name the row
    note: str


def long_table(store: Store) -> pd.DataFrame:
    """A row for each estimate. A difference has "a − b" as its group."""
    names, tables = Names(store.study), []
    for title, rows in _sections(store, names):
        if len(rows):
            numbers = rows.filter([*_STATISTICS, *_OF_EFFECTS])
            warnings = remarks(rows.filter(_FLAGS))
            labels = {"table": title, "parameter": rows["words"], "group": rows["label"]}
            tables.append(pd.DataFrame({**labels, "name": rows["parameter"], "note": warnings, **numbers}))
    table = pd.concat(tables, ignore_index=True)
    return table.drop(columns=[name for name in _OF_EFFECTS if name in table and table[name].isna().all()])


def _sections(store: Store, names: Names) -> Iterator[tuple[str, pd.DataFrame]]:
    study, rows = store.study, described_rows(store)
    if len(study.people) == len(names.subgroups):  # nobody has a group to speak for
        own = store.files.read_table("summary.parquet", level="participant")
        own = own[own["parameter"].isin(rows["value"][rows["leading"] | (rows["kind"] != "people")])]
        yield (
            "Each person's parameters",
            _by_subgroup(names, own.assign(words=own["parameter"].map(names.value))),
        )
        return
    rows["words"] = [_words(names, row) for row in rows.itertuples()]
    contrasts = store.files.read_table("contrasts.parquet")
    yield "Effects", _by_subgroup(names, effect_rows(store, rows), contrasts)

    centres = rows[rows["leading"] & ~rows["is_effect"] & rows["kind"].isin(["centre", "people"])]
    if centres["median_name"].notna().any():
        medians = store.files.read_table("derived/medians.parquet")
        keys = ["parameter", *Subgroup.of(study.people[0]).columns()]
        centres = centres.assign(parameter=centres["median_name"].fillna(centres["parameter"])).set_index(
            keys
        )
        centres.update(medians.set_index(keys)[_STATISTICS])
        centres = centres.reset_index()
        contrasts = pd.concat([contrasts, store.files.read_table("derived/medians_contrasts.parquet")])
    yield "Parameters", _by_subgroup(names, centres, contrasts)
    yield "SDs between people", _by_subgroup(names, rows[rows["leading"] & (rows["kind"] == "spread")])
    yield "Correlations over people", _by_subgroup(names, rows[rows["kind"] == "correlation"])


def _words(names: Names, row: Any) -> str:
    if row.kind == "correlation":
        return names.row(row)
    if row.kind == "people":
        return f"{names.row(row)}, average"
    if row.kind == "centre" and row.term == INTERCEPT and isinstance(row.value, str):
        return names.value(row.value)
    return f"{names.row(row)} ({scale})" if (scale := names.scale(row.of)) else names.row(row)


def _by_subgroup(names: Names, rows: pd.DataFrame, contrasts: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each parameter's groups in the user's order, and then their differences."""
    if rows.empty:
        return rows
    parts = [each.rows(rows).assign(label=each.label) for each in names.subgroups]
    if contrasts is not None and len(contrasts):
        if "diff_median" not in contrasts:
            raise RunError("these contrasts are of an earlier release. Run `cartsfit summarize`")
        flags = list(rows.filter(_FLAGS[1:]))
        own = rows.groupby("parameter").agg({"words": "first", **dict.fromkeys(flags, "any")})
        found = contrasts.rename(columns=lambda name: name.removeprefix("diff_")).join(
            own, "parameter", "inner"
        )
        labels = list(
            map("{} − {}".format, Subgroup.labels(found, "_a"), Subgroup.labels(found, "_b"), strict=True)
        )
        parts.append(found[["parameter", "words", *_STATISTICS, "converged", *flags]].assign(label=labels))
    order = {name: place for place, name in enumerate(rows["parameter"].unique())}
    table = pd.concat(parts, ignore_index=True).dropna(subset="median")
    return table.sort_values("parameter", key=lambda column: column.map(order), kind="stable")


def printed_tables(table: pd.DataFrame) -> list[Printed]:
    return [_printed(str(title), rows) for title, rows in table.groupby("table", sort=False)]


def _printed(title: str, rows: pd.DataFrame) -> Printed:
    """A few groups stand side by side, and more go down the page."""
    groups, extras = list(rows["group"].unique()), effect_columns(rows)
    rows = rows.assign(text=estimate_texts(rows), parameter=rows["parameter"].map(capitalised))
    warnings = [each for each in rows["note"].unique() if each]
    marks = dict(zip(warnings, ascii_lowercase, strict=False))
    rows["text"] += rows["note"].map(lambda note: f" ({marks[note]})" if note else "")
    cells = {"Parameter": rows["parameter"]}
    if 1 < len(groups) <= _MOST_SIDE_BY_SIDE and not extras:
        wide = rows.pivot_table("text", ["name", "parameter"], "group", "first", sort=False)
        body = wide.reindex(columns=groups).fillna("")
        shown = pd.concat([body.index.to_frame()["parameter"].rename("Parameter"), body], axis=1)
    else:
        if len(groups) > 1:
            cells = {
                "Parameter": rows["parameter"].mask(rows["name"].duplicated(), ""),
                "Group": rows["group"],
            }
        shown = pd.DataFrame({**cells, "Median [95% HPD]": rows["text"], **extras})
    note = ["Posterior medians, with 95% highest posterior density intervals.", _NOTES.get(title, "")]
    note += ["A Bayes factor over 1 favours the effect."] * ("Bayes factor" in extras)
    note += [f"({mark}) {capitalised(words)}." for words, mark in marks.items()]
    return Printed(title, shown, len(cells), " ".join(filter(None, note)))
