"""What the groups' rows of a fit's tables estimate, in the population that the people were drawn from."""

import numpy as np
import pandas as pd

from cartsfit.analyses.groups import counted_by_subgroup
from cartsfit.analyses.truth import Truth
from cartsfit.design.unit import key_of
from cartsfit.fitting.study import Study
from cartsfit.models.presentation import Subgroup
from cartsfit.spec.priors import Floats

_PEOPLE_IMAGINED = 500  # in each person's place, and as many mirror images
_DECIMALS = 11  # so that an effect of 0 is 0


def true_groups(truth: Truth, study: Study) -> dict[Subgroup, dict[str, float]]:
    """By the summary's names. `study` holds the simulated trials as they are fitted."""
    averages = _averages(truth, study)
    found = {}
    for subgroup, people in counted_by_subgroup(study).items():
        own = averages[subgroup] | _unpooled_effects(truth, study.subset(people))
        with np.errstate(invalid="ignore", divide="ignore"):  # a median at a bound, or a spread of 0
            own |= _population(truth, study.subset(people)) if study.pooling == "group" else {}
        found[subgroup] = {name: round(float(value), _DECIMALS) + 0.0 for name, value in own.items()}
    return found


def _means(truth: Truth, study: Study) -> pd.DataFrame:
    return pd.DataFrame(truth.means[[truth.places[key_of(one)] for one in study.people]], columns=truth.names)


def _population(truth: Truth, study: Study) -> dict[str, float]:
    """By least squares. A shift that no term takes up is a part of how people differ."""
    unit, means, missed = study.unit_design, _means(truth, study), []
    found: dict[str, float] = {}
    population = unit.population
    for submodel in population.submodels:
        weights = submodel.terms.loadings[submodel.pooled, None] * unit.covariates(submodel, study.people)
        weights = weights[..., submodel.effects]
        own = means[[each.name for each in submodel.coefficients if each.pooled]].to_numpy().T
        effects = np.linalg.pinv(np.concatenate(weights), rtol=0) @ own.ravel()
        found |= {each.name: row @ effects for each, row in submodel.locations()}
        missed += list(np.nan_to_num(own - weights @ effects).round(_DECIMALS))
    if not missed:
        return {}
    loadings = truth.loadings(study.people[0])[
        :, [truth.names.index(each.name) for each in population.coefficients]
    ]
    covariance = loadings.T @ loadings + np.inner(missed, missed) / len(means)
    for each, row in zip(population.spreads, population.spread_weights, strict=True):
        found[each.name] = np.sqrt(max(row @ covariance @ row, 0))
    for each, (i, j) in zip(population.correlations, population.prior.pairs, strict=True):
        found[each.name] = covariance[i, j] / np.sqrt(covariance[i, i] * covariance[j, j])
    return found


def _unpooled_effects(truth: Truth, study: Study) -> dict[str, float]:
    """The averages over the other predictors, of terms that each person has on their own."""
    found = []
    for person, (_, means) in zip(study.people, _means(truth, study).iterrows(), strict=True):
        own: dict[str, float] = {}
        for each in study.design.of(person).submodels:
            if each.slopes and not each.pooled.any():
                averages = each.terms.part_coding.averaging @ means[[one.name for one in each.coefficients]]
                own |= {
                    f"{one.name}_average": value
                    for one, value in zip(each.coefficients, averages, strict=True)
                }
        found.append(own)
    return pd.DataFrame(found).mean().to_dict()


def _averages(truth: Truth, study: Study) -> dict[Subgroup, dict[str, float]]:
    """Of people's natural values and ratios. All share the scores, so equal groups come out equal."""
    members = counted_by_subgroup(study)
    comparable_ratios = study.model.comparable_ratios(members)
    scores: Floats = np.random.default_rng(0).normal(size=(_PEOPLE_IMAGINED, 2 * len(truth.names)))
    scores = np.vstack([scores, -scores]) / np.sqrt(np.square(scores).mean(axis=0))
    found = {}
    for subgroup, people in members.items():
        rows = []
        for person in people:
            coefficients = truth.means[truth.places[key_of(person)]] + scores @ truth.loadings(person)
            values = truth.values_of(study, person, coefficients)
            named = dict(zip(study.names, values.T, strict=True)) | study.ratios(person, values)
            named |= comparable_ratios(person, named) if comparable_ratios else {}
            rows.append({f"{name}_mean": own.mean() for name, own in named.items()})
        found[subgroup] = pd.DataFrame(rows).mean().to_dict()
    return found
