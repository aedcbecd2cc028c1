"""One unit's rows of the summary: what its draws say, and how much of that the data determine."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cartsfit.posterior.diagnostics import diagnose
from cartsfit.posterior.summaries import against_prior, describe, spread_evenly
from cartsfit.store.frames import frame, place, stack

if TYPE_CHECKING:
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.trials import Person

# Under this contraction the prior supplies over half of the posterior's precision.
MOSTLY_PRIOR = 1 - math.sqrt(0.5)
_CONFLICT_TAIL = 0.005
_PRIOR_DRAWS = 4000


def unit_summary(study: Study, result: UnitResult) -> pa.Table:
    """`study` holds the unit's people and no others."""
    rng = np.random.default_rng(0)  # the flags should not depend on the run's seed
    tables = [_person_rows(study, result, index, rng) for index in range(len(study.people))]
    return stack([_group_rows(study, result, rng), *tables] if result.group_draws else tables)


def _group_rows(study: Study, result: UnitResult, rng: np.random.Generator) -> pa.Table:
    names = list(result.group_draws)
    _, prior = study.draw_prior(study.people[:1], _PRIOR_DRAWS, rng)

    def scaled(name: str, values: np.ndarray) -> np.ndarray:
        return np.log(values.ravel()) if name.endswith("_sigma") else values.ravel()

    contraction, share = against_prior(
        *(np.stack([scaled(name, draws[name]) for name in names]) for draws in (result.group_draws, prior))
    )
    conflict = np.minimum(share, 1 - share) < _CONFLICT_TAIL
    return _rows(study.people[0], None, dict(result.group_draws), result, contraction, conflict)


def _person_rows(study: Study, result: UnitResult, index: int, rng: np.random.Generator) -> pa.Table:
    person = study.people[index]
    sampled = {name: values[index] for name, values in result.draws.items() if name != "log_likelihood"}
    shape = result.draws["log_likelihood"].shape[1:]
    fixed = {each.name: np.full(shape, each.fixed) for each in study.parameters if each.fixed is not None}
    draws = {name: (fixed | sampled)[name] for name in [*study.names, *sampled]}
    prior = _person_prior(study, person, result, rng)
    posterior = {name: values.ravel() for name, values in draws.items()}

    # Each is judged on the scale that its prior is written on.
    lowest, highest = dict.fromkeys(draws, 0.0), dict.fromkeys(draws, 1.0)
    for parameter in study.free:
        name, marginal = parameter.name, study.marginal(person, parameter.name)
        if marginal.is_linked:
            posterior[name], prior[name] = map(marginal.link.linked, (posterior[name], prior[name]))
        if not parameter.pooled:
            # These priors are at their highest on the range's floor, so a posterior there is no surprise.
            flat = marginal.prior.family in ("half_normal", "uniform")
            lowest[name] = 0 if flat and marginal.link.low == parameter.link.low else _CONFLICT_TAIL
            highest[name] = 1 - _CONFLICT_TAIL
    contraction, share = against_prior(
        *(np.stack([one[name] for name in draws]) for one in (posterior, prior))
    )
    conflict = (share < list(lowest.values())) | (share > list(highest.values()))
    return _rows(person, person.participant, draws, result, contraction, conflict)


def _person_prior(
    study: Study, person: Person, result: UnitResult, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """What is known without this person's data: for a pooled parameter, the fitted group's distribution."""
    values = study.draw_prior([person], _PRIOR_DRAWS, rng)[0][0]
    for index, parameter in enumerate(study.parameters):
        if parameter.pooled:
            mu, sigma = (
                spread_evenly(result.group_draws[f"{parameter.name}_{part}"].ravel(), _PRIOR_DRAWS)
                for part in ("mu", "sigma")
            )
            values[:, index] = study.natural(person, parameter.name, rng.normal(mu, sigma))
    with np.errstate(all="ignore"):
        return dict(zip(study.names, values.T, strict=True)) | study.ratios(person, values)


def _rows(
    person: Person,
    participant: str | None,
    draws: dict[str, np.ndarray],
    result: UnitResult,
    contraction: np.ndarray,
    conflict: np.ndarray,
) -> pa.Table:
    stacked = np.stack(list(draws.values()))
    found = diagnose(stacked, result.populations)
    return frame(
        {
            "level": "group" if participant is None else "participant",
            **place(person.group, person.condition),
            "participant": participant,
            "parameter": list(draws),
            **describe(stacked.reshape(len(stacked), -1)),
            "rhat": found.rhat,
            "ess_bulk": found.ess_bulk,
            "ess_tail": found.ess_tail,
            "contraction": contraction,
            "mostly_prior": contraction < MOSTLY_PRIOR,
            "prior_conflict": conflict,
            "converged": bool(result.verdict.converged),
        }
    )
