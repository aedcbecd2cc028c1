"""The design of a whole study. Its units may differ in their terms, so a person's values are those of any."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.design.choices import Choice, variables_in
from cartsfit.design.group import INTERCEPT
from cartsfit.design.products import Predictors
from cartsfit.design.table import Describe, Table
from cartsfit.design.terms import Terms, terms_of
from cartsfit.design.unit import UnitDesign, key_of
from cartsfit.errors import InputError
from cartsfit.spec.priors import Floats
from cartsfit.spec.validation import suggest
from cartsfit.trials import Person
from cartsfit.trials.records import Mask, about


@dataclass(frozen=True)
class Sample:
    """The trials that a design is for."""

    units: Mapping[str, Sequence[Person]]  # by label
    scored: Mapping[Person, Mask]
    describe: Describe
    format_1: bool = False  # as in results of that format: every term is within, and none is averaged


class Design:
    def __init__(
        self, choices: Sequence[Choice], pooling: str, correlations: str | Sequence[str], sample: Sample
    ) -> None:
        self.choices, self.correlations = choices, correlations
        self.formulas = {each.name: each.formula or "" for each in choices if each.has_terms}
        by_unit = _terms_by_unit(choices, sample)
        self.units: dict[str, UnitDesign] = {}
        for label, terms in by_unit.items():
            with about(f"for {label}") if len(by_unit) > 1 else nullcontext():
                self.units[label] = UnitDesign(
                    choices, terms, sample.units.get(label, ()), pooling, correlations
                )
        self._unit_of = {key: unit for unit in self.units.values() for key in unit.places}
        self._check_names()
        known = {
            name: each for unit in reversed(self.units.values()) for name, each in unit.coefficients.items()
        }
        self.slopes = {
            submodel.coefficients[index].name: submodel.choice.name
            for unit in self.units.values()
            for submodel in unit.submodels
            for index in submodel.slopes
        }
        own = [known.get(each.name, each.parameter) for each in choices if not each.parameter.outcome]
        self.values = (*own, *(known[name] for name in self.slopes))
        if all(each.fixed is not None for each in self.values):
            raise InputError("parameters: every parameter is fixed; `evaluate --params` scores given values")

    def _check_names(self) -> None:
        submodels = [submodel for unit in self.units.values() for submodel in unit.submodels]
        for choice in self.choices:
            found = [each.terms for each in submodels if each.choice is choice]
            known = dict.fromkeys(name for terms in found for name in (*terms.columns, *terms.parts))
            for term in choice.written.terms:
                if term == INTERCEPT and not choice.parameter.outcome:
                    raise InputError(f"{choice.key(term)}: its priors go straight under {choice.name}")
                if term not in known:
                    others = [each.name for each in self.choices if choice.parameter.outcome]
                    hint = suggest(term, [*known, *others]) or f" (it has: {', '.join(known)})"
                    raise InputError(f"{choice.key(term)}: the model has no parameter or term {term!r}{hint}")

    def of(self, person: Person) -> UnitDesign:
        return self._unit_of[key_of(person)] if self._unit_of else self.units[""]

    @property
    def parameters(self) -> tuple[str, ...]:
        """For each slope, the model's parameter that it adds to."""
        return tuple(self.slopes.values())

    def weights(self, person: Person) -> Floats:
        """[trial, slope]. A slope that the person's unit lacks is 0."""
        own = self.of(person).weights(person)
        weights = np.zeros((len(person.wanted), len(self.slopes)))
        for index, name in enumerate(self.slopes):
            weights[:, index] = own.get(name, 0.0)
        return weights

    def digest(self, person: Person) -> str:
        """Of what a person's fit takes from the formulas, and through them from other people's trials."""
        unit, lines = self.of(person), []
        for each in unit.submodels:
            if each.choice.has_terms or each.choice.parameter.from_data:
                lines += [*each.terms.columns, *map(str, each.effect_priors)]
                lines += [one.describe() for one in each.coefficients]
                # Sums of squares are rounded, because CPUs differ in the last bits.
                (covariates,) = unit.covariates(each, [person])
                lines += [f"{1 + value**2:.7g}" for value in (*covariates, *each.terms.part_means)]
        lines += [f"{np.square(own + 1).sum():.7g}" for own in unit.weights(person).values()]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest() if lines else ""

    def resolved(self) -> dict[str, Any]:
        """The spec's `parameters`."""
        entries: dict[str, Any] = {}
        values = {each.name: each for each in self.values}
        for choice in self.choices:
            entries |= choice.resolved(values)
        outcomes = [each for unit in self.units.values() for each in unit.submodels if each.is_published]
        if not any(each.terms.is_between.any() for each in outcomes):
            entries |= {one.name: one.resolved() for each in outcomes for one in each.coefficients}
        return entries


def _terms_by_unit(choices: Sequence[Choice], sample: Sample) -> dict[str, dict[str, Terms]]:
    sources = {each.formula or "": each.source for each in reversed(choices) if each.has_terms}
    if not sources:
        return {"": {}}
    people = [person for own in sample.units.values() for person in own]
    scored = np.concatenate([sample.scored[person] for person in people])
    bounds = np.cumsum([0, *(sum(len(person.rows) for person in own) for own in sample.units.values())])
    found: dict[str, dict[str, Terms]] = {label: {} for label in sample.units}
    for text, source in sources.items():
        predictors = _evaluate(text, source, people, scored, sample)
        for (label, own), start, stop in zip(sample.units.items(), bounds, bounds[1:], strict=False):
            part = predictors._replace(
                values={key: each[start:stop] for key, each in predictors.values.items()}
            )
            with about(f"{source}, for {label}" if len(found) > 1 else source):
                found[label][text] = terms_of(part, own, scored[start:stop], classify=not sample.format_1)
    return found


def _evaluate(text: str, source: str, people: Sequence[Person], scored: Mask, sample: Sample) -> Predictors:
    from cartsfit.design.formula import evaluate

    table = Table.of(people, names := variables_in({source: text}), sample.describe)
    with about(source):
        for name in names:
            table.refuse_missing_covariate(name, scored)
            if (empty := scored & ~table.filled([name])).any():
                problem = "the value is missing. data.score_where can leave such trials out"
                raise table.error(int(empty.argmax()), name, problem)
        return evaluate(text, table, scored, strict=not sample.format_1)
