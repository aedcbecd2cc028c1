"""Between the effects that a simulation asks for and people's values. All is on the link scale."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cartsfit.design.recoding import values_from_coefficients
from cartsfit.design.submodel import Submodel
from cartsfit.design.unit import UnitDesign
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person

Effects = Mapping[str, Mapping[str, float]]  # by parameter and term, in the formula's own coding


def mean_values(
    unit: UnitDesign, people: Sequence[Person], centres: Mapping[str, float], effects: Effects
) -> dict[str, Floats]:
    """The mean of each free coefficient's value, for each person.

    A parameter's centre is its mean at the unit's average predictors. It sets the intercept, or the cell
    means, unless `effects` gives them. Other effects default to the model's typical ones, or else to 0.
    """
    means: dict[str, Floats] = {}
    for submodel in unit.submodels:
        terms, given = submodel.terms, effects.get(submodel.choice.name, {})
        given = {
            **given,
            **{
                term: own.fixed
                for term, own in submodel.choice.written.terms.items()
                if own.fixed is not None
            },
        }
        own = np.array(
            [given.get(*each) for each in zip(terms.columns, submodel.typical_effects, strict=True)]
        )
        unset = terms.column_coding.is_level & [term not in given for term in terms.columns]
        if submodel.choice.name in centres and unset.sum() == terms.column_coding.is_level.sum():
            own[unset] += centres[submodel.choice.name] - terms.column_means @ own
        values = (
            values_from_coefficients(submodel)
            @ terms.loadings
            @ (_covariates(unit, submodel, people) * own).T
        )
        means |= {
            one.name: row for one, row in zip(submodel.coefficients, values, strict=True) if one.fixed is None
        }
    return means


def completed(unit: UnitDesign, values: Mapping[str, Floats]) -> dict[str, Floats]:
    """With the value of each parameter that has no intercept, which follows from its slopes."""
    derived = {
        each.choice.name: sum(
            weight * values.get(one.name, one.fixed or 0.0)
            for weight, one in zip(each.centre, each.coefficients, strict=True)
        )
        for each in unit.submodels
        if not each.outcome and len(each.slopes) == len(each.coefficients)
    }
    return {**values, **{name: np.asarray(own) for name, own in derived.items()}}


def true_columns(
    unit: UnitDesign,
    people: Sequence[Person],
    means: Mapping[str, Floats],
    covariance: Callable[[str, str], float],
) -> dict[str, float]:
    """The group's parameters, from each person's means and the covariance of two values about them.

    The effects are the least-squares ones, so the means may hold shifts that `mean_values` did not give.
    """
    population = unit.population
    truth: dict[str, float] = {}
    names = [each.name for each in population.coefficients]
    to_coefficients = np.zeros((len(names), len(names)))
    for submodel in population.submodels:
        own = [names.index(each.name) for each in submodel.coefficients if each.pooled]
        inverse = np.linalg.inv(values_from_coefficients(submodel)[np.ix_(submodel.pooled, submodel.pooled)])
        to_coefficients[np.ix_(own, own)] = inverse
        weights = submodel.terms.loadings[submodel.pooled, None] * _covariates(unit, submodel, people)
        coefficients = inverse @ [means[names[index]] for index in own]
        effects = np.linalg.lstsq(np.concatenate(weights)[:, submodel.effects], coefficients.ravel())[0]
        truth |= {each.name: float(weights @ effects) for each, weights in submodel.locations()}
    between = np.reshape([covariance(one, other) for one in names for other in names], to_coefficients.shape)
    between = to_coefficients @ between @ to_coefficients.T
    for each, weights in zip(population.spreads, population.spread_weights, strict=True):
        truth[each.name] = float(np.sqrt(max(weights @ between @ weights, 0)))
    for each, (i, j) in zip(population.correlations, population.prior.pairs, strict=True):
        truth[each.name] = float(between[i, j] / (np.sqrt(between[i, i] * between[j, j]) or np.nan))
    return truth


def _covariates(unit: UnitDesign, submodel: Submodel, people: Sequence[Person]) -> Floats:
    return submodel.terms.covariates[unit.rows_of(people) if submodel.choice.has_terms else [0] * len(people)]
