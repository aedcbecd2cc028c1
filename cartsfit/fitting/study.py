"""A spec's model, data and priors, brought together."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cartsfit.design.description import TermRow, term_rows
from cartsfit.design.group import GroupParameter
from cartsfit.design.identifiers import as_columns, as_read
from cartsfit.design.marginals import Marginal
from cartsfit.design.parameters import Parameter
from cartsfit.design.unit import UnitDesign
from cartsfit.design.whole import Design
from cartsfit.errors import InputError
from cartsfit.fitting.designing import columns_for, default_pooling, design_of, refuse_unknown, variables_of
from cartsfit.models import encoding
from cartsfit.models.base import Columns, Encoded, Flags, Model
from cartsfit.models.loading import load_model
from cartsfit.models.sources import explaining_mistakes
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.spec.links import Link
from cartsfit.spec.population import PopulationDraws, PopulationPrior
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from cartsfit.trials import Column, Person, Source, Trials, open_source, read_trials
from cartsfit.trials.source import IDENTIFIERS

# Raise it with any change to what a seed draws, to the convergence rules or to what a checkpoint holds.
SAMPLER_VERSION = 8
_NANOSECONDS_PER_WEIGHT = 1.2  # of a slope, in working out the parameters of a trial


@dataclass(frozen=True)
class Study:
    """Arrays called `values` are [draw, parameter], on the natural scale, in the order of `names`."""

    spec: Spec
    model: Model
    trials: Trials
    design: Design
    pooling: str
    rt_min: float
    columns: tuple[Column, ...]  # those that the model reads
    identifiers: tuple[str, ...] = ()  # `group` and `condition`, where a formula has made them columns

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The model's, each at its unit's average predictors, and then their slopes."""
        return self.design.values

    @property
    def as_read(self) -> list[Person]:
        """The people in their own groups and conditions, whatever the formulas name."""
        return [part for person in self.people for part in as_read(person, self.identifiers)]

    @property
    def people(self) -> Sequence[Person]:
        return self.trials.people

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.fixed is None)

    def parameter(self, name: str) -> Parameter:
        return self.parameters[self.names.index(name)]

    def subset(self, people: Sequence[Person]) -> Study:
        return replace(self, trials=replace(self.trials, people=tuple(people)))

    def scored(self, person: Person) -> Flags:
        return _scored(self.model, self.rt_min, person)

    def encode(self, person: Person) -> Encoded:
        return self.model.encode(person, self.scored(person))

    def trace(self, person: Person, values: Floats) -> dict[str, Floats]:
        return self.model.trace(person, self.scored(person), values)

    def simulate(self, person: Person, values: Floats, rng: np.random.Generator) -> Columns:
        return self.model.simulate(person, self.scored(person), values, rng)

    def ratios(self, person: Person, values: Floats) -> dict[str, Floats]:
        return self.model.ratios(person, dict(zip(self.names, values.T, strict=True)))

    def link(self, person: Person, name: str) -> Link:
        return self.model.link(person, self.scored(person), self.parameter(name))

    def natural(self, person: Person, name: str, linked: Floats) -> Floats:
        return self.link(person, name).natural(linked)

    def linked(self, person: Person, name: str, values: Floats) -> Floats:
        return self.link(person, name).linked(values)

    def marginal(self, person: Person, name: str) -> Marginal:
        """The prior of the coordinate that stands behind this value."""
        parameter = self.design.of(person).coefficients.get(name) or self.parameter(name)
        return Marginal.of(parameter, self.link(person, name))

    def prior_text(self, name: str) -> str:
        return self.parameter(name).describe(self.link(self.people[0], name))

    def prior_rows(self) -> list[TermRow]:
        """A row for each parameter, or for each term of its formula."""
        terms, rows = term_rows(self.design), []
        for choice in self.design.choices:
            own = [row for row in terms if row.parameter == choice.name]
            rows += own or [TermRow(choice.name, "", "", self.prior_text(choice.name))]
        return rows

    @property
    def unit_design(self) -> UnitDesign:
        """Of a study that holds one unit's people."""
        return self.design.of(self.people[0])

    def links_of(self, name: str) -> list[Link]:
        return [self.link(person, name) for person in self.people]

    @property
    def group_parameters(self) -> tuple[GroupParameter, ...]:
        """The columns of the groups' draws. With formulas, a unit may lack some of the whole study's."""
        units = dict.fromkeys(map(self.design.of, self.people))
        return tuple({each.name: each for unit in units for each in unit.population.parameters}.values())

    def population_prior(self) -> PopulationPrior:
        return self.unit_design.population.prior_of(self.unit_design.rows_of(self.people))

    def name_population(self, draws: PopulationDraws) -> dict[str, Floats]:
        """The columns of the group's draws."""
        return self.unit_design.population.name(draws)

    def pooled_coordinates(self, person: Person, draws: Mapping[str, Floats]) -> Floats:
        """[coordinate, draw], as the population's prior has them, from a person's values by name."""
        values = np.array([draws[name].ravel() for name in self.names])[None]
        links_of = self.subset([person]).links_of
        return self.design.of(person).pooled_coordinates(values, self.names, links_of)[0]

    def counterparts(self, person: Person, draws: Mapping[str, Floats]) -> dict[str, Floats]:
        """For each of the group's locations that is a mean over people, this person's own."""
        return self.design.of(person).population.counterparts(self.pooled_coordinates(person, draws))

    def draw_prior(
        self, people: Sequence[Person], draws: int, rng: np.random.Generator
    ) -> tuple[Floats, dict[str, Floats]]:
        """One unit's generative prior: values[person, draw, parameter], and the group's parameters."""
        study = self.subset(people)
        population = study.population_prior().draw(rng, draws)
        return study._draw_people(population, rng), study.name_population(population)

    def person_prior(
        self, person: Person, group_draws: Mapping[str, Floats], draws: int, rng: np.random.Generator
    ) -> Floats:
        """values[draw, parameter] without this person's data: from the fitted group, or from the prior."""
        if not group_draws:
            return self.draw_prior([person], draws, rng)[0][0]
        columns = {name: spread_evenly(values.ravel(), draws) for name, values in group_draws.items()}
        return self.subset([person])._draw_people(self.design.of(person).population.unname(columns), rng)[0]

    def _draw_people(self, population: PopulationDraws, rng: np.random.Generator) -> Floats:
        pooled = self.population_prior().draw_people(population, rng)
        values = np.zeros((len(self.people), len(self.names), draws := pooled.shape[-1]))
        for place, value in self.fixed_values:
            values[:, place] = value
        for index, each in enumerate(self.unit_design.coordinates):
            values[:, self.names.index(each.name)] = [
                self.natural(person, each.name, own[index])
                if each.pooled
                else self.marginal(person, each.name).draw(rng, draws)
                for person, own in zip(self.people, pooled, strict=True)
            ]
        for recoding in self.unit_design.recodings(self.names, self.links_of):
            recoding.apply(np.arange(len(values)), values)
        return values.swapaxes(1, 2)

    @property
    def fixed_values(self) -> list[tuple[int, float]]:
        """By their places among the values."""
        return [(place, each.fixed) for place, each in enumerate(self.parameters) if each.fixed is not None]

    def cost(self, person: Person, encoded: Encoded | None = None) -> float:
        """Rough seconds for one evaluation of one chain, the same on every machine.

        Given the person's encoding, it allows for trials that are scored as one, and for slopes.
        """
        records, weights = len(person.wanted), 0
        if isinstance(encoded, encoding.Encoded):
            records, weights = len(encoded.trials), encoded.weights.size
        return 1e-9 * (self.model.cost(self.parameters) * max(records, 1) + _NANOSECONDS_PER_WEIGHT * weights)

    def fingerprint(self, person: Person) -> str:
        """Changes with the data that the model reads. Stored results are found by it: keep it stable."""
        digest = hashlib.sha256(person.starts.astype("<i8").tobytes() + self.scored(person).tobytes())
        digest.update(self.model.from_others(person, self.scored(person)).encode())
        digest.update(f"{self.design.digest(person)}{self.trials.rt_up_to}".encode())
        for name in sorted(
            {*(column.name for column in self.columns), *self.identifiers} & set(person.columns)
        ):
            values = person.columns[name]
            if name in person.levels:  # codes depend on other people's labels
                codes, values = np.unique(values, return_inverse=True)
                labels = [person.levels[name][code] if code >= 0 else "" for code in codes]
                digest.update(json.dumps(labels).encode())
            digest.update(name.encode() + np.nan_to_num(values.astype("<f8"), nan=-1e300).tobytes())
        return digest.hexdigest()

    @property
    def versions(self) -> str:
        """Of the code that draws depend on."""
        return f"sampler {SAMPLER_VERSION}, model {self.model.version}"

    def resolved(self) -> Mapping[str, Any]:
        """The statistical model, with every default filled in but the priors that are scaled by the data."""
        correlations = self.design.correlations
        return {
            "model": self.spec.model.rpartition("/")[2],
            "pooling": self.pooling,
            "priors": self.spec.priors,
            "correlations": correlations if isinstance(correlations, str) else list(correlations),
            "rt_min": self.rt_min,
            "options": self.model.options.model_dump(mode="json"),
            "parameters": self.design.resolved(),
        }


def load_study(
    spec: Spec,
    *,
    table: pa.Table | None = None,
    extra: Sequence[Column] = (),
    planned: bool = False,
    format_1: bool = False,
) -> Study:
    """`table` stands in for the spec's files, and `extra` columns are read besides the model's.

    A `planned` study has no outcomes yet. `format_1` builds the study as the releases that wrote that format
    did, to open their results.
    """
    kind = load_model(spec)
    options = validate(kind.Options, spec.options, "options")
    source = open_source(spec.data) if table is None else Source.from_table(table, spec.data)
    with explaining_mistakes(spec.model):
        model = kind(spec.model, options)
        model.published, model.planned, model.format_1 = spec.priors == "published", planned, format_1
        own = [*model.read_columns(source)]
        variables = variables_of(spec, model)
        own += columns_for(variables, own, source)
        columns = {column.name: column for column in [*extra, *own]}
        trials = read_trials(
            source, list(columns.values()), model.segment, () if format_1 else model.outcomes
        )
        rt_min = max(model.rt_min if spec.data.rt_min is None else spec.data.rt_min, trials.rt_above)
        model.rt_min = rt_min
        model.settle(trials)
        refuse_unknown(variables, model, trials.people[0], source)
        identifiers = tuple(name for name in IDENTIFIERS if name in variables)
        trials = as_columns(trials, identifiers) if identifiers else trials
        model.pooling = pooling = spec.pooling or default_pooling(model, trials)
        scored = {person: _scored(model, rt_min, person) for person in trials.people}
        if not any(own.any() for own in scored.values()):
            raise InputError(
                f"no trial is left to score: look at data.score_where and data.rt_min ({rt_min:g} s)"
            )
        model.slopes = design = design_of(spec, model, variables, scored)
    return Study(spec, model, trials, design, pooling, rt_min, tuple(own), identifiers)


def _scored(model: Model, rt_min: float, person: Person) -> Flags:
    timed = person.columns["rt"] > rt_min if "rt" in person.columns else True
    return model.scored(person, person.wanted & timed)
