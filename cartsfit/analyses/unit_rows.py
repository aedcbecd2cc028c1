"""One unit's rows of the summary: what its draws say, and how much of that the data determine."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartsfit.analyses.conflicts import places_of_people
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Estimate
from cartsfit.posterior.diagnostics import diagnose
from cartsfit.posterior.summaries import against_prior, prior_share
from cartsfit.posterior.valleys import spans_modes
from cartsfit.sampler.threads import spare

if TYPE_CHECKING:
    from cartsfit.design.marginals import Marginal
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.trials import Person

# Under this contraction the prior supplies over half of the posterior's precision.
_LEAST_CONTRACTION = 1 - math.sqrt(0.5)
_CONFLICT_TAIL = 0.005
_PRIOR_DRAWS = 4000
_MOST_THREADS = 4  # about half of a person's time is Python's
_HIGHEST_AT_FLOOR = ("half_normal", "half_t", "uniform")  # so a posterior there is no surprise


def unit_summary(study: Study, result: UnitResult) -> pd.DataFrame:
    """`study` holds the unit's people and no others."""

    def rows(index: int | None) -> pd.DataFrame:
        rng = np.random.default_rng(0)  # the flags should not depend on the run's seed
        return _group_rows(study, result, rng) if index is None else _person_rows(study, result, index, rng)

    group = [None] if result.group_draws else []
    with np.errstate(all="ignore"):  # priors draw absurd values
        return pd.concat(spare().map(rows, [*group, *range(len(study.people))], _MOST_THREADS))


def absent_slopes(study: Study, person: Person) -> set[str]:
    """Those of other units alone. They are stored as 0, which is no estimate."""
    return set(study.design.slopes) - set(study.design.of(person).coefficients)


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
    coefficients = {each.choice.name: each.coefficients for each in study.unit_design.submodels}
    may_be_tiny = np.array(
        [
            each.is_spread
            and all(
                one.sigma.family in _HIGHEST_AT_FLOOR and one.sigma.support[0] == 0
                for one in coefficients[each.parameter]
                if one.pooled and each.value in (one.name, None)
            )
            for each in listed
        ]
    )
    conflict = ((place < _CONFLICT_TAIL) & ~may_be_tiny) | (place > 1 - _CONFLICT_TAIL)
    conflict &= np.array([each.role != "correlation" for each in listed])  # whose prior is flat
    people = places_of_people(study, result.draws, rng)
    conflict |= [abs(people.get(each.name, 0.5) - 0.5) > 0.5 - _CONFLICT_TAIL for each in listed]
    draws = {each.name: result.group_draws[each.name] for each in listed}
    several = len(study.people) > 1
    return _rows(study.people[0], None, draws, result, several, contraction, supplied, conflict)


def _person_rows(study: Study, result: UnitResult, index: int, rng: np.random.Generator) -> pd.DataFrame:
    person = study.people[index]
    sampled = {name: values[index] for name, values in result.draws.items() if name != "log_likelihood"}
    shape = result.draws["log_likelihood"].shape[1:]
    fixed = {each.name: np.full(shape, each.fixed) for each in study.parameters if each.fixed is not None}
    absent = absent_slopes(study, person)
    draws = {name: (fixed | sampled)[name] for name in [*study.names, *sampled] if name not in absent}
    # What is known without this person's data: for a pooled parameter, the fitted group's distribution.
    values = study.person_prior(person, result.group_draws, _PRIOR_DRAWS, rng)
    prior = dict(zip(study.names, values.T, strict=True)) | study.ratios(person, values)
    posterior = {name: values.ravel() for name, values in draws.items()}

    # Each is judged on the scale that its prior is written on.
    lowest, highest = dict.fromkeys(draws, 0.0), dict.fromkeys(draws, 1.0)
    unpooled, curvatures = {}, []
    for parameter in (each for each in study.free if each.name not in absent):
        name, marginal = parameter.name, study.marginal(person, parameter.name)
        if not parameter.pooled:
            unpooled[name] = marginal.link.linked(posterior[name])
            curvatures.append(_curvature(marginal, unpooled[name]))
            flat = marginal.prior.family in _HIGHEST_AT_FLOOR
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
    described = Estimate(stacked.reshape(len(stacked), -1), np.array(has_interval)).describe()
    varies = np.ptp(stacked, (1, 2)) > 0
    return pd.DataFrame(
        {
            "level": "group" if participant is None else "participant",
            **Subgroup.of(person).columns(),
            "participant": participant,
            "parameter": list(draws),
            **described,
            "spans_modes": spans_modes(stacked, described["hpd_low"], described["hpd_high"]),
            "rhat": found.rhat,
            "ess_bulk": found.ess_bulk,
            "ess_tail": found.ess_tail,
            "contraction": contraction,
            "mostly_prior": varies & ((contraction < _LEAST_CONTRACTION) | (supplied_by_prior > 0.5)),
            "prior_conflict": conflict,
            "converged": bool(result.verdict.converged),
        }
    )
