"""The page's opening: whether the fit can be trusted, and which trials went into it."""

import numpy as np

from cartsfit.analyses.groups import cell_label
from cartsfit.analyses.overview import unscored_counts
from cartsfit.report.parts import Section, Table, counted
from cartsfit.report.results import MOST_CELLS, Results, split


def headline(results: Results) -> str:
    units = results.manifest["units"]
    kind = "group" if results.study.pooling == "group" else "person"
    short = sum(not unit["converged"] for unit in units)
    total = counted(len(units), f"{kind} fit")
    return f"Not converged: {short:,} of {total}." if short else f"Converged: {len(units):,} of {total}."


def convergence(results: Results) -> Section:
    units = results.manifest["units"]
    short = [unit for unit in units if not unit["converged"]]
    parts: list[str | Table] = []
    if short:
        rows = [[unit["label"], unit["iterations"], "; ".join(unit["problems"])] for unit in short]
        parts += [
            "Do not report these results yet: the group results below include the fits that fell short.",
            Table("Fits that did not converge", ["Fit", "Iterations", "Problem"], rows, "manifest.json"),
        ]
    least = min(units, key=lambda unit: unit["least_ess"] or 0)
    parts.append(f"The least effective sample size is {least['least_ess'] or 0:,.0f}, in {least['label']}.")
    if invalid := sum(unit["nan_proposals"] for unit in units):
        parts.append(f"{counted(invalid, 'proposal')} had no defined likelihood and counted as rejected.")
    for flag, meaning in (
        ("mostly_prior", "The data say little about these, whose posteriors are mostly the prior"),
        ("prior_conflict", "These lie far in a tail of their priors, which may be pulling them"),
    ):
        flagged = split((row for row in results.summary["group"] if row[flag]), "parameter")
        parts += [f"{meaning} in at least one group: {', '.join(flagged)}."] * bool(flagged)
    return Section("Convergence", parts)


def exclusions(results: Results) -> Section:
    study, manifest = results.study, results.manifest
    reasons = ["Outside score_where", "No response", f"RT ≤ {study.rt_min:g} s", "Filtered or empty"]
    counts = {
        cell: np.sum([unscored_counts(study, one) for one in people], 0)
        for cell, people in results.people.items()
    }
    shown = np.flatnonzero(np.any(list(counts.values()), 0))
    rows = [
        [
            cell_label(cell),
            len(people),
            sum(len(one.rows) for one in people),
            results.scored_trials[cell],
            *counts[cell][shown].tolist(),
        ]
        for cell, people in results.people.items()
    ]
    header = ["Group", "People", "Trials", "Scored", *(reasons[index] for index in shown)]
    excluded, listed = manifest["excluded"], manifest["spec"]["data"]["exclude"]
    removed = "data.exclude removed nothing."
    if excluded["trials"]:
        removed = (
            f"data.exclude removed {counted(excluded['participants'], 'participant')} and"
            f" {counted(excluded['trials'], 'trial')} in all ("
            + "; ".join(f"{name}: {', '.join(labels)}" for name, labels in listed.items())
            + ")."
        )
    parts: list[str | Table] = [Table("Trials, and why some were not scored", header, rows), removed]
    if len(results.people) > MOST_CELLS:
        parts.append(f"The figures show the first {MOST_CELLS} of the {len(results.people):,} groups.")
    return Section("Data and exclusions", [*parts, *manifest["notes"]])
