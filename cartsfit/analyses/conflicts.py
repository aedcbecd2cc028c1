"""Where a group's people lie in the prior of its means and effects.

A prior that is far from the people need not give way. The mean can stay where the prior has it while the SD
between people grows to reach them, and then the mean's own posterior shows no conflict.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from cartsfit.posterior.averages import t_draws
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.spec.priors import Floats

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study

_DRAWS = 400


def places_of_people(study: Study, draws: Mapping[str, Floats], rng: np.random.Generator) -> dict[str, float]:
    """For each of a unit's locations, the share of its prior under the people's least-squares estimate.

    `draws` are [person, chain, draw]. The estimate's own error counts, so few or unlike people say little.
    """
    prior, population, count = study.population_prior(), study.unit_design.population, len(study.people)
    fixed = {study.names[place]: np.full((count, _DRAWS), value) for place, value in study.fixed_values}
    values = fixed | {
        each.name: spread_evenly(draws[each.name].reshape(count, -1), _DRAWS) for each in study.free
    }
    people = study.unit_design.pooled_coordinates(
        np.stack([values[name] for name in study.names], axis=1), study.names, study.links_of
    )
    # A coordinate's covariates are orthogonal, with a mean square of 1.
    coordinate, column = prior.effects.T
    estimates = np.tensordot(prior.covariates.T, people, 1)[column, coordinate] / count
    freedom = count - np.bincount(coordinate)[coordinate]
    squares = np.square(people - prior.means(estimates)).sum(axis=0)[coordinate]
    errors = np.sqrt(squares / (count * np.maximum(freedom, 1))[:, None])
    weights = population.location_weights
    noise = np.sqrt(weights**2 @ errors**2) * t_draws(freedom.min(keepdims=True) + 1, _DRAWS, rng)
    scores = (weights @ (estimates - prior.mean[:, None]) + noise).T / np.sqrt(prior.variances(weights))
    places = ndtr(scores).mean(axis=0) if freedom.min() > 0 else np.full(len(weights), 0.5)
    return {each.name: place for each, place in zip(population.locations, places.tolist(), strict=True)}
