"""How far the groups' results depend on the priors, by power scaling (Kallioinen et al., 2023).

Under the prior p^α, a stored draw has the weight p^(α − 1). Each unit's draws are resampled by their weights,
and the groups' results are made again from those. Only the priors that a spec can write are scaled: the
population that people are drawn from is part of the model.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax

from cartsfit.analyses.group_rows import group_rows
from cartsfit.analyses.groups import GroupPosteriors, comparable
from cartsfit.analyses.summaries import group_posteriors
from cartsfit.analyses.wording import three_digits
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.criteria import LEAST_DRAWS, pointwise, reliable_k
from cartsfit.spec.priors import Floats
from cartsfit.store.draws import Draws
from cartsfit.store.results import Store
from cartsfit.trials import Person

POWERS = {"weaker": 0.8, "stronger": 1.25}
# For a doubling of the power: in posterior SDs, and as a share of the SD. A normal prior that supplies half
# of the precision narrows the posterior by 16%.
MOST_SHIFT, MOST_NARROWING = 0.3, 0.16
_LEAST_EFFECTIVE = 100  # draws that the weights leave, by Kish's formula
_MOST_POOR = 0.1  # of a group's people who were fitted alone, since each is a small part of their average


def sensitivity(store: Store, jobs: int | None) -> pd.DataFrame:
    """A row for each of the groups' results, and for each contrast of their centres."""
    log_priors = {unit: _log_prior(store, unit) for unit in store.units}
    rows = group_rows(store)
    scaled = [cast(Store, _Resampled(store, log_priors, power)) for power in POWERS.values()]
    versions = [group_posteriors(each, rows, jobs) for each in (store, *scaled)]
    weights = pd.DataFrame(
        [(Subgroup.of(unit.people[0]), *_quality(own)) for unit, own in log_priors.items()],
        columns=["subgroup", "pareto_k", "poor"],
    )
    tables = []
    for sides, estimates in _statements(versions):
        own = [weights[[each == side for each in weights["subgroup"]]] for side in sides]
        columns = sides[0].columns() | (sides[1].columns("_b") if len(sides) > 1 else {})
        table = pd.DataFrame({**columns, "parameter": rows["parameter"], **_movement(*estimates)})
        moved = (table["shift"].abs() > MOST_SHIFT) | (table["narrowing"].abs() > MOST_NARROWING)
        table["pareto_k"] = pd.concat(own)["pareto_k"].max()
        table["verdict"] = np.where(moved, "sensitive", "robust")
        if any(each["poor"].mean() > _MOST_POOR for each in own):
            table["verdict"] = "cannot tell"
        table["converged"] = all(versions[0].converged[side] for side in sides)
        centres = rows["leading"] & rows["kind"].isin(["centre", "people"])
        tables.append(table[centres if len(sides) > 1 else rows["leading"] | (rows["kind"] == "correlation")])
    table = pd.concat(tables, ignore_index=True).dropna(subset="shift")
    places = [name + side for side in ("", "_b") for name in Subgroup.of(store.study.people[0]).columns()]
    return table.reindex(columns=list(dict.fromkeys([*places, *table]))).astype(
        dict.fromkeys(places, "string")
    )


def _statements(versions: Sequence[GroupPosteriors]) -> Iterator[tuple[Sequence[Subgroup], list[Estimate]]]:
    for subgroup in (subgroups := list(versions[0].estimates)):
        yield [subgroup], [each.estimate(subgroup) for each in versions]
    for pair in comparable(subgroups):
        yield pair, [each.difference(*pair)[0] for each in versions]


def _movement(fitted: Estimate, weaker: Estimate, stronger: Estimate) -> dict[str, Floats]:
    """Measured on the fitted posterior's normal scores, so that a heavy tail does not decide."""
    columns: dict[str, Floats] = {}
    for suffix, estimate in zip(
        ("", *(f"_{name}" for name in POWERS)), (fitted, weaker, stronger), strict=True
    ):
        described = estimate.describe()
        columns |= {name + suffix: described[name] for name in ("median", "hpd_low", "hpd_high")}
    ordered = np.sort(fitted.draws)
    scores = ndtri((np.arange(ordered.shape[1]) + 0.5) / ordered.shape[1])
    loose, tight = (
        np.array([np.interp(own, known, scores) for own, known in zip(each.draws, ordered, strict=True)])
        for each in (weaker, stronger)
    )
    loose[~(np.ptp(ordered, axis=1) > 0)] = np.nan  # fixed, or absent from this group
    doublings = math.log2(POWERS["stronger"] / POWERS["weaker"])
    with np.errstate(divide="ignore", invalid="ignore"):
        narrowing = 1 - (tight.std(1) / loose.std(1)) ** (1 / doublings)
    return columns | {"shift": (tight.mean(1) - loose.mean(1)) / doublings, "narrowing": narrowing}


def _quality(log_prior: Floats) -> tuple[float, bool]:
    """The weights' Pareto k, and whether they are too poor to use."""
    if len(log_prior) < LEAST_DRAWS:
        return math.inf, True
    log_weights = np.outer(log_prior, np.subtract(list(POWERS.values()), 1))
    k = float(pointwise(-log_weights).pareto_k.max())  # which weights each draw by 1 / likelihood
    effective = 1 / np.square(softmax(log_weights, axis=0)).sum(axis=0).max()
    return k, bool(k > reliable_k(len(log_prior)) or effective < _LEAST_EFFECTIVE)


def _log_prior(store: Store, unit: Unit) -> Floats:
    """Of each draw, up to a constant, with each prior on the scale that it is written on."""
    study = store.study.subset(unit.people)
    total: Any = 0.0
    if not all(each.pooled for each in study.unit_design.coordinates):
        total = sum(_own_log_prior(study.subset([one]), store.person_draws(one)) for one in unit.people)
    if columns := store.group_draws(unit.group, unit.condition):
        prior = study.population_prior()
        effects, sds, _ = study.unit_design.population.unname({n: own.ravel() for n, own in columns.items()})
        offsets = effects - prior.mean[:, None]
        total = total - 0.5 * (offsets * (prior.precision @ offsets)).sum(axis=0)
        for spread, sd in zip(prior.spreads, sds, strict=True):
            total = total + spread.prior.log_density(sd**2 if spread.on_variance else sd)
    return total


def _own_log_prior(study: Study, draws: Draws) -> Floats:
    """Of the coefficients that the study's one person has on their own."""
    (person,), design = study.people, study.unit_design
    values: Floats = np.array([draws[name].ravel() for name in study.names], float)[None]
    for recoding in map(copy, design.recodings(study.names, study.links_of)):
        recoding.matrix = np.linalg.pinv(recoding.matrix).astype(float)
        recoding.apply(np.zeros(1, np.int64), values)
    total: Any = np.zeros(values.shape[-1])
    for name in (each.name for each in design.coordinates if not each.pooled):
        marginal = study.marginal(person, name)
        own: Any = values[0, study.names.index(name)]
        if marginal.link.name != "identity":  # a stored value can have been rounded onto its bound
            own = own.clip(*marginal.link.natural(np.array([-30.0, 30.0])))
        total += marginal.prior.log_density(marginal.link.linked(own) if marginal.is_linked else own)
    return total


class _Resampled:
    """A store that gives each unit's draws as they would be under a power of its prior."""

    def __init__(self, store: Store, log_priors: dict[Unit, Floats], power: float) -> None:
        self._store = store
        # Systematic resampling, which adds the least noise.
        self._kept = {
            unit: np.searchsorted(softmax((power - 1) * own).cumsum(), (np.arange(len(own)) + 0.5) / len(own))
            for unit, own in log_priors.items()
        }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def person_draws(self, person: Person, names: Sequence[str] | None = None) -> Draws:
        return self._of(self._store.unit_of(person), self._store.person_draws(person, names))

    def group_draws(self, group: str, condition: str | None) -> Draws:
        unit = next(each for each in self._kept if (each.group, each.condition) == (group, condition))
        return self._of(unit, self._store.group_draws(group, condition))

    def _of(self, unit: Unit, draws: Draws) -> Draws:
        return {name: own.ravel()[self._kept[unit]].reshape(own.shape) for name, own in draws.items()}


def sensitivity_text(table: pd.DataFrame) -> str:
    counts = table["verdict"].value_counts()
    text = f"{counts.get('sensitive', 0):,} of the {len(table):,} results are sensitive to the priors."
    if unknown := counts.get("cannot tell", 0):
        poor = "the importance weights are too poor to tell: fit again with other priors, or with more draws."
        return f"For all results {poor}" if unknown == len(table) else f"{text} For {unknown:,} {poor}"
    return text


def sensitivity_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """To show, by heading. Poor weights give no numbers."""
    sides = zip(Subgroup.labels(table), Subgroup.labels(table, "_b"), strict=True)
    known = table["verdict"] != "cannot tell"

    def written(name: str, write: Callable[[float], str]) -> list[str]:
        return [write(value) if shown else "" for value, shown in zip(table[name], known, strict=True)]

    return {
        "parameter": list(table["parameter"]),
        "group": [" − ".join(filter(None, pair)) for pair in sides],
        "median": list(map(three_digits, table["median"])),
        **{f"{name} priors": written(f"median_{name}", three_digits) for name in POWERS},
        "shift (SDs)": written("shift", "{:+z.2f}".format),
        "narrowing": written("narrowing", "{:z.0%}".format),
        "verdict": list(table["verdict"]),
    }
