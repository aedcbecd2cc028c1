"""Simulated studies: a design, true values for its people, and the trials that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.fitting.study import Study, load_study
from cartsfit.models.loading import load_model
from cartsfit.models.sequential import CONTAMINANT
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import suggest, validate
from cartsfit.trials import Column, Person, names_in, open_source
from cartsfit.trials.exporting import identifiers_of, labelled
from cartsfit.trials.records import COUNTERS
from cartsfit.trials.source import IDENTIFIERS, MAX_TRIALS

DEFAULT_PEOPLE = 20


@dataclass(frozen=True)
class Simulated:
    study: Study  # its people have the simulated outcomes, so it can be fitted as it is
    values: Floats  # the truth: [person, parameter], on the natural scale

    def truth(self) -> pa.Table:
        """The true values, as `--params` takes them."""
        values = dict(zip(self.study.names, self.values.T, strict=True))
        return pa.table(identifiers_of(self.study.people) | values)


def simulate_study(spec: Spec, rng: np.random.Generator) -> Simulated:
    """The study in the spec's `simulate` block: with groups on the built-in design, else on the data's."""
    study = built_in_design(spec, rng) if spec.simulate.groups else own_design(spec)
    return simulate_outcomes(study, draw_values(study, rng), rng)


def built_in_design(spec: Spec, rng: np.random.Generator, groups: Mapping[str, str] | None = None) -> Study:
    """A study without outcomes. `groups` gives each participant's; default: the spec's."""
    kind, asked = load_model(spec), spec.simulate
    options = validate(kind.Options, spec.options, "options")
    if (asked.games and kind.segment == "block") or (asked.blocks and kind.segment == "game"):
        raise InputError(f"simulate: this model's trials come in {kind.segment}s: write '{kind.segment}s'")
    groups = groups or _numbered_people(spec)
    tables = []
    for participant, group in groups.items():
        design = kind.design(rng, options, segments=asked.blocks or asked.games)
        size = len(next(iter(design.values())))
        if size * len(groups) > MAX_TRIALS:
            raise InputError(
                f"simulate: about {size * len(groups):,} trials is over the limit of {MAX_TRIALS:,}"
            )
        labels = {"participant": participant, "group": group}
        columns = {name: labelled(np.zeros(size, np.int8), [label]) for name, label in labels.items()}
        for name, values in design.items():
            columns[name] = pa.array(values).dictionary_encode() if values.dtype.kind in "UO" else values
        tables.append(pa.table(columns))
    return load_study(spec, table=pa.concat_tables(tables), extra=_kept_columns(spec), planned=True)


def _numbered_people(spec: Spec) -> dict[str, str]:
    sizes = {label: group.people for label, group in spec.simulate.groups.items()} or {"all": DEFAULT_PEOPLE}
    groups = [label for label, size in sizes.items() for _ in range(size)]
    digits = max(2, len(str(len(groups))))
    return {f"s{number:0{digits}}": group for number, group in enumerate(groups, 1)}


def own_design(spec: Spec) -> Study:
    """The spec's own trials. They need no outcomes: the study may still be a plan."""
    planned = not any(map(open_source(spec.data).has, ("rt", "response")))
    return load_study(spec, extra=_kept_columns(spec), planned=planned)


def _kept_columns(spec: Spec) -> list[Column]:
    """What a simulated table needs besides the model's columns, to be fitted as the real one is."""
    data = spec.data
    names = dict.fromkeys(
        [*COUNTERS, *names_in(data.score_where or "1"), *names_in(data.keep_rows or "1"), *data.include]
    )
    ours = (*IDENTIFIERS, "rt", "response")
    return [Column(name, "auto", required=False, nullable=True) for name in names if name not in ours]


def draw_values(study: Study, rng: np.random.Generator) -> Floats:
    """[person, parameter]: normal on the link scale. A person has the same values in every condition."""
    _check_names(study)
    participants = dict.fromkeys(person.participant for person in study.people)
    scores = dict(zip(participants, rng.normal(size=(len(participants), len(study.names))), strict=True))
    return np.array(
        [
            [
                _value(study, person, *each)
                for each in zip(study.parameters, scores[person.participant], strict=True)
            ]
            for person in study.people
        ]
    )


def population(study: Study, person: Person, parameter: Parameter) -> tuple[float, float]:
    """The mean and SD, on the link scale, that this person's value is drawn from."""
    name, asked = parameter.name, study.spec.simulate
    group = asked.groups.get(person.group)
    median, link = _median(study, person, parameter)
    shift = group.shift.get(name, 0.0) if group else 0.0
    return float(link.linked(np.array(median))) + shift, asked.spread.get(name, parameter.spread)


def _median(study: Study, person: Person, parameter: Parameter) -> tuple[float, Link]:
    """The group's median before any shift, and a link whose range holds it."""
    asked = study.spec.simulate
    group = asked.groups.get(person.group)
    median = (asked.values | (group.values if group else {})).get(parameter.name, parameter.typical)
    if median is None:
        median = float(parameter.link.natural(np.array(parameter.mu.arguments[0])))
    link = study.link(person, parameter.name)
    return median, link if link.low < median < link.high else parameter.link


def _value(study: Study, person: Person, parameter: Parameter, score: float) -> float:
    if parameter.fixed is not None:
        return parameter.fixed
    median, link = _median(study, person, parameter)
    mu, sigma = population(study, person, parameter)
    linked = np.array(mu + sigma * score)
    # There and back through the link would turn a given 0.3 into 0.30000000000000004.
    value = median if linked == link.linked(np.array(median)) else float(link.natural(linked))
    if not parameter.allows(value):
        problem = f"the shift or spread of {parameter.name} is so large that it comes out as {value:g}"
        raise InputError(f"simulate: {problem}")
    return value


def _check_names(study: Study) -> None:
    asked = study.spec.simulate
    sections = {"values": asked.values, "spread": asked.spread}
    for label, group in asked.groups.items():
        sections |= {f"groups.{label}.values": group.values, f"groups.{label}.shift": group.shift}
    # Parameters that the options have dropped are no mistake.
    known = {
        parameter.name: parameter for parameter in (CONTAMINANT, *study.model.parameters, *study.parameters)
    }
    for section, numbers in sections.items():
        for name, number in numbers.items():
            if name not in known:
                raise InputError(f"simulate.{section}: there is no parameter {name!r}{suggest(name, known)}")
            if section.endswith("values") and not known[name].allows(number):
                raise InputError(
                    f"simulate.{section}.{name}: should be {known[name].valid_range}, not {number:g}"
                )


def simulate_outcomes(study: Study, values: Floats, rng: np.random.Generator) -> Simulated:
    """Each person's own sequence with new outcomes, from values[person, parameter]."""
    pairs = zip(study.people, values, strict=True)
    twins = [study.model.twin(person, study.scored(person), own, rng) for person, own in pairs]
    return Simulated(study.subset(twins), values)
