"""The jumps that a model offers to the search for modes, in the coordinates that the sampler walks."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cartsfit.fitting.study import Study
from cartsfit.spec.priors import Floats


@dataclass(frozen=True)
class ModelJumps:
    study: Study
    charted: bool  # whether the sampler walks the model's chart, and not the link scales

    @property
    def unimodal(self) -> bool:
        return self.study.model.unimodal

    def offered(self, person: int) -> list[Floats]:
        study, jumps = self.study, []
        known = [*self._names, *(study.names[place] for place, _ in study.fixed_values)]
        # A chart is of the model's parameters, and one without an intercept is no coordinate.
        if all(each.name in known for each in study.model.active_parameters()):
            for jump in study.model.jumps(study.people[person]):
                jumps.append(np.array([*product(*(jump.get(name, [np.nan]) for name in self._names))]))
        return [jump for jump in jumps if not np.isnan(jump).all()]

    def apply(self, person: int, x: Floats, settings: Floats) -> Floats:
        if self.charted:
            return np.where(np.isnan(settings), x, settings)
        study, who, names = self.study, self.study.people[person], self._names
        steps = [step for step in study.model.chart(who) if step.name in names]
        links = {name: study.link(who, name) for name in names}
        at = {study.names[place]: np.array([value]) for place, value in study.fixed_values}
        at |= {name: links[name].natural(own) for name, own in zip(names, x.T, strict=True)}
        for step in steps:
            step.forward(at)
        at |= {
            name: np.where(np.isnan(new), at[name], new) for name, new in zip(names, settings.T, strict=True)
        }
        for step in reversed(steps):
            step.back(at)
        return np.column_stack([links[name].linked(at[name]) for name in names])

    @property
    def _names(self) -> list[str]:
        return [each.name for each in self.study.unit_design.coordinates]
