"""One unit's rows of the summary: what its draws say, and how much of that the data determine."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.diagnostics import diagnose
from cartsfit.posterior.summaries import against_prior, prior_share

if TYPE_CHECKING:
    from cartsfit.design.marginals import Marginal
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.trials import Person

# Under this contraction the prior supplies over half of the posterior's precision.
_LEAST_CONTRACTION = 1 - math.sqrt(0.5)
_CONFLICT_TAIL = 0.005
_PRIOR_DRAWS = 4000


def unit_summary(study: Study, result: UnitResult) -> pd.DataFrame:
    """`study` holds the unit's people and no others."""
    rng = np.random.default_rng(0)  # the flags should not depend on the run's seed
    with np.errstate(all="ignore"):  # priors draw absurd values
        tables = [_person_rows(study, result, index, rng) for index in range(len(study.people))]
        return pd.concat([_group_rows(study, result, rng), *tables] if result.group_draws else tables)


def _group_rows(study: Study, result: UnitResult, rng: np.random.Generator) -> pd.DataFrame:
    listed = study.group_parameters
    posterior, prior = (
        np.stack([np.log(draws[each.name]) if each.is_spread else draws[each.name] for each in listed])
        for draws in (result.group_draws, study.draw_prior(study.people[:1], _PRIOR_DRAWS, rng)[1])
    )
    posterior = posterior.reshape(len(listed), -1)
    contraction, place = against_prior(posterior, prior)
    means = np.array([each.role == "mean" for each in listed])
    scales = prior[means].std(1, keepdims=True)
    precision = np.linalg.pinv(np.atleast_2d(np.cov(prior[means] / scales)))
    locations = np.array([each.is_location for each in listed])
    supplied = np.where(locations, prior_share(posterior, posterior[means] / scales, precision), 0)
    # An SD's prior may be at its highest at 0, and a correlation's is flat: a posterior there is no surprise.
    spreads = np.array([each.is_spread for each in listed]) & _peaks_at_floor(np.exp(prior))
    conflict = ((place < _CONFLICT_TAIL) & ~spreads) | (place > 1 - _CONFLICT_TAIL)
    conflict &= np.array([each.role != "correlation" for each in listed])
    draws = {each.name: result.group_draws[each.name] for each in listed}
    several = len(study.people) > 1
    return _rows(study.people[0], None, draws, result, several, contraction, supplied, conflict)


def _peaks_at_floor(prior: np.ndarray) -> np.ndarray:
    """Whether each row's density is about as high next to 0 as it is further up."""
    lowest, low = np.quantile(prior, [0.02, 0.2], axis=-1)
    return lowest < 0.2 * low


def _person_rows(study: Study, result: UnitResult, index: int, rng: np.random.Generator) -> pd.DataFrame:
    person = study.people[index]
    sampled = {name: values[index] for name, values in result.draws.items() if name != "log_likelihood"}
    shape = result.draws["log_likelihood"].shape[1:]
    fixed = {each.name: np.full(shape, each.fixed) for each in study.parameters if each.fixed is not None}
    draws = {name: (fixed | sampled)[name] for name in [*study.names, *sampled]}
    # What is known without this person's data: for a pooled parameter, the fitted group's distribution.
    values = study.person_prior(person, result.group_draws, _PRIOR_DRAWS, rng)
    prior = dict(zip(study.names, values.T, strict=True)) | study.ratios(person, values)
    posterior = {name: values.ravel() for name, values in draws.items()}

    # Each is judged on the scale that its prior is written on.
    lowest, highest = dict.fromkeys(draws, 0.0), dict.fromkeys(draws, 1.0)
    unpooled, curvatures = {}, []
    for parameter in study.free:
        name, marginal = parameter.name, study.marginal(person, parameter.name)
        if not parameter.pooled:
            unpooled[name] = marginal.link.linked(posterior[name])
            curvatures.append(_curvature(marginal, unpooled[name]))
            # These priors are at their highest on the range's floor, so a posterior there is no surprise.
            flat = marginal.prior.family in ("half_normal", "half_t", "uniform")
            lowest[name] = 0 if flat and marginal.link.low == parameter.link.low else _CONFLICT_TAIL
            highest[name] = 1 - _CONFLICT_TAIL
        if marginal.is_linked:
            posterior[name], prior[name] = map(marginal.link.linked, (posterior[name], prior[name]))
    contraction, place = against_prior(
        *(np.stack([one[name] for name in draws]) for one in (posterior, prior))
    )
    conflict = (place < list(lowest.values())) | (place > list(highest.values()))
    coordinates = np.reshape(list(unpooled.values()), (-1, math.prod(shape)))
    supplied = prior_share(np.stack(list((posterior | unpooled).values())), coordinates, np.diag(curvatures))
    return _rows(person, person.participant, draws, result, True, contraction, supplied, conflict)


def _curvature(marginal: Marginal, linked: np.ndarray, step: float = 0.01) -> float:
    """The prior's precision where the posterior lies, on the link scale."""
    points = linked[:: 1 + len(linked) // 500] + np.array([[-step], [0], [step]])
    below, at, above = marginal.log_density_linked(points, marginal.link.natural(points))
    return max(float(np.mean(2 * at - below - above)) / step**2, 0)


def _rows(
    person: Person,
    participant: str | None,
    draws: dict[str, np.ndarray],
    result: UnitResult,
    has_interval: bool,
    contraction: np.ndarray,
    supplied_by_prior: np.ndarray,
    conflict: np.ndarray,
) -> pd.DataFrame:
    stacked = np.stack(list(draws.values()))
    found = diagnose(stacked, result.populations)
    varies = np.ptp(stacked, (1, 2)) > 0
    return pd.DataFrame(
        {
            "level": "group" if participant is None else "participant",
            **Subgroup.of(person).columns(),
            "participant": participant,
            "parameter": list(draws),
            **Estimate(stacked.reshape(len(stacked), -1), np.array(has_interval)).describe(),
            "rhat": found.rhat,
            "ess_bulk": found.ess_bulk,
            "ess_tail": found.ess_tail,
            "contraction": contraction,
            "mostly_prior": varies & ((contraction < _LEAST_CONTRACTION) | (supplied_by_prior > 0.5)),
            "prior_conflict": conflict,
            "converged": bool(result.verdict.converged),
        }
    )
