"""Mistakes in the true values of a `simulate` block. One that passed would plan another study."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cartsfit.design.choices import Choice
from cartsfit.design.group import INTERCEPT
from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.models.sequential import CONTAMINANT
from cartsfit.spec.validation import suggest


def check_truth(plan: Study) -> None:
    asked = plan.spec.simulate
    owners: dict[str, Any] = {f"simulate.groups.{label}": each for label, each in asked.groups.items()}
    values = {f"{key}.values": each.values for key, each in {"simulate": asked, **owners}.items()}
    others = {"simulate.spread": asked.spread} | {f"{key}.shift": each.shift for key, each in owners.items()}
    labels = {person.condition or "" for person in plan.as_read}
    for owner, each in {"simulate": asked, **owners}.items():
        for label, change in each.conditions.items():
            if not change.shift and not change.spread:
                continue
            key = f"{owner}.conditions.{label}"
            _require(f"{owner}.conditions", "condition", label, labels)
            if "condition" in plan.identifiers:
                raise InputError(f"{key}: a formula names condition, so this goes under simulate.effects")
            others |= {f"{key}.shift": change.shift, f"{key}.spread": change.spread}

    # Parameters that the options have dropped are no mistake.
    models = (each for each in plan.model.parameters if not each.outcome)
    dropped = (CONTAMINANT, *models) if plan.model.outcomes else models
    known = {each.name: each for each in (*dropped, *plan.parameters)}
    for key, numbers in (values | others).items():
        for name, number in numbers.items():
            _require(key, "parameter", name, known)
            if key in values and not known[name].allows(number):
                raise InputError(f"{key}.{name}: should be {known[name].valid_range}, not {number:g}")
            if key in values and plan.design.slopes.get(name, "outcome") != "outcome":
                raise InputError(f"{key}.{name}: a slope's mean goes under simulate.effects")
    choices = {each.name: each for each in plan.design.choices}
    valued = {name for numbers in values.values() for name in numbers}
    for name, effects in asked.effects.items():
        if name == "outcome" and name not in choices:
            raise InputError("simulate.effects: name the parameter and its term, as in {alpha: {age: -0.01}}")
        _require("simulate.effects", "parameter", name, choices)
        _check_effects(plan, choices[name], effects, valued)
    for one, partners in asked.correlations.items():
        for other in partners:
            for name in (one, other):
                _require("simulate.correlations", "parameter", name, plan.names)
            if one in asked.correlations.get(other, {}):
                raise InputError(
                    f"simulate.correlations: give {one!r} with {other!r} once, and neither with itself"
                )


def _require(key: str, kind: str, name: str, known: Iterable[str], advice: str = "") -> None:
    if name not in known:
        hint = suggest(name, known) or f" (it has: {', '.join(filter(None, known)) or 'none'})"
        raise InputError(f"{key}: there is no {kind} {name!r}{hint}{advice}")


def _check_effects(plan: Study, choice: Choice, effects: Mapping[str, float], valued: set[str]) -> None:
    key = "simulate.effects" + ("" if choice.parameter.outcome else f".{choice.name}")
    if not choice.has_terms:
        raise InputError(
            f"{key}: {choice.name} has no terms. Give it parameters.{choice.name}.formula; a difference that"
            " the fit should not assume is a group's or a condition's 'shift'"
        )
    found = [
        one.terms for unit in plan.design.units.values() for one in unit.submodels if one.choice is choice
    ]
    columns = dict.fromkeys(name for terms in found for name in terms.columns)
    for term in effects:
        reference = ". The first label in alphabetical order is the reference" * ("[T." in term)
        _require(key, "term", term, columns, reference)
        if choice.value_name(term) in valued:
            raise InputError(f"{key}.{term}: simulate.values sets it too. Give one of the two")
        if term in choice.written.terms and choice.written.terms[term].fixed is not None:
            raise InputError(f"{key}.{term}: the spec fixes it")
    cells = {
        name for terms in found for name in np.array(terms.columns)[terms.column_coding.is_level].tolist()
    }
    if cells & set(effects) and not choice.parameter.outcome:
        if choice.value_name(INTERCEPT) in valued:
            raise InputError(
                f"{key}: simulate.values sets the level of {choice.name} too. Give one of the two"
            )
        if lacking := sorted(cells - set(effects)):
            raise InputError(
                f"{key}: with no intercept, give every cell's mean or none: {lacking[0]!r} lacks one"
            )
