"""Comparing fits of the same trials: PSIS-LOO, WAIC, DIC and BPIC."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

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


Case = tuple[str, str | None]  # a participant, and a condition where every fit keeps those apart


@dataclass(frozen=True)
class Scores:
    """One case's totals under each model."""

    participant: str
    sums: dict[str, np.ndarray]  # each (models,); they add up over people
    products: np.ndarray  # (models, models): sums over trials of products of the pointwise elpd
    pareto_k_max: np.ndarray
    converged: np.ndarray


def compare(stores: Mapping[str, Store], folder: Path, draws: int, jobs: int | None) -> pd.DataFrame:
    """The table of `stores`, by model name, that is to lie in `folder`."""
    fits = list(stores.values())
    apart = not any("condition" in store.study.identifiers for store in fits)
    members = {name: _by_case(store.study.people, apart) for name, store in stores.items()}
    _require_same_trials(stores, members)
    cases = _by_case(fits[0].study.as_read, apart)
    work = partial(_score_case, fits, list(members.values()), draws)
    scores = list(in_order(work, list(cases), jobs, lambda case: f"scoring {case[0]!r}"))
    best = int(np.argmax(sum(own.sums["elpd_loo"] for own in scores)))
    models = {
        "model": list(stores),
        "results": [os.path.relpath(store.folder, folder) for store in fits],
        "digest": [store.digest for store in fits],
    }

    places = [Subgroup(people[0].group, condition) for (_, condition), people in cases.items()]
    by_subgroup = defaultdict(list)
    for place, own in zip(places, scores, strict=True):
        by_subgroup[place].append(own)
    parts: list[tuple[str, Mapping[str, Any], str | None, Sequence[Scores]]] = [
        ("overall", dict.fromkeys(places[0].columns()), None, scores),
        *(("group", place.columns(), None, by_subgroup[place]) for place in sorted(by_subgroup)),
        *(
            ("participant", place.columns(), own.participant, [own])
            for place, own in zip(places, scores, strict=True)
        ),
    ]
    return pd.concat(
        pd.DataFrame({"level": level, **labels, "participant": participant, **models, **_total(own, best)})
        for level, labels, participant, own in parts
    ).reset_index(drop=True)


def _by_case(people: Sequence[Person], apart: bool) -> dict[Case, list[Person]]:
    """A fit whose formulas name `condition` has one person where another has one in each condition."""
    cases = defaultdict(list)
    for person in people:
        cases[person.participant, person.condition if apart else None].append(person)
    return dict(cases)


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


def _in_input_order(study: Study, people: Sequence[Person], columns: Iterable[np.ndarray]) -> np.ndarray:
    """Join the people's columns, each of their scored trials."""
    rows = np.concatenate([person.rows[study.scored(person)] for person in people])
    return np.concatenate(list(columns))[np.argsort(rows)]


def _pointwise(study: Study, person: Person, values: np.ndarray, channel: Channel) -> Pointwise:
    trials = np.flatnonzero(study.scored(person))
    found = np.empty((len(values), len(trials)), np.float32)  # single precision halves the memory

    def score(draws: np.ndarray) -> None:
        found[draws] = study.trace(person, values[draws])["log_likelihood"][:, trials]

    in_threads(score, in_chunks(person, np.arange(len(values))), channel)
    shares = in_threads(pointwise, np.array_split(found, channel.threads, axis=1), channel)
    return Pointwise(*np.concatenate(shares, axis=1))


def _score_case(
    stores: Sequence[Store],
    members: Sequence[dict[Case, list[Person]]],
    draws: int,
    case: Case,
    channel: Channel,
) -> Scores:
    sums, elpds, worst, converged = [], [], [], []
    for store, people in zip(stores, (own[case] for own in members), strict=True):
        totals, found = zip(*(_score_person(store, person, draws, channel) for person in people), strict=True)
        sums.append({name: sum(own[name] for own in totals) for name in totals[0]})
        elpds.append(_in_input_order(store.study, people, (own.elpd_loo for own in found)))
        worst.append(np.fmax.reduce(np.concatenate([[np.nan], *(own.pareto_k for own in found)])))
        converged.append(all(map(store.converged, people)))
    by_name = {name: np.array([own[name] for own in sums]) for name in sums[0]}
    return Scores(
        case[0], by_name, np.array(elpds) @ np.transpose(elpds), np.array(worst), np.array(converged)
    )


def _score_person(
    store: Store, person: Person, draws: int, channel: Channel
) -> tuple[dict[str, Any], Pointwise]:
    study, totals = store.study, store.person_draws(person, ["log_likelihood"])["log_likelihood"]
    if totals.size < LEAST_DRAWS:
        raise InputError(f"{store.folder} has {totals.size} draws a person; comparing needs {LEAST_DRAWS}")
    values = thinned_values(store, person, min(draws, totals.size))
    found = _pointwise(study, person, values, channel)
    # On a curved ridge the posterior mean fits worse than the draws do, so the best draw may stand in.
    at_centre = np.nansum(study.trace(person, _centre(study, person, values))["log_likelihood"])
    sums = {
        "trials": len(found.lppd),
        "elpd_loo": found.elpd_loo.sum(),
        "lppd": found.lppd.sum(),
        "p_waic": found.p_waic.sum(),
        "pareto_k_high": (found.pareto_k > reliable_k(len(values))).sum(),
        "deviance": -2 * totals.mean(),
        "p_dic": 2 * (max(at_centre, totals.max()) - totals.mean()),
    }
    return sums, found


def _centre(study: Study, person: Person, values: np.ndarray) -> np.ndarray:
    """The posterior mean on the link scale."""
    centre = values[:1].copy()
    for parameter in study.free:
        index, link = study.names.index(parameter.name), study.link(person, parameter.name)
        centre[:, index] = link.natural(link.linked(values[:, index]).mean(keepdims=True))
    return centre


def _require_same_trials(
    stores: Mapping[str, Store], members: Mapping[str, dict[Case, list[Person]]]
) -> None:
    (first, reference), *others = ((name, store.study) for name, store in stores.items())
    for name, study in others:
        if problem := _other_outcomes(reference, study) or _other_trials(
            reference, study, members[first], members[name]
        ):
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


def _other_outcomes(one: Study, other: Study) -> str | None:
    # A density of rt and one of log(rt) differ by a Jacobian, however well either fits.
    ours, theirs = (each.model.outcome_scale or " and ".join(outcome_columns(each)) for each in (one, other))
    if ours != theirs:
        return f"one is a model of {ours!r}, the other of {theirs!r}"
    for setting, own in _censoring(one).items():
        if own != _censoring(other)[setting]:
            times = (f"{time:g} s" if time else "none" for time in (own, _censoring(other)[setting]))
            return f"{setting} is {' against '.join(times)}"
    return None


def _other_trials(
    one: Study, other: Study, ours: dict[Case, list[Person]], theirs: dict[Case, list[Person]]
) -> str | None:
    if unshared := set(ours) ^ set(theirs):
        participant, condition = min(unshared, key=str)
        where = f" in condition {condition!r}" if condition else ""
        return f"only one has participant {participant!r}{where}"
    for case, people in ours.items():
        for name in (name for name in outcome_columns(one) if name in outcome_columns(other)):
            left, right = _outcomes(one, people, name), _outcomes(other, theirs[case], name)
            if len(left) != len(right):
                return (
                    f"{len(left):,} trials of {case[0]!r} against {len(right):,}. Give them the same"
                    " data.exclude, data.keep_rows and data.score_where"
                )
            if (unequal := (left != right) & ((left == left) | (right == right))).any():
                rows = _in_input_order(one, people, (person.rows[one.scored(person)] for person in people))
                where = people[0].origins.place(int(rows[unequal.argmax()]))
                return f"the {name} of {case[0]!r} differs, first at {where}"
    return None


def _outcomes(study: Study, people: Sequence[Person], name: str) -> np.ndarray:
    values = _in_input_order(study, people, (person.columns[name][study.scored(person)] for person in people))
    return np.array([*people[0].levels[name], ""])[values] if name in people[0].levels else values
