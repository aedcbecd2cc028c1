"""The page's opening: whether the fit can be trusted, and which trials went into it."""

import numpy as np
import pandas as pd

from cartsfit.analyses.groups import subgroup_labels
from cartsfit.analyses.overview import unscored_counts
from cartsfit.analyses.screening import people_table
from cartsfit.report.parts import Numeric, Section, Table, counted, number
from cartsfit.report.results import MOST_SUBGROUPS, Results


def headline(results: Results) -> str:
    units = results.manifest["units"]
    kind = "group" if results.study.pooling == "group" else "person"
    short = sum(not unit["converged"] for unit in units)
    total = counted(len(units), f"{kind} fit")
    return f"Not converged: {short:,} of {total}." if short else f"Converged: {len(units):,} of {total}."


def convergence(results: Results) -> Section:
    units = pd.DataFrame(results.manifest["units"]).fillna({"least_ess": 0})
    short = units[~units["converged"]]
    parts: list[str | Table] = []
    if len(short):
        cells = {
            "Fit": short["label"],
            "Iterations": short["iterations"],
            "Problem": short["problems"].map("; ".join),
        }
        parts += [
            "Do not report these results yet: the group results below include the fits that fell short.",
            Table("Fits that did not converge", pd.DataFrame(cells), "manifest.json"),
        ]
    least = units.loc[units["least_ess"].astype(float).idxmin()]
    parts.append(f"The least effective sample size is {least['least_ess']:,.0f}, in {least['label']}.")
    if invalid := int(units["nan_proposals"].sum()):
        parts.append(f"{counted(invalid, 'proposal')} had no defined likelihood and counted as rejected.")
    shown = results.groups["leading"] | (results.groups["kind"] != "people")
    for flag, meaning in (
        ("mostly_prior", "The data say little about these, whose posteriors are mostly the prior"),
        ("prior_conflict", "These lie far in a tail of their priors, which may be pulling them"),
    ):
        if len(flagged := results.groups["parameter"][results.groups[flag] & shown].unique()):
            parts.append(f"{meaning} in at least one group: {', '.join(flagged)}.")
    return Section("Convergence", [*parts, *_modes(results)])


def _modes(results: Results) -> list[str | Table]:
    rows = [
        {
            "Fit": unit["label"],
            "Of": mode["participant"] or "the group",
            "Weight": Numeric(f"{mode['weight']:.0%}"),
            "Medians that tell it apart": ", ".join(
                f"{name} {number(at)}" for name, at in mode["medians"].items()
            ),
        }
        for unit in results.manifest["units"]
        for mode in unit.get("modes", ())
    ]
    if not rows:
        return []
    cells = pd.DataFrame(rows)
    count = counted(len(cells.drop_duplicates(["Fit", "Of"])), "posterior has", "posteriors have")
    return [
        f"{count} several modes: the data fit more than one account. An interval that spans them is marked"
        " spans_modes in the summary, and its median may describe none of them.",
        Table(
            "Modes", cells if results.study.pooling == "group" else cells.drop(columns="Of"), "manifest.json"
        ),
    ]


def exclusions(results: Results) -> Section:
    study = results.study
    reasons = ["Outside score_where", "No response", f"RT ≤ {study.rt_min:g} s", "Filtered or empty"]
    members = results.people.values()
    unscored = pd.DataFrame(
        [np.sum([unscored_counts(study, one) for one in people], 0) for people in members], columns=reasons
    )
    trials = pd.DataFrame(
        {
            "Group": [subgroup.label for subgroup in results.people],
            "People": list(map(len, members)),
            "Trials": [sum(len(one.rows) for one in people) for people in members],
            "Scored": list(results.scored_trials.values()),
            **unscored.loc[:, unscored.any()],
        }
    )
    parts: list[str | Table] = [Table("Trials, and why some were not scored", trials), _removed(results)]
    parts += [*results.manifest["notes"], _oddities(results)]
    if len(results.people) > MOST_SUBGROUPS:
        parts.append(f"The figures show the first {MOST_SUBGROUPS} of the {len(results.people):,} groups.")
    return Section("Data and exclusions", parts)


def _removed(results: Results) -> str:
    excluded, data = results.manifest["excluded"], results.manifest["spec"]["data"]
    if not excluded["trials"]:
        return "No participant or trial was excluded."
    rules = [
        f"data.{key}.{name}: {', '.join(labels)}"
        for key in ("include", "exclude")
        for name, labels in (data.get(key) or {}).items()
    ]
    return (
        f"The spec removed {counted(excluded['participants'], 'participant')} and"
        f" {counted(excluded['trials'], 'trial')} in all ({'; '.join(rules)})."
    )


def _oddities(results: Results) -> Table:
    people = people_table(results.study).to_pandas().dropna(subset=["problem", "oddity"], how="all")
    if people["condition"].isna().all():
        people = people.drop(columns="condition")
    cells = {
        "Participant": people["participant"],
        "Group": subgroup_labels(people),
        "Fitted by data.accept, although": people["problem"],
        "Oddity": people["oddity"],
    }
    shown = pd.DataFrame(cells).dropna(axis=1, how="all")
    return Table("People whom the screening noted, and who are in the results", shown, "people.parquet")
