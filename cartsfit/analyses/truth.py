"""The population that the `simulate` block describes, and people drawn from it.

People are held as coefficients in the formulas' own coding, on the link scale. Those stay the same when the
simulated trials are read again, although the average predictors then move with the trials that are scored.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cartsfit.analyses.truth_checks import check_truth
from cartsfit.design.choices import Choice
from cartsfit.design.group import INTERCEPT
from cartsfit.design.identifiers import as_read
from cartsfit.design.parameters import Parameter
from cartsfit.design.submodel import Submodel
from cartsfit.design.unit import UnitDesign, key_of
from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import SimulatedCondition
from cartsfit.trials import Person


class Truth:
    """Arrays run over the plan's people and its `names`."""

    def __init__(self, plan: Study) -> None:
        check_truth(plan)
        self.plan, self.asked, self.names = plan, plan.spec.simulate, plan.names
        self.places = {key_of(person): index for index, person in enumerate(plan.people)}
        self.groups = [self.asked.groups.get(as_read(one, plan.identifiers)[0].group) for one in plan.people]
        self.means = np.zeros((len(plan.people), len(self.names)))
        # [value, coefficient]: what a step in one value, at the sample's average predictors, does to each.
        self.directions = np.eye(len(self.names))
        self.spreads = np.zeros(len(self.names))
        self.medians: dict[str, list[tuple[float, Link]]] = {}
        self.held = np.array([self._is_held(each) for each in plan.parameters])
        members: dict[UnitDesign, list[int]] = defaultdict(list)
        for index, person in enumerate(plan.people):
            members[plan.design.of(person)].append(index)
        for place, choice in enumerate(plan.design.choices):
            self._add(choice, [(unit, unit.submodels[place], people) for unit, people in members.items()])
        self.spreads[self.held] = 0
        self.directions[self.held], self.directions[:, self.held] = 0, 0
        self.means += np.array([self._shifts(index) for index in range(len(self.means))]) @ self.directions
        self.root = self._correlation_root()

    def _is_held(self, parameter: Parameter) -> bool:
        """What the model alone fixes, such as a scale, the simulation may still set."""
        is_models = parameter.name not in (*self.plan.spec.parameters, *self.plan.design.slopes)
        return parameter.fixed is not None and not is_models

    def _add(self, choice: Choice, units: Sequence[tuple[UnitDesign, Submodel, list[int]]]) -> None:
        given, everyone = self.asked.effects.get(choice.name, {}), len(self.means)
        centre, levels = np.zeros((2, len(self.names)))
        typical_means = np.zeros_like(self.means)
        for unit, submodel, people in units:
            terms, own = submodel.terms, [self.names.index(each.name) for each in submodel.coefficients]
            covariates = unit.covariates(submodel, [self.plan.people[index] for index in people])
            # A regression's typical effects come from its outcomes, which a plan lacks.
            typical = submodel.typical_effects * (not (submodel.outcome and self.plan.model.planned))
            effects = [given.get(*each) for each in zip(terms.columns, typical, strict=True)]
            self.means[np.ix_(people, own)] = (covariates * effects) @ terms.loadings.T
            typical_means[np.ix_(people, own)] = (covariates * typical) @ terms.loadings.T
            centre[own] += terms.part_means * len(people) / everyone
            levels[own] = terms.part_coding.is_level
        places = [self.names.index(name) for name, of in self.plan.design.slopes.items() if of == choice.name]
        for place in places:
            self.spreads[place] = self._slope_spread(choice, self.plan.parameters[place])
            if self.held[place]:
                self.means[:, place] = self.plan.parameters[place].fixed
        placed = any(
            term in given
            for _, each, _ in units
            for term in np.array(each.terms.columns)[each.terms.column_coding.is_level]
        )
        if not choice.parameter.outcome:
            self._place_parameter(choice.name, places, centre, levels * ~self.held, placed)
            return
        for place in (place for place in places if not self.held[place]):
            usual = typical_means[:, place].mean() if self.names[place] == INTERCEPT and not placed else None
            targets = [self._given(index, self.names[place], usual) for index in range(everyone)]
            self.means[:, place] += self._offsets(self.names[place], self.means[:, place], targets)

    def _place_parameter(
        self, name: str, slopes: list[int], centre: Floats, levels: Floats, placed: bool
    ) -> None:
        """Unless effects have `placed` it, its intercept or its cell means put it at its median."""
        place, parameter = self.names.index(name), self.plan.parameter(name)
        self.medians[name] = [self._median(index, parameter) for index in range(len(self.means))]
        own_spread = parameter.spread if parameter.fixed is None else 0.0
        self.spreads[place] = self.asked.spread.get(name, own_spread) * levels[place]
        self.directions[place] = levels
        for slope in slopes:
            self.directions[slope] -= centre[slope] * levels * (not levels[slope])
        if not placed:
            targets = [float(link.linked(np.array(median))) for median, link in self.medians[name]]
            own = np.flatnonzero(centre)
            offsets = self._offsets(name, self.means[:, own] @ centre[own], targets)
            self.means[:, levels > 0] += offsets[:, None]

    def _offsets(self, name: str, current: Floats, targets: Sequence[float | None]) -> Floats:
        """To a target for the whole sample's average, or for a group's where it has a value of its own."""
        averages = np.full(len(current), current.mean())
        for group in (each for each in self.asked.groups.values() if name in each.values):
            if any(members := [own is group for own in self.groups]):
                averages[members] = current[members].mean()
        return np.where([each is None for each in targets], 0, np.array(targets, float) - averages)

    def _given(self, index: int, name: str, default: float | None) -> float | None:
        group = self.groups[index]
        return (self.asked.values | (group.values if group else {})).get(name, default)

    def _median(self, index: int, parameter: Parameter) -> tuple[float, Link]:
        """A person's group's median before any shift, and a link whose range holds it."""
        median = self._given(
            index, parameter.name, parameter.typical if parameter.fixed is None else parameter.fixed
        )
        if parameter.fixed is not None and self._is_held(parameter):
            median = parameter.fixed
        if median is None:
            median = float(parameter.link.natural(np.array(parameter.mu.arguments[0])))
        link = self.plan.link(self.plan.people[index], parameter.name)
        return median, link if link.low < median < link.high else parameter.link

    def _slope_spread(self, choice: Choice, slope: Parameter) -> float:
        """By default it follows its parameter's, and in a planned regression the noise."""
        usual = spread = choice.default.spread
        if not choice.parameter.outcome:
            spread = self.asked.spread.get(choice.name, usual)
        elif self.plan.model.planned and "residual_sd" in self.names:
            spread = self._median(0, self.plan.parameter("residual_sd"))[0] / 3
        return self.asked.spread.get(slope.name, slope.spread * (spread / usual if usual else 1.0))

    def _changes(self, index: int) -> Iterator[SimulatedCondition]:
        for each in filter(None, (self.asked, self.groups[index])):
            if change := each.conditions.get(self.plan.people[index].condition):  # type: ignore[attr-defined]
                yield change

    def _by_name(self, numbers: Mapping[str, float]) -> Floats:
        return np.array([numbers.get(name, 0.0) for name in self.names])

    def _shifts(self, index: int) -> Floats:
        group = self.groups[index]
        shifts = [group.shift if group else {}, *(each.shift for each in self._changes(index))]
        return np.sum([self._by_name(each) for each in shifts], axis=0)

    def _change_spreads(self, index: int) -> Floats:
        return self._by_name({name: sd for each in self._changes(index) for name, sd in each.spread.items()})

    def _correlation_root(self) -> Floats:
        matrix = np.eye(len(self.names))
        for one, others in self.asked.correlations.items():
            for other, correlation in others.items():
                for name in (name for name in (one, other) if not self.spreads[self.names.index(name)]):
                    raise InputError(
                        f"simulate.correlations: people do not differ in {name!r}: its spread is 0"
                    )
                i, j = map(self.names.index, (one, other))
                matrix[i, j] = matrix[j, i] = correlation
        if np.linalg.eigvalsh(matrix)[0] < 1e-9:
            raise InputError(
                "simulate.correlations: no population has all of these together (the matrix is not positive"
                " definite). A pair that is not given is 0: give it, or weaken the others"
            )
        return np.linalg.cholesky(matrix).astype(float)

    def draw(self, rng: np.random.Generator) -> Floats:
        """coefficients[person, name]. A person deviates from the mean in the same way in every condition."""
        participants = dict.fromkeys(person.participant for person in self.plan.people)
        scores = dict(zip(participants, rng.normal(size=(len(participants), len(self.names))), strict=True))
        deviations = (
            np.array([scores[one.participant] for one in self.plan.people]) @ self.root.T * self.spreads
        )
        changes = np.array([self._change_spreads(index) for index in range(len(self.means))])
        if changes.any():
            deviations += changes * rng.normal(size=changes.shape)
        return self.means + deviations @ self.directions

    def loadings(self, person: Person) -> Floats:
        """[score, name]: takes independent standard normal scores to deviations from the person's means."""
        changes = np.diag(self._change_spreads(self.places[key_of(person)]))
        return np.vstack([self.root.T * self.spreads, changes]) @ self.directions

    def values(self, study: Study, coefficients: Floats) -> Floats:
        """values[person, parameter] of the plan, or of its simulated trials as they are read."""
        values = np.array(
            [self.values_of(study, one, coefficients[self.places[key_of(one)]]) for one in study.people]
        )
        for parameter, own in zip(study.parameters, values.T, strict=True):
            for value in (value for value in own if not parameter.allows(value)):
                problem = (
                    f"the shift, effects or spread of {parameter.name} are so large that it comes out as"
                )
                raise InputError(f"simulate: {problem} {value:g}")
        return values

    def values_of(self, study: Study, person: Person, coefficients: Floats) -> Floats:
        """One person's values[..., parameter], from coefficients[..., name]."""
        own = dict(zip(self.names, coefficients.T, strict=True))
        values: dict[str, Floats] = {}
        for submodel in study.design.of(person).submodels:
            name, names = submodel.choice.name, [each.name for each in submodel.coefficients]
            values |= {each: own[each] for each in names}
            if not submodel.outcome:
                linked = np.array(sum(w * own[each] for w, each in zip(submodel.centre, names, strict=True)))
                median, link = self.medians[name][self.places[key_of(person)]]
                # There and back through the link would turn a given 0.3 into 0.30000000000000004.
                exact = self.held[self.names.index(name)] | (linked == link.linked(np.array(median)))
                values[name] = np.where(exact, median, link.natural(linked))
        return np.array([values.get(name, np.zeros(coefficients.shape[:-1])) for name in study.names]).T
