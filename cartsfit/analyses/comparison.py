"""Comparing fits of the same trials: PSIS-LOO, WAIC, DIC and BPIC."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cartsfit.analyses.groups import people_by_subgroup
from cartsfit.analyses.thinning import in_chunks, thinned_values
from cartsfit.errors import InputError
from cartsfit.execution.ordered import in_order, in_threads
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.criteria import LEAST_DRAWS, Pointwise, pointwise, reliable_k

if TYPE_CHECKING:
    from cartsfit.execution.workers import Channel
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person


@dataclass(frozen=True)
class Scores:
    """One person's totals under each model."""

    participant: str
    sums: dict[str, np.ndarray]  # each (models,); they add up over people
    products: np.ndarray  # (models, models): sums over trials of products of the pointwise elpd
    pareto_k_max: np.ndarray
    converged: np.ndarray


def compare(stores: Mapping[str, Store], folder: Path, draws: int, jobs: int | None) -> pd.DataFrame:
    """The table of `stores`, by model name, that is to lie in `folder`."""
    _require_same_trials(stores)
    fits = list(stores.values())
    people = fits[0].study.people
    scores = list(
        in_order(
            partial(_score_person, fits, draws),
            list(range(len(people))),
            jobs,
            lambda index: f"scoring {people[index].participant!r}",
        )
    )
    best = int(np.argmax(sum(own.sums["elpd_loo"] for own in scores)))
    models = {
        "model": list(stores),
        "results": [os.path.relpath(store.folder, folder) for store in fits],
        "digest": [store.digest for store in fits],
    }

    own = dict(zip(people, scores, strict=True))
    nowhere = dict.fromkeys(Subgroup.of(people[0]).columns())
    parts: list[tuple[str, Mapping[str, Any], str | None, Sequence[Person]]] = [
        ("overall", nowhere, None, people),
        *(("group", each.columns(), None, some) for each, some in people_by_subgroup(fits[0].study).items()),
        *(("participant", Subgroup.of(one).columns(), one.participant, [one]) for one in people),
    ]
    return pd.concat(
        pd.DataFrame(
            {"level": level, **labels, "participant": participant, **models}
            | _total([own[person] for person in members], best)
        )
        for level, labels, participant, members in parts
    ).reset_index(drop=True)


def _total(members: Sequence[Scores], best: int) -> dict[str, np.ndarray]:
    sums = {name: np.sum([own.sums[name] for own in members], 0) for name in members[0].sums}
    products = np.sum([own.products for own in members], 0)
    trials, elpd = sums["trials"], sums["elpd_loo"]
    # The variance of a sum over trials, from their sum of squares.
    scatter = products - np.outer(elpd, elpd) / max(trials[0], 1)
    covariance = scatter * trials[0] / max(trials[0] - 1, 1)
    variance = covariance.diagonal()
    over_trials = np.sqrt((variance + variance[best] - 2 * covariance[best]).clip(0))
    # A person's trials favour a model together, so people are the sample, each with all their conditions.
    leads: dict[str, Any] = defaultdict(float)
    for own in members:
        leads[own.participant] += own.sums["elpd_loo"] - own.sums["elpd_loo"][best]
    over_people = (
        np.sqrt(len(leads)) * np.std(list(leads.values()), 0, ddof=1) if len(leads) > 1 else over_trials
    )
    return {
        "trials": trials,
        "elpd_loo": elpd,
        "se_loo": np.sqrt(variance.clip(0)),
        "p_loo": sums["lppd"] - elpd,
        "elpd_diff": elpd - elpd[best],
        "se_diff": over_people,
        "se_diff_trials": over_trials,
        "pareto_k_max": np.fmax.reduce([own.pareto_k_max for own in members]),
        "pareto_k_high": sums["pareto_k_high"],
        "waic": -2 * (sums["lppd"] - sums["p_waic"]),
        "p_waic": sums["p_waic"],
        "dic": sums["deviance"] + sums["p_dic"],
        "p_dic": sums["p_dic"],
        "bpic": sums["deviance"] + 2 * sums["p_dic"],
        "converged": np.all([own.converged for own in members], 0),
    }


def _scored_in_input_order(study: Study, person: Person) -> np.ndarray:
    scored = np.flatnonzero(study.scored(person))
    return scored[np.argsort(person.rows[scored])]


def _pointwise(study: Study, person: Person, values: np.ndarray, channel: Channel) -> Pointwise:
    trials = _scored_in_input_order(study, person)
    found = np.empty((len(values), len(trials)), np.float32)  # single precision halves the memory

    def score(draws: np.ndarray) -> None:
        found[draws] = study.trace(person, values[draws])["log_likelihood"][:, trials]

    in_threads(score, in_chunks(person, np.arange(len(values))), channel)
    shares = in_threads(pointwise, np.array_split(found, channel.threads, axis=1), channel)
    return Pointwise(*np.concatenate(shares, axis=1))


def _score_person(stores: Sequence[Store], draws: int, index: int, channel: Channel) -> Scores:
    sums, elpds, worst = [], [], []
    for store in stores:
        study, person = store.study, store.study.people[index]
        totals = store.person_draws(person, ["log_likelihood"])["log_likelihood"]
        if totals.size < LEAST_DRAWS:
            raise InputError(
                f"{store.folder} has {totals.size} draws a person; comparing needs {LEAST_DRAWS}"
            )
        values = thinned_values(store, person, min(draws, totals.size))
        found = _pointwise(study, person, values, channel)
        # On a curved ridge the posterior mean fits worse than the draws do, so the best draw may stand in.
        at_centre = np.nansum(study.trace(person, _centre(study, person, values))["log_likelihood"])
        sums.append(
            {
                "trials": len(found.lppd),
                "elpd_loo": found.elpd_loo.sum(),
                "lppd": found.lppd.sum(),
                "p_waic": found.p_waic.sum(),
                "pareto_k_high": (found.pareto_k > reliable_k(len(values))).sum(),
                "deviance": -2 * totals.mean(),
                "p_dic": 2 * (max(at_centre, totals.max()) - totals.mean()),
            }
        )
        elpds.append(found.elpd_loo)
        worst.append(found.pareto_k.max() if len(found.lppd) else np.nan)
    return Scores(
        person.participant,
        {name: np.array([own[name] for own in sums]) for name in sums[0]},
        np.array(elpds) @ np.transpose(elpds),
        np.array(worst),
        np.array([store.converged(store.study.people[index]) for store in stores]),
    )


def _centre(study: Study, person: Person, values: np.ndarray) -> np.ndarray:
    """The posterior mean on the link scale."""
    centre = values[:1].copy()
    for parameter in study.free:
        index, link = study.names.index(parameter.name), study.link(person, parameter.name)
        centre[:, index] = link.natural(link.linked(values[:, index]).mean(keepdims=True))
    return centre


def _require_same_trials(stores: Mapping[str, Store]) -> None:
    (first, reference), *others = ((name, store.study) for name, store in stores.items())
    for name, study in others:
        if problem := _difference(reference, study):
            raise InputError(
                f"{first!r} and {name!r} did not score the same trials, so they cannot be compared: {problem}"
            )


def outcome_columns(study: Study) -> list[str]:
    return [name for name in study.model.outcome_columns() if name in study.people[0].columns]


def _censoring(study: Study) -> dict[str, float | None]:
    return {
        "options.deadline": study.model.deadline,
        "the upper bound on RTs (in data.score_where)": study.model.censored_at,
        "the lower bound on RTs (data.rt_min, or one in data.score_where)": study.rt_min,
    }


def _difference(one: Study, other: Study) -> str | None:
    # A density of rt and one of log(rt) differ by a Jacobian, however well either fits.
    ours, theirs = (each.model.outcome_scale or " and ".join(outcome_columns(each)) for each in (one, other))
    if ours != theirs:
        return f"one is a model of {ours!r}, the other of {theirs!r}"
    for setting, own in _censoring(one).items():
        if own != _censoring(other)[setting]:
            times = (f"{time:g} s" if time else "none" for time in (own, _censoring(other)[setting]))
            return f"{setting} is {' against '.join(times)}"
    shared = [name for name in outcome_columns(one) if name in outcome_columns(other)]
    labels = [
        {(person.participant, person.condition or "") for person in study.people} for study in (one, other)
    ]
    if unshared := labels[0] ^ labels[1]:
        participant, condition = min(unshared)
        where = f" in condition {condition!r}" if condition else ""
        return f"only one has participant {participant!r}{where}"
    for a, b in zip(one.people, other.people, strict=True):
        first, second = _scored_in_input_order(one, a), _scored_in_input_order(other, b)
        if len(first) != len(second):
            return (
                f"{len(first):,} trials of {a.participant!r} against {len(second):,}. Give them the same"
                " data.exclude, data.keep_rows and data.score_where"
            )
        for name in shared:
            left, right = _readable(a, name)[first], _readable(b, name)[second]
            if (unequal := (left != right) & ((left == left) | (right == right))).any():
                where = a.origins.place(int(a.rows[first[unequal.argmax()]]))
                return f"the {name} of {a.participant!r} differs, first at {where}"
    return None


def _readable(person: Person, name: str) -> np.ndarray:
    values = person.columns[name]
    return np.array([*person.levels[name], ""])[values] if name in person.levels else values
