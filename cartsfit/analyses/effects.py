"""The effects of the formulas' terms, and the correlations between people's coefficients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cartsfit.analyses.bayes_factors import savage_dickey
from cartsfit.analyses.groups import average_people, group_link
from cartsfit.analyses.thinning import for_everyone, thinned_draws
from cartsfit.design.group import INTERCEPT
from cartsfit.design.recoding import values_from_coefficients
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats

if TYPE_CHECKING:
    from cartsfit.design.submodel import Submodel
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

Row = dict[str, Any]
_MOST_DRAWS, _AVERAGED_DRAWS = 20_000, 4000
_STATISTICS = dict.fromkeys(("mean", "sd", "median", "hpd_low", "hpd_high", "pct_above_zero"), float)
_DIAGNOSTICS = {
    **dict.fromkeys(("rhat", "ess_bulk", "ess_tail", "contraction"), float),
    **dict.fromkeys(("mostly_prior", "prior_conflict", "converged"), "boolean"),
}
EFFECT_COLUMNS = {
    **dict.fromkeys(("parameter", "term", "role"), "string"),
    **_STATISTICS,
    "bayes_factor": float,
    "bayes_factor_bound": "string",
    **dict.fromkeys(("pct_in_rope", "step", "natural_median", "natural_low", "natural_high"), float),
    **_DIAGNOSTICS,
    "name": "string",
    "leading": "boolean",
}
_PAIR = ("parameter_a", "term_a", "parameter_b", "term_b")
CORRELATION_COLUMNS = {**dict.fromkeys(_PAIR, "string"), **_STATISTICS, **_DIAGNOSTICS, "name": "string"}


def effect_tables(store: Store, units: pd.DataFrame, jobs: int | None) -> dict[str, pd.DataFrame]:
    """`units` are the summary rows that were stored with the units. A table may have no rows."""
    effects: list[Row] = []
    correlations: list[Row] = []
    sampled = units[units["level"] == "group"]
    for unit in store.units if len(sampled) else ():
        study, subgroup = store.study.subset(unit.people), Subgroup.of(unit.people[0])
        summary = subgroup.rows(sampled).set_index("parameter").to_dict("index")
        effects += _pooled_rows(study, store, summary)
        correlations += [
            {
                **summary[each.name],
                **dict(zip(_PAIR, (each.parameter, each.term, *each.other), strict=True)),
                "name": each.name,
            }
            for each in study.group_parameters
            if each.other
        ]
    effects += _unpooled_rows(store, jobs)
    place = dict.fromkeys(Subgroup.of(store.study.people[0]).columns(), "string")
    return {
        name: pd.DataFrame(rows, columns=[*place, *columns]).astype(place | columns)
        for name, rows, columns in (
            ("effects", effects, EFFECT_COLUMNS),
            ("correlations", correlations, CORRELATION_COLUMNS),
        )
    }


def _pooled_rows(study: Study, store: Store, summary: Mapping[Any, Row]) -> Iterator[Row]:
    population, stored = study.unit_design.population, store.group_draws(*Subgroup.of(study.people[0]))
    draws = {name: _at_most(values, _MOST_DRAWS) for name, values in stored.items()}
    factors = _bayes_factors(study, store, draws)
    for submodel in population.submodels:
        terms, name = submodel.terms, submodel.choice.name
        own = {(each.term, each.role): each for each in population.parameters if each.parameter == name}
        effects = np.zeros((len(terms.columns), len(next(iter(draws.values())))))
        effects[submodel.effects] = [
            draws[own[terms.columns[index], "mean"].name] for index in submodel.effects
        ]
        natural = _natural(submodel, group_link(study, study.people, name), effects)
        for term in dict.fromkeys([INTERCEPT, *terms.columns, *terms.parts]):
            rows = {role: own.get((term, role)) for role in ("mean", "average", "sd")}
            # Results of format 1 hold no averages.
            rows["average"] = rows["average"] or (
                None if study.model.format_1 and submodel.choice.has_terms else rows["mean"]
            )
            for role, each in rows.items():
                if each is None:
                    continue
                row = {**summary[each.name], "parameter": name, "term": term, "role": role, "name": each.name}
                row["leading"] = role == "average" if each.is_location else each.leading
                if each.is_location and not np.isnan(row["hpd_low"]):
                    row |= factors.get(each.name, {}) | _size(submodel, term, draws[each.name])
                if role == "average" and term in natural:
                    row |= _natural_columns(Estimate(natural[term], np.array(not np.isnan(row["hpd_low"]))))
                yield row


def _at_most(draws: Floats, most: int) -> Floats:
    return spread_evenly(draws.ravel(), min(draws.size, most))


def _is_effect(submodel: Submodel, term: str) -> bool:
    """As opposed to an intercept or a cell's mean, for which 0 is nothing special."""
    terms = submodel.terms
    return term in terms.columns and not terms.column_coding.is_level[terms.columns.index(term)]


def _bayes_factors(study: Study, store: Store, draws: Mapping[str, Floats]) -> dict[str, Row]:
    population = study.unit_design.population
    submodels = {each.choice.name: each for each in population.submodels}
    tested = [_is_effect(submodels[each.parameter], each.term) for each in population.locations]
    if not any(tested):
        return {}
    # The effects' conditional sees people only through their projection on the covariates.
    prior = study.population_prior()
    basis, covariates = np.linalg.qr(prior.covariates)
    projected = 0.0
    for person, row in zip(study.people, basis, strict=True):
        own = {
            name: _at_most(values, _MOST_DRAWS)
            for name, values in store.person_draws(person, study.names).items()
        }
        projected = projected + row[:, None, None] * study.pooled_coordinates(person, own)
    weights = population.location_weights[tested]
    conditionals = replace(prior, covariates=covariates).conditional_effects(
        np.asarray(projected), population.unname(draws), weights
    )
    priors = weights @ prior.mean, prior.variances(weights)
    names = [each.name for each, chosen in zip(population.locations, tested, strict=True) if chosen]
    return {
        name: {"bayes_factor": factor, "bayes_factor_bound": "at least" if is_bound else None}
        for name, (factor, is_bound) in zip(
            names, map(savage_dickey, *priors, *conditionals, strict=True), strict=True
        )
    }


def _size(submodel: Submodel, term: str, draws: Floats) -> Row:
    if not _is_effect(submodel, term):
        return {}
    step, rope = submodel.terms.steps[submodel.terms.columns.index(term)], submodel.rope(term)
    return {"step": step, "pct_in_rope": 100 * np.mean(np.abs(step * draws) < rope) if rope else np.nan}


def _natural(submodel: Submodel, link: Link, effects: Floats) -> dict[str, Floats]:
    """By term, from effects[column, draw]: a level, or the change over a main effect's step."""
    terms = submodel.terms
    averages, centre = terms.column_coding.averaging @ effects, terms.column_means @ effects
    found = {INTERCEPT: link.natural(centre)}
    for index, term in enumerate(terms.columns):
        if terms.column_coding.is_level[index]:
            found[term] = link.natural(averages[index])
        elif not np.isnan(terms.step_starts[index]).any():
            start = centre + terms.step_starts[index] @ averages
            found[term] = link.natural(start + terms.steps[index] * averages[index]) - link.natural(start)
    return found


def _natural_columns(estimate: Estimate) -> Row:
    found = estimate.describe()
    return {
        f"natural_{name.removeprefix('hpd_')}": float(found[name])
        for name in ("median", "hpd_low", "hpd_high")
    }


def _unpooled_rows(store: Store, jobs: int | None) -> Iterator[Row]:
    """A group's average of the coefficients that its people have on their own, with a t interval."""
    study = store.study
    keys = [
        (each.choice.name, term, role)
        for each in _with_unpooled_terms(study, study.people[0])
        for term, coefficient in zip(each.terms.parts, each.coefficients, strict=True)
        if not coefficient.pooled and coefficient.fixed is None
        for role in (
            ("mean",) if each.pooled.any() or study.model.format_1 else ("mean", "average", "natural")
        )
    ]
    if not keys:
        return

    def own_values(person: Person) -> Floats:
        own = _own_effects(study, person, thinned_draws(store, person, _AVERAGED_DRAWS))
        return np.array([own.get(key, np.full(_AVERAGED_DRAWS, np.nan)) for key in keys])

    values = for_everyone(own_values, study.people, jobs)
    groups = average_people(store, pd.DataFrame(keys), _AVERAGED_DRAWS, values)
    members = {Subgroup.of(person): person for person in reversed(study.people)}
    for subgroup, (draws, has_interval) in groups.estimates.items():
        submodels = {each.choice.name: each for each in _with_unpooled_terms(study, members[subgroup])}
        found = dict(zip(keys, map(Estimate, draws, has_interval, strict=True), strict=True))
        for (name, term, role), estimate in found.items():
            if role == "natural":
                continue
            row: Row = {**subgroup.columns(), "parameter": name, "term": term, "role": role}
            row |= {key: float(value) for key, value in estimate.describe().items()}
            row |= _size(submodels[name], term, estimate.draws) if estimate.has_interval else {}
            row |= _natural_columns(found[name, term, "natural"]) if role == "average" else {}
            leading = role == "average" or (name, term, "average") not in found
            yield row | {"converged": groups.converged[subgroup], "leading": leading}


def _with_unpooled_terms(study: Study, person: Person) -> Sequence[Submodel]:
    return [
        each for each in study.design.of(person).submodels if each.choice.has_terms and not each.pooled.all()
    ]


def _own_effects(
    study: Study, person: Person, draws: Mapping[str, Floats]
) -> dict[tuple[str, str, str], Floats]:
    found: dict[tuple[str, str, str], Floats] = {}
    for submodel in _with_unpooled_terms(study, person):
        name, terms = submodel.choice.name, submodel.terms
        linked = [study.linked(person, each.name, draws[each.name]) for each in submodel.coefficients]
        coefficients = np.linalg.solve(values_from_coefficients(submodel), linked).astype(float)
        roles = {"mean": dict(zip(terms.parts, coefficients, strict=True))}
        if terms.parts == terms.columns:
            roles["average"] = dict(
                zip(terms.parts, terms.column_coding.averaging @ coefficients, strict=True)
            )
            roles["natural"] = _natural(submodel, group_link(study, [person], name), coefficients)
        found |= {(name, term, role): values for role, own in roles.items() for term, values in own.items()}
    return found
