"""A spec's model, data and priors, brought together."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cartsfit.design.group import INTERCEPT, GroupParameter
from cartsfit.design.marginals import Marginal
from cartsfit.design.parameters import Parameter, apply_spec, with_default_priors
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Encoded, Flags, Model
from cartsfit.models.loading import load_model
from cartsfit.models.sources import explaining_mistakes
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.spec.links import Link
from cartsfit.spec.population import PopulationDraws, PopulationPrior, Spread
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from cartsfit.trials import Column, Person, Source, Trials, open_source, read_trials

# Raise it with any change to what a seed draws, to the convergence rules or to what a checkpoint holds.
SAMPLER_VERSION = 3


@dataclass(frozen=True)
class Study:
    """Arrays called `values` are [draw, parameter], on the natural scale, in the order of `names`."""

    spec: Spec
    model: Model
    trials: Trials
    parameters: tuple[Parameter, ...]
    pooling: str
    rt_min: float
    columns: tuple[Column, ...]  # those that the model reads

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

    def subset(self, people: Sequence[Person]) -> "Study":
        return replace(self, trials=replace(self.trials, people=tuple(people)))

    def scored(self, person: Person) -> Flags:
        timed = person.columns["rt"] > self.rt_min if "rt" in person.columns else True
        return self.model.scored(person, person.wanted & timed)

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
        return Marginal.of(self.parameter(name), self.link(person, name))

    def prior_text(self, name: str) -> str:
        return self.parameter(name).describe(self.link(self.people[0], name))

    def draw_prior(
        self, people: Sequence[Person], draws: int, rng: np.random.Generator
    ) -> tuple[Floats, dict[str, Floats]]:
        """One unit's generative prior: values[person, draw, parameter], and the group's parameters."""
        values = np.empty((len(people), draws, len(self.names)))
        group: dict[str, Floats] = {}
        for index, parameter in enumerate(self.parameters):
            name = parameter.name
            if parameter.fixed is not None:
                values[..., index] = parameter.fixed
            elif parameter.pooled:
                mu, spread = parameter.mu.draw(rng, draws), parameter.sigma.draw(rng, draws)
                sigma = np.sqrt(spread) if parameter.on_variance else spread
                group |= {f"{name}_mu": mu, f"{name}_sigma": sigma}
                values[..., index] = [self.natural(person, name, rng.normal(mu, sigma)) for person in people]
            else:
                values[..., index] = [self.marginal(person, name).draw(rng, draws) for person in people]
        return values, group

    def person_prior(
        self, person: Person, group_draws: Mapping[str, Floats], draws: int, rng: np.random.Generator
    ) -> Floats:
        """values[draw, parameter] without this person's data: from the fitted group, or from the prior."""
        values = self.draw_prior([person], draws, rng)[0][0]
        for index, parameter in enumerate(self.parameters):
            if parameter.pooled:
                mu, sigma = (
                    spread_evenly(group_draws[f"{parameter.name}_{part}"].ravel(), draws)
                    for part in ("mu", "sigma")
                )
                values[:, index] = self.natural(person, parameter.name, rng.normal(mu, sigma))
        return values

    @property
    def group_parameters(self) -> tuple[GroupParameter, ...]:
        """The columns of the groups' draws. With formulas, a unit may lack some of the whole study's."""
        return tuple(
            GroupParameter(f"{parameter.name}_{ending}", parameter.name, INTERCEPT, role, parameter.name)
            for parameter in self.parameters
            if parameter.pooled
            for ending, role in (("mu", "mean"), ("sigma", "sd"))
        )

    def population_prior(self) -> PopulationPrior:
        """Of a study that holds one unit's people."""
        pooled = [parameter for parameter in self.free if parameter.pooled]
        mean, sd = np.reshape([parameter.mu.arguments for parameter in pooled], (-1, 2)).T
        effects = np.column_stack([np.arange(len(pooled)), np.zeros(len(pooled), np.int64)])
        spreads = [Spread(parameter.sigma, parameter.on_variance) for parameter in pooled]
        return PopulationPrior(np.ones((len(self.people), 1)), effects, mean, np.diag(sd**-2.0), spreads)

    def name_population(self, draws: PopulationDraws) -> dict[str, Floats]:
        """The columns of the group's draws."""
        pooled = [parameter for parameter in self.free if parameter.pooled]
        return {
            f"{parameter.name}_{part}": values[index]
            for index, parameter in enumerate(pooled)
            for part, values in (("mu", draws.effects), ("sigma", draws.sds))
        }

    def cost(self, person: Person) -> float:
        """Rough seconds for one evaluation of one chain, the same on every machine."""
        return 1e-9 * self.model.nanoseconds * len(person.wanted)

    def fingerprint(self, person: Person) -> str:
        """Changes with the data that the model reads. Stored results are found by it: keep it stable."""
        digest = hashlib.sha256(person.starts.astype("<i8").tobytes() + self.scored(person).tobytes())
        digest.update(self.model.from_others(person, self.scored(person)).encode())
        for name in sorted({column.name for column in self.columns} & set(person.columns)):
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
        """The statistical model, with every default filled in."""
        return {
            "model": self.spec.model.rpartition("/")[2],
            "pooling": self.pooling,
            "priors": self.spec.priors,
            "rt_min": self.rt_min,
            "options": self.model.options.model_dump(mode="json"),
            "parameters": {parameter.name: parameter.resolved() for parameter in self.parameters},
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

    A `planned` study has no outcomes yet.
    `format_1` builds the study as the releases that wrote that format did, to open their results.
    """
    kind = load_model(spec)
    options = validate(kind.Options, spec.options, "options")
    source = open_source(spec.data) if table is None else Source.from_table(table, spec.data)
    with explaining_mistakes(spec.model):
        model = kind(spec.model, options)
        model.published, model.planned = spec.priors == "published", planned
        own = model.read_columns(source)
        columns = {column.name: column for column in [*extra, *own]}
        trials = read_trials(
            source, list(columns.values()), model.segment, () if format_1 else model.outcomes
        )
        model.settle(trials)
        model.pooling = pooling = spec.pooling or _default_pooling(model, trials)
        active = tuple(model.active_parameters())
    rt_min = max(model.rt_min if spec.data.rt_min is None else spec.data.rt_min, trials.rt_above)
    study = Study(spec, model, trials, active, pooling, rt_min, tuple(own))
    if not any(study.scored(person).any() for person in study.people):
        raise InputError(
            f"no trial is left to score: look at data.score_where and data.rt_min ({rt_min:g} s)"
        )
    if not model.published:
        active = tuple(with_default_priors(each, _common_link(study, each)) for each in active)
    return replace(study, parameters=apply_spec(active, spec.parameters, pooling))


def _default_pooling(model: Model, trials: Trials) -> str:
    sizes = Counter((person.group, person.condition) for person in trials.people).values()
    return model.pooling if max(sizes) > 1 and min(sizes) >= model.least_pooled else "none"


def _common_link(study: Study, parameter: Parameter) -> Link | None:
    """None where it depends on a person's trials."""
    person = study.people[0]
    link = study.model.link(person, np.zeros_like(person.wanted), parameter)
    return link if link == study.link(person, parameter.name) else None


def load_studies(specs: Iterable[Spec]) -> list[Study]:
    """Studies that read the same trials keep one copy of them."""
    studies: list[Study] = []
    for spec in specs:
        study = load_study(spec)
        for earlier in studies:
            if earlier.spec.data == spec.data and _reading(earlier) == _reading(study):
                study = replace(study, trials=earlier.trials)
        studies.append(study)
    return studies


def _reading(study: Study) -> tuple[Any, ...]:
    return study.columns, study.model.segment
