"""The design of one unit: every parameter's submodel, and the population over them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cartsfit.design.blocks import correlate
from cartsfit.design.choices import Choice
from cartsfit.design.parameters import Parameter
from cartsfit.design.population import Population
from cartsfit.design.recoding import Recoding, centring_of, values_from_coordinates
from cartsfit.design.submodel import Submodel
from cartsfit.design.terms import INTERCEPT_ONLY, Terms
from cartsfit.errors import InputError
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import MAX_EFFECTS
from cartsfit.trials import Person

LinksOf = Callable[[str], Sequence[Link]]  # each person's link for a value


def key_of(person: Person) -> tuple[str, str | None]:
    """A simulated twin has the same."""
    return person.participant, person.condition


class UnitDesign:
    """With no formula it holds no people, and serves every unit."""

    def __init__(
        self,
        choices: Sequence[Choice],
        terms: Mapping[str, Terms],
        people: Sequence[Person],
        pooling: str,
        correlations: str | Sequence[str],
    ) -> None:
        """`terms` are by formula."""
        self.submodels = [
            Submodel(each, terms.get(each.formula or "", INTERCEPT_ONLY), pooling) for each in choices
        ]
        if (count := sum(len(each.terms.columns) for each in self.submodels)) > MAX_EFFECTS:
            raise InputError(f"the formulas have {count:,} terms in all, over the limit of {MAX_EFFECTS}")
        self.places = {key_of(person): index for index, person in enumerate(people)}
        self.starts = np.cumsum([0, *(len(person.rows) for person in people)])
        self.blocks, self.notes = correlate(self.submodels, correlations)
        self.centrings = [centring_of(each, self.blocks) for each in self.submodels]
        self.population = Population(self.submodels, self.centrings, self.blocks, max(len(people), 1))
        self.coefficients = {one.name: one for each in self.submodels for one in each.coefficients}
        for each in self.submodels:
            self._refuse_change_in_block(each, people)

    def _refuse_change_in_block(self, submodel: Submodel, people: Sequence[Person]) -> None:
        if submodel.choice.parameter.by_trial or not submodel.slopes:
            return
        for person in people:
            weights = self._weights(submodel, person)
            firsts = np.repeat(weights[person.starts[:-1]], np.diff(person.starts), axis=0)
            changes = np.abs(weights - firsts) > 1e-9 * submodel.terms.part_coding.scales
            if changes.any():
                trial, part = np.argwhere(changes)[0]
                able = [each.choice.name for each in self.submodels if each.choice.parameter.by_trial]
                raise InputError(
                    f"{submodel.choice.source}: {submodel.terms.parts[part]!r} changes inside a block or game"
                    f" ({person.origins.place(int(person.rows[trial]))}), but the model reads"
                    f" {submodel.choice.name} once for each. Those that may change from trial to trial:"
                    f" {', '.join(able) or 'none'}"
                )

    def _weights(self, submodel: Submodel, person: Person) -> Floats:
        place = self.places[key_of(person)]
        return submodel.terms.weights[self.starts[place] : self.starts[place + 1]] - submodel.centre

    def weights(self, person: Person) -> dict[str, Floats]:
        """Each slope's on this person's trials."""
        return {
            each.coefficients[index].name: weights[:, index]
            for each in self.submodels
            if each.slopes
            for weights in [self._weights(each, person)]
            for index in each.slopes
        }

    def rows_of(self, people: Sequence[Person]) -> list[int]:
        """In the population's covariates."""
        return [self.places[key_of(person)] if self.places else 0 for person in people]

    def covariates(self, submodel: Submodel, people: Sequence[Person]) -> Floats:
        """[person, column]: the between parts."""
        rows = self.rows_of(people) if submodel.choice.has_terms else [0] * len(people)
        return submodel.terms.covariates[rows]

    @property
    def coordinates(self) -> list[Parameter]:
        """The free coefficients, the pooled ones first. Their priors are on the centred scale."""
        free = [each for each in self.coefficients.values() if each.fixed is None]
        return sorted(free, key=lambda each: not each.pooled)

    def recodings(self, names: Sequence[str], links_of: LinksOf) -> list[Recoding]:
        """What turns coordinates, each in the place of its name and on its natural scale, into values."""
        found = []
        for submodel, centring in zip(self.submodels, self.centrings, strict=True):
            matrix, own = values_from_coordinates(submodel, centring), _value_names(submodel)
            if not np.allclose(matrix, np.eye(len(matrix)), rtol=0, atol=1e-13):
                found.append(Recoding([names.index(name) for name in own], matrix, links_of(own[0])))
        return found

    def pooled_coordinates(self, values: Floats, names: Sequence[str], links_of: LinksOf) -> Floats:
        """[person, pooled coordinate, draw] from values[person, name, draw]."""
        found = []
        for submodel, centring in zip(self.submodels, self.centrings, strict=True):
            matrix, own = values_from_coordinates(submodel, centring), _value_names(submodel)
            own = own[len(own) - len(centring) :]  # with no intercept, the slopes say all
            inverse = np.linalg.inv(matrix[-len(own) :, -len(own) :])[submodel.pooled]
            undoing = Recoding([names.index(name) for name in own], inverse, links_of(own[0]))
            found.append(undoing.linked(np.arange(len(values)), values))
        return np.concatenate(found, axis=1)


def _value_names(submodel: Submodel) -> list[str]:
    slopes = [submodel.coefficients[index].name for index in submodel.slopes]
    return slopes if submodel.outcome else [submodel.choice.name, *slopes]
