"""What a simulated study would report of its effects, correlations and contrasts, and how that compares."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartsfit.analyses.effects import effect_tables
from cartsfit.analyses.group_rows import group_rows
from cartsfit.analyses.summaries import group_posteriors
from cartsfit.design.group import INTERCEPT
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.store.results import Store

if TYPE_CHECKING:
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit
    from cartsfit.store.draws import Draws
    from cartsfit.trials import Person

KEYS = ["kind", "parameter", "group", "condition", "group_b", "condition_b"]
_STATISTICS = ["median", "hpd_low", "hpd_high"]
_CASES = {
    **dict.fromkeys(KEYS, "string"),
    "leading": bool,
    **dict.fromkeys(["truth", *_STATISTICS, "bayes_factor"], float),
    "converged": bool,
}
Truths = Mapping[Subgroup, Mapping[str, float]]


class Unsaved(Store):
    """Results in memory, for the code that makes a fit's tables."""

    def __init__(self, study: Study, results: Mapping[Unit, UnitResult]) -> None:
        self.study, self.units = study, list(results)
        self._own = {one: (found, n) for unit, found in results.items() for n, one in enumerate(unit.people)}
        self._groups = {(unit.group, unit.condition): found.group_draws for unit, found in results.items()}

    def converged(self, person: Person) -> bool:
        return bool(self._own[person][0].verdict.converged)

    def person_draws(self, person: Person, names: Sequence[str] | None = None) -> Draws:
        result, index = self._own[person]
        draws = {name: values[index] for name, values in result.draws.items()}
        shape = draws["log_likelihood"].shape
        draws |= {name: np.full(shape, value) for name, value in self._fixed_values().items()}
        return {name: draws[name] for name in names or (*self.study.names, *draws)}

    def group_draws(self, group: str, condition: str | None) -> Draws:
        return self._groups[group, condition]


def statements(store: Store, truths: Truths, contrasts: bool) -> pd.DataFrame:
    """The intervals of effects.parquet, correlations.parquet and the contrasts, each with its true value."""
    lookup = {(*key, name): value for key, own in truths.items() for name, value in own.items()}

    def true(table: pd.DataFrame, group: str, condition: str) -> np.ndarray:
        conditions = table[condition] if condition in table else [None] * len(table)
        keys = zip(table[group], conditions, table["parameter"], strict=True)
        return np.array([lookup.get(key, np.nan) for key in keys], float)

    tables = [table.assign(truth=true(table, "group", "condition")) for table in _effects(store)]
    if contrasts and len(truths) > 1:
        rows = group_rows(store)
        groups = group_posteriors(store, rows, 1)
        leading = rows.loc[rows["leading"] & rows["kind"].isin(["centre", "people"]), "parameter"]
        for kind, table in (("contrast", groups.contrasts()), ("interaction", groups.interactions())):
            if table is None:
                continue
            truth = true(table, "group_a", "condition_a") + true(table, "group_b", "condition_b") * (
                1 if kind == "interaction" else -1
            )
            if kind == "interaction":
                truth -= true(table, "group_a", "condition_b") + true(table, "group_b", "condition_a")
            names = {"group_a": "group", "condition_a": "condition"} | {f"diff_{n}": n for n in _STATISTICS}
            table = table.drop(columns="condition", errors="ignore").rename(columns=names)
            tables.append(
                table.assign(kind=kind, truth=truth.round(10) + 0.0, leading=table["parameter"].isin(leading))
            )
    cases = pd.concat([table.reindex(columns=list(_CASES)).astype(_CASES) for table in tables])
    # A fixed parameter's average has no width, and one person's no interval.
    return cases[np.isfinite(cases["truth"]) & (cases["hpd_high"] > cases["hpd_low"])]


def _effects(store: Store) -> list[pd.DataFrame]:
    sampled = [pd.DataFrame(columns=["level"])]
    for unit in store.units:
        if draws := store.group_draws(unit.group, unit.condition):
            estimate = Estimate(
                np.reshape(list(draws.values()), (len(draws), -1)), np.array(len(unit.people) > 1)
            )
            labels = {"level": "group", **Subgroup.of(unit.people[0]).columns(), "parameter": list(draws)}
            sampled.append(
                pd.DataFrame({**labels, **estimate.describe(), "converged": store.converged(unit.people[0])})
            )
    found = effect_tables(store, pd.concat(sampled[1:] or sampled), 1)
    effects, correlations = found["effects"], found["correlations"]
    outcome = effects["parameter"] == "outcome"
    # An unpooled term has no column of the group's draws, and goes by the name of its people's average.
    stems = effects["term"].where(outcome, effects["parameter"] + ":" + effects["term"])
    effects = effects.assign(parameter=effects["name"].fillna(stems + "_" + effects["role"]), kind="effect")
    effects = effects[(effects["role"] != "sd") & (outcome | (effects["term"] != INTERCEPT))]
    # Where averaging changes nothing, a term's two rows are one statement.
    same = [name for name in ("group", "condition", "term", *_STATISTICS) if name in effects]
    effects = effects.assign(leading=effects.groupby(same, dropna=False)["leading"].transform("any"))
    return [
        effects.drop_duplicates(same),
        correlations.assign(parameter=correlations["name"], kind="correlation", leading=True),
    ]


def power_summary(cases: pd.DataFrame) -> pd.DataFrame:
    """`excludes_zero` is the power, or the false-alarm rate where the truth is 0."""
    low, high, truth = cases["hpd_low"], cases["hpd_high"], cases["truth"]
    measures = {
        "bias": cases["median"] - truth,
        "width": high - low,
        "coverage": (low <= truth) & (truth <= high),
        "excludes_zero": (low > 0) | (high < 0),
    }
    grouped = cases.assign(**measures).groupby(KEYS, sort=False, dropna=False)
    return grouped.agg(
        leading=("leading", "any"),
        truth=("truth", "mean"),
        cases=("truth", "size"),
        **{name: (name, "mean") for name in measures},
        bayes_factor=("bayes_factor", "median"),
        converged=("converged", "all"),
    ).reset_index()
