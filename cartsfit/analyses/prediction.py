"""Posterior predictive checks: each person's statistics beside those of simulations on their own trials."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cartsfit.analyses.bins import Bins, check_size, cross
from cartsfit.analyses.groups import converged_by_subgroup, rng_for
from cartsfit.analyses.thinning import in_chunks, thinned_values
from cartsfit.errors import InputError
from cartsfit.execution.ordered import in_order, in_threads
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.predictive import bands, bin_means, bin_quantiles, rising_order
from cartsfit.store.frames import column, frame, stack, write_table

if TYPE_CHECKING:
    from cartsfit.execution.workers import Channel
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_RESPONSES_APART = 8
_OUR_COLUMNS = ("level", "breakdown", "statistic", "trials", "observed", "predicted", "converged", "rt")


@dataclass(frozen=True)
class Checks:
    """One breakdown of one person's or group's trials."""

    keys: Sequence[tuple[Any, ...]]  # each bin's levels
    trials: np.ndarray  # observed in each bin
    values: np.ndarray  # (bins, statistics, 1 + draws): the observed value comes first


class Predictor:
    def __init__(self, store: Store, breakdowns: Sequence[tuple[str, ...]], draws: int) -> None:
        self.store, self.study, self.draws = store, store.study, draws
        if taken := [name for names in breakdowns for name in names if name in _OUR_COLUMNS]:
            raise InputError(f"--by: cannot break trials down by {taken[0]!r}, which the table itself uses")
        self.bins = Bins(self.study, [(), *breakdowns])
        # A trial run finds a wrong column at once, and loads the compiled code before workers start.
        person = self.study.people[0]
        outcomes = self.study.simulate(person, thinned_values(store, person, 1), np.random.default_rng(0))
        self.columns = list(outcomes)
        graded = self._graded(person, outcomes)
        self.statistics = list(_measures(self.study, person, graded))
        self.statistics += [
            f"rt_q{100 * share:.0f}{suffix}"
            for suffix in _distributions(self.study, person, graded)
            for share in QUANTILES
        ]
        self.kinds = {name: factor.kind for name, factor in self.bins.factors(person, graded).items()}
        self._checks(person, outcomes, self.study.scored(person))

    def check(self, person: Person, channel: Channel) -> list[Checks]:
        """One for each breakdown."""
        study = self.study
        scored, at_any_speed = study.scored(person), replace(study, rt_min=-1.0).scored(person)

        def simulated(part: tuple[np.ndarray, np.random.Generator]) -> list[Checks]:
            outcomes = study.simulate(person, *part)
            # Simulations lose their own fast responses, not the person's.
            counted = at_any_speed & ~(outcomes["rt"] <= study.rt_min) if "rt" in outcomes else scored
            return self._checks(person, outcomes, counted)

        chunks = in_chunks(person, thinned_values(self.store, person, self.draws))
        rng = rng_for(study.spec.sampler.seed, "predict", person.participant, person.condition)
        observed = self._checks(person, {name: person.columns[name][None] for name in self.columns}, scored)
        parts = in_threads(simulated, list(zip(chunks, rng.spawn(len(chunks)), strict=True)), channel)
        return [
            replace(found[0], values=np.concatenate([part.values for part in found], -1))
            for found in zip(observed, *parts, strict=True)
        ]

    def _graded(self, person: Person, outcomes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {**outcomes, "correct": self.study.model.accuracy(person, outcomes)}

    def _checks(self, person: Person, outcomes: dict[str, np.ndarray], counted: np.ndarray) -> list[Checks]:
        """Each breakdown of some data sets."""
        outcomes = self._graded(person, _censored(outcomes, self.study.model.rt_up_to))
        counted = np.broadcast_to(counted, outcomes["correct"].shape)
        measures, factors = _measures(self.study, person, outcomes), self.bins.factors(person, outcomes)
        stacked, rt = np.array(list(measures.values()), float), measures.get("rt_mean", np.empty(0))
        kinds, order = _distributions(self.study, person, outcomes).values(), rising_order(rt)
        rts = [np.where(kind, rt, np.nan) for kind in kinds]
        checks = []
        for breakdown in self.bins.breakdowns:
            bins, keys = cross({name: factors[name] for name in breakdown}, counted)
            values = [bin_means(stacked, bins, len(keys))]
            values += [bin_quantiles(own, order, bins, len(keys), QUANTILES) for own in rts]
            trials = np.bincount(bins[0], minlength=len(keys) + 1)[:-1]
            checks.append(Checks(keys, trials, np.concatenate(values, 1)))
        return checks

    def table(self, checks: Sequence[Checks], labels: dict[str, Any], converged: bool) -> pa.Table:
        tables = []
        for breakdown, found in zip(self.bins.breakdowns, checks, strict=True):
            row, statistic = np.nonzero(~np.isnan(found.values[..., 0]))
            values = found.values[row, statistic]
            columns = {
                **labels,
                "breakdown": ",".join(breakdown),
                "statistic": np.array(self.statistics)[statistic],
                "trials": found.trials[row],
                "observed": values[:, 0],
                **bands(values[:, 1:]),
                "converged": converged,
            }
            table = frame(columns)
            for offset, (name, kind) in enumerate(self.kinds.items(), len(labels) + 1):
                levels = [key[breakdown.index(name)] if name in breakdown else kind() for key in found.keys]
                array = column(np.array(levels, kind)).take(column(row))
                array = array if name in breakdown else pa.nulls(len(row), array.type)
                table = table.add_column(offset, name, array)
            tables.append(table)
        return stack(tables)


def _censored(outcomes: dict[str, np.ndarray], limit: float) -> dict[str, np.ndarray]:
    """A response that the fit saw only as too slow counts as none, whether observed or simulated."""
    if limit == math.inf:
        return outcomes
    late = outcomes["rt"] > limit
    return {
        name: np.where(late, np.nan if values.dtype.kind == "f" else -1, values).astype(values.dtype)
        for name, values in outcomes.items()
    }


def _measures(study: Study, person: Person, outcomes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What is averaged over trials; NaN where it does not apply."""
    correct, measures = outcomes["correct"], {}
    graded = study.model.is_graded(person)
    if graded:
        measures["accuracy"] = correct
    for name, values in outcomes.items():
        if name in person.levels:
            levels = list(enumerate(person.levels[name]))
            for code, level in levels[1:] if len(levels) == 2 else [] if graded else levels:
                measures[f"p_{level}"] = np.where(values < 0, np.nan, values == code)
        elif name not in ("rt", "correct"):
            measures[f"{name}_mean"] = (
                values if values.dtype.kind == "f" else np.where(values < 0, np.nan, values)
            )
    if "rt" in outcomes:
        # Programs log all sorts of RTs for a timeout.
        silent = outcomes["response"] < 0 if "response" in outcomes else np.isnan(outcomes["rt"])
        if "response" not in outcomes and "correct" in study.model.outcomes:
            silent = np.isnan(correct)
        if study.model.censored_at:
            measures["no_response"] = silent.astype(float)
        measures["rt_mean"] = rt = np.where(silent, np.nan, outcomes["rt"])
        for name, value in (("correct", 1), ("error", 0)) if graded else ():
            measures[f"rt_mean_{name}"] = np.where(correct == value, rt, np.nan)
    return measures


def _distributions(study: Study, person: Person, outcomes: dict[str, np.ndarray]) -> dict[str, Any]:
    """The trials of each RT distribution, by the ending of its statistics' names."""
    if "rt" not in outcomes:
        return {}
    if study.model.is_graded(person):
        return {"": True, "_correct": outcomes["correct"] == 1, "_error": outcomes["correct"] == 0}
    responses = person.levels.get("response", ()) if "response" in outcomes else ()
    apart = enumerate(responses if len(responses) <= _MOST_RESPONSES_APART else ())
    return {"": True} | {f"_{label}": outcomes["response"] == code for code, label in apart}


class _GroupChecks:
    """The mean, on every draw, of the people who have an observed value in a bin."""

    def __init__(self, breakdown: tuple[str, ...]) -> None:
        self.breakdown = breakdown
        self.sums: dict[tuple[Any, ...], np.ndarray] = {}
        self.trials: dict[tuple[Any, ...], int] = defaultdict(int)

    def add(self, checks: Checks) -> None:
        known = ~np.isnan(checks.values + checks.values[..., :1])
        both = np.stack([np.where(known, checks.values, 0), known], 1)
        for key, trials, sums in zip(checks.keys, checks.trials, both, strict=True):
            self.sums[key] = self.sums.get(key, 0) + sums
            self.trials[key] += trials
        check_size(len(self.sums), self.breakdown)

    def mean(self, shape: tuple[int, int]) -> Checks:
        keys = sorted(self.sums)
        sums = np.reshape([self.sums[key] for key in keys], (len(keys), 2, *shape))
        with np.errstate(invalid="ignore"):
            return Checks(keys, np.array([self.trials[key] for key in keys], int), sums[:, 0] / sums[:, 1])


def predict(
    store: Store, path: Path, breakdowns: Sequence[tuple[str, ...]], draws: int, jobs: int | None
) -> pa.Table:
    """Write every person's and group's checks to `path`, and return the groups' rows."""
    predictor, people = Predictor(store, breakdowns, draws), store.study.people
    converged = converged_by_subgroup(store)
    groups: dict[Subgroup, list[_GroupChecks]] = {
        subgroup: [_GroupChecks(breakdown) for breakdown in predictor.bins.breakdowns]
        for subgroup in converged
    }
    group_rows = []

    def tables() -> Iterator[pa.Table]:
        work = partial(_check_person, predictor)
        results = in_order(work, people, jobs, lambda person: f"predicting {person.participant!r}")
        for person, (checks, table) in zip(people, results, strict=True):
            for total, found in zip(groups[Subgroup.of(person)], checks, strict=True):
                total.add(found)
            yield table
        for subgroup, totals in groups.items():
            means = [total.mean((len(predictor.statistics), 1 + draws)) for total in totals]
            labels = {"level": "group", **subgroup.columns(), "participant": None}
            group_rows.append(predictor.table(means, labels, converged[subgroup]))
            yield group_rows[-1]

    write_table(path, tables(), store.digest)
    return stack(group_rows)


def _check_person(predictor: Predictor, person: Person, channel: Channel) -> tuple[list[Checks], pa.Table]:
    checks = predictor.check(person, channel)
    labels = {
        "level": "participant",
        **Subgroup.of(person).columns(),
        "participant": person.participant,
    }
    return checks, predictor.table(checks, labels, predictor.store.converged(person))
