"""The features that a model offers to the emulator, as formulas in the coordinates that the sampler walks."""

from functools import partial
from typing import Any

import numpy as np

from cartsfit.fitting.study import Study
from cartsfit.models.base import Model
from cartsfit.models.encoding import patterns_of
from cartsfit.sampler.tape import Tapes
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person

# An emulator's fit grows with the cube of these, and soon costs more than it saves.
_MOST_STRATA, _MOST_SLOPES = 3, 12


def feature_tapes(study: Study) -> Tapes | None:
    """A *stratum*, such as a session, is a person's trials on which the steady parameters are alike.

    Each has features of its own. A slope that varies inside a stratum is a feature as it stands.
    """
    if type(study.model).features is Model.features:
        return None
    strata = [_strata(study, person) for person in study.people]
    if any(len(means) > _MOST_STRATA or varying.sum() > _MOST_SLOPES for means, varying in strata):
        return None
    formulas = [partial(_formula, study, row, *own) for row, own in enumerate(strata)]
    with np.errstate(all="ignore"):
        tapes = Tapes.of(formulas, len(study.unit_design.coordinates))
    return tapes if tapes.parts.any() else None


def _strata(study: Study, person: Person) -> tuple[Floats, Any]:
    """Each stratum's mean weights, as [stratum, slope], and which slopes' weights vary inside one."""
    slopes = study.model.slopes
    weights = slopes.weights(study.model.formula_rows(person, ()))
    steady = np.array([not study.parameter(name).by_trial for name in slopes.parameters], bool)
    distinct, stratum = patterns_of(weights[:, steady])
    if len(distinct) > _MOST_STRATA:
        return distinct, steady
    means = np.array([weights[stratum == each].mean(axis=0) for each in range(len(distinct))])
    return means, ~np.isclose(weights, means[stratum]).all(axis=0)


def _formula(study: Study, row: int, strata: Floats, varying: Any, x: list[Any]) -> list[list[Any]]:
    """The features that all strata share, and then each stratum's."""
    person, design, owners = study.people[row], study.unit_design, study.model.slopes.parameters
    values: list[Any] = [0.0] * len(study.names)
    linked = values.copy()
    for place, value in study.fixed_values:
        values[place], linked[place] = value, float(study.linked(person, study.names[place], np.array(value)))
    for each, own in zip(design.coordinates, x, strict=True):
        place, link = study.names.index(each.name), study.marginal(person, each.name).link
        values[place] = link.natural(own)
        linked[place] = (
            own if link == study.link(person, each.name) else study.linked(person, each.name, values[place])
        )
    for recoding in design.recodings(study.names, lambda name: [study.link(person, name)]):
        before = [linked[place] for place in recoding.places]
        for place, weights in zip(recoding.places, recoding.matrix, strict=True):
            linked[place] = _combined(weights, before)
            values[place] = study.natural(person, study.names[place], linked[place])
    slopes = linked[len(linked) - len(owners) :]

    def of_stratum(weights: Floats) -> list[Any]:
        own = dict(zip(study.names, values, strict=True))
        for name in dict.fromkeys(owners):
            shift = _combined(weights * np.equal(owners, name), slopes)
            own[name] = study.natural(person, name, linked[study.names.index(name)] + shift)
        return list(study.model.features(person, own))

    shared = [
        *(slopes[k] for k in np.flatnonzero(varying)),
        *(own for each, own in zip(design.coordinates, x, strict=True) if not each.pooled),
    ]
    return [shared, *map(of_stratum, strata)]


def _combined(weights: Floats, terms: list[Any]) -> Any:
    return sum(weights[k] * terms[k] for k in np.flatnonzero(np.abs(weights) > 1e-12))
