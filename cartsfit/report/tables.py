"""The report's tables of posteriors and of their differences."""

import pandas as pd

from cartsfit.analyses.groups import subgroup_labels
from cartsfit.analyses.wording import remarks
from cartsfit.report.parts import Table, intervals, overlap_text, written
from cartsfit.report.results import Results

_FLAGS = ["mostly_prior", "prior_conflict"]


def estimates(rows: pd.DataFrame, title: str = "Median", prefix: str = "") -> dict[str, pd.Series]:
    return {
        title: rows[f"{prefix}median" if f"{prefix}median" in rows else f"{prefix}mean"],
        "95% HPD": intervals(rows, f"{prefix}hpd_"),
        "% above 0": written("{:.1f}".format, rows[f"{prefix}pct_above_zero"]),
    }


def _named(results: Results, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """In words, and as the files have it."""
    words = [results.words.get(name) or results.names.value(name) for name in rows["parameter"]]
    return {"Parameter": pd.Series(words, rows.index, object), "Name": rows["parameter"]}


def summary_table(results: Results, caption: str, rows: pd.DataFrame, source: str) -> Table:
    cells = {**_named(results, rows), "Group": subgroup_labels(rows), **estimates(rows)}
    if "rhat" in rows:
        kind = "Split" if results.manifest["spec"]["sampler"]["moves"] == "classic" else "Nested"
        cells |= {f"{kind} R-hat": written("{:.3f}".format, rows["rhat"]), "Bulk ESS": rows["ess_bulk"]}
    return Table(caption, pd.DataFrame({**cells, "Note": remarks(rows)}), source)


def _differences(results: Results, source: str) -> pd.DataFrame:
    """The leading rows in the model's order, each with the flags of either side."""
    rows, groups = results.table(source), results.groups[results.groups["leading"]]
    if rows.empty:
        return rows
    flags = pd.concat([groups, groups.assign(parameter=groups["median_name"])]).dropna(subset="parameter")
    rows = flags[["parameter"]].drop_duplicates().merge(rows)
    place = [name for name in ("group", "condition") if name in flags]
    flags = flags.set_index(["parameter", *place])[_FLAGS]
    a, b = (
        flags.reindex(pd.MultiIndex.from_frame(rows[["parameter", *(name + side for name in place)]]))
        for side in ("_a", "_b")
    )
    rows[_FLAGS] = a.eq(True).to_numpy() | b.eq(True).to_numpy()
    return rows


def contrast_table(caption: str, results: Results, source: str) -> Table:
    if (rows := _differences(results, source)).empty:
        return Table(caption, rows)
    cells = {
        **_named(results, rows),
        "A": subgroup_labels(rows, "_a"),
        "B": subgroup_labels(rows, "_b"),
    }
    cells |= estimates(rows, "A − B", "diff_")
    # The overlap of two posteriors ignores that they are of the same people.
    cells["η̂"] = written(
        overlap_text, rows["overlap"].mask(rows["paired"]) if "paired" in rows else rows["overlap"]
    )
    if "pairs" in rows:
        cells["Pairs"] = written("{:,.0f}".format, rows["pairs"].where(rows["paired"]))
    return Table(caption, pd.DataFrame({**cells, "Note": remarks(rows)}), f"{source}.parquet")


def interaction_table(caption: str, results: Results, source: str) -> Table:
    if (rows := _differences(results, source)).empty:
        return Table(caption, rows)
    cells = {
        **_named(results, rows),
        "Change": rows["condition_a"] + " − " + rows["condition_b"],
        "In A": rows["group_a"],
        "In B": rows["group_b"],
        **estimates(rows, "A − B", "diff_"),
        "Pairs": written(
            "{:,} and {:,}".format,
            rows["pairs_a"].where(rows["pairs_a"] > 0).astype("Int64"),
            rows["pairs_b"],
        ),
    }
    return Table(caption, pd.DataFrame({**cells, "Note": remarks(rows)}), f"{source}.parquet")
