"""The spec's formulas, applied to a model and its trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cartsfit.design.choices import choices_of, formula_source, variables_in, written_formulas
from cartsfit.design.parameters import Parameter, with_default_priors
from cartsfit.design.whole import Design, Sample
from cartsfit.errors import InputError
from cartsfit.fitting.units import Unit, members_of
from cartsfit.models.base import Flags, Model
from cartsfit.spec.schema import Spec
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.source import IDENTIFIERS

Variables = Mapping[str, str]  # each column that a formula names, with the key of the spec that does


def variables_of(spec: Spec, model: Model) -> Variables:
    replaced = [name for name, own in spec.parameters.items() if own.formula or own.fixed is not None]
    defaults = {
        formula_source(each): each.formula
        for each in model.parameters
        if each.formula and (each.outcome or each.name not in replaced)
    }
    variables = variables_in(written_formulas(spec) | defaults)
    for name, key in variables.items():
        if name == "participant":
            raise InputError(
                f"{key}: everyone has coefficients of their own, so 'participant' cannot be a term"
            )
        if name in model.outcomes:
            raise InputError(f"{key}: {name!r} is an outcome of the model, so it cannot predict a parameter")
    return variables


def columns_for(variables: Variables, read: Sequence[Column], source: Source) -> list[Column]:
    """Those that the files have, and that the model does not read itself."""
    known = {*IDENTIFIERS, *(column.name for column in read)}
    return [
        Column(name, "auto", nullable=True) for name in variables if name not in known and source.has(name)
    ]


def refuse_unknown(variables: Variables, model: Model, person: Person, source: Source) -> None:
    known = (*IDENTIFIERS, *model.formula_rows(person, variables).columns)
    unread = [name for name in variables if name not in known]
    described = model.describe(person) if unread else {}
    for name in unread:
        if name not in described:
            also = f". The model also gives {', '.join(described)}" if described else ""
            raise InputError(f"{variables[name]}: {source.missing(name)}{also}")


def default_pooling(model: Model, trials: Trials) -> str:
    sizes = Counter((person.group, person.condition) for person in trials.people).values()
    return model.pooling if max(sizes) > 1 and min(sizes) >= model.least_pooled else "none"


def design_of(spec: Spec, model: Model, variables: Variables, scored: Mapping[Person, Flags]) -> Design:
    """The model has been told its pooling."""
    first = next(iter(scored))
    parameters = [*(each for each in model.parameters if each.outcome), *model.active_parameters()]
    parameters = [_with_defaults(model, each, first, scored[first]) for each in parameters]
    rows = {model.formula_rows(person, variables): own for person, own in scored.items()}
    members = [("all", list(rows))] if model.format_1 else members_of(list(rows), model.pooling)
    sample = Sample(
        {repr(Unit(name, tuple(people), 0).label): people for name, people in members},
        {person: own.repeat(len(person.rows) // len(own)) for person, own in rows.items()},
        model.describe,
        model.format_1,
    )
    correlations = spec.correlations or ("none" if model.published else "own")
    return Design(choices_of(parameters, spec, model.pooling, variables), model.pooling, correlations, sample)


def _with_defaults(model: Model, parameter: Parameter, person: Person, scored: Flags) -> Parameter:
    if model.segment is None:  # trials have no history, so each can have its own values
        parameter = replace(parameter, by_trial=True)
    if model.published:
        return parameter
    link = model.link(person, scored, parameter)
    is_everyones = link == model.link(person, np.zeros_like(scored), parameter)
    return with_default_priors(parameter, link if is_everyones else None)
