"""The jumps that a model offers to the search for modes, in the coordinates that the sampler walks."""

from dataclasses import dataclass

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

    def apply(self, person: int, x: Floats, rng: np.random.Generator) -> Floats | None:
        """Each of x[coordinate, point] after one or more of the jumps."""
        study, who, count = self.study, self.study.people[person], x.shape[1]
        names, jumps = [each.name for each in study.unit_design.coordinates], study.model.jumps(who)
        at = {study.names[place]: np.array([value]) for place, value in study.fixed_values}
        # A chart is of the model's parameters, and one without an intercept is no coordinate.
        if not jumps or any(each.name not in [*names, *at] for each in study.model.active_parameters()):
            return None
        steps = [] if self.charted else [step for step in study.model.chart(who) if step.name in names]
        for name, own in zip(names, x, strict=True):
            at[name] = own if self.charted else study.natural(who, name, own)
        for step in steps:
            step.forward(at)
        chance = rng.random((len(jumps), count))
        for jump, made in zip(jumps, (chance < 0.4) | (chance == chance.min(axis=0)), strict=True):
            at |= {
                name: np.where(made, rng.choice(jump[name], count), at[name])
                for name in jump
                if name in names
            }
        for step in reversed(steps):
            step.back(at)
        return np.array([at[name] if self.charted else study.linked(who, name, at[name]) for name in names])
