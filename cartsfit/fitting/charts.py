"""The ridges of pooled people's likelihoods, as the model's chart of each person gives them."""

from collections.abc import Sequence

import numpy as np

from cartsfit.fitting.study import Study
from cartsfit.models.chart import Coordinates, Step
from cartsfit.sampler.target import Integers
from cartsfit.spec.priors import Floats


class ModelCharts:
    """A pivot is a pooled coordinate on which the charts depend, and which they leave as it is."""

    def __init__(self, study: Study) -> None:
        self.names = [each.name for each in study.unit_design.coordinates]
        self.constants = {study.names[place]: np.array([value]) for place, value in study.fixed_values}
        pooled = self.names[: study.population_prior().pooled]
        # A chart is of the model's parameters, and one without an intercept is no coordinate.
        known = [*self.names, *self.constants]
        usable = pooled and all(each.name in known for each in study.model.active_parameters())
        charts = [study.model.chart(person) if usable else () for person in study.people]
        steps = [tuple(step for step in chart if step.name in self.names) for chart in charts]
        self.changed = sorted({self.names.index(step.name) for chart in steps for step in chart})
        read = set().union(*(_read_by(chart, known) for chart in set(steps)))
        self.pivots = np.flatnonzero(
            [name in read and k not in self.changed for k, name in enumerate(pooled)]
        )
        self.used = [k for k, name in enumerate(self.names) if name in read or k in self.changed]
        own = [
            (chart, tuple(study.link(person, self.names[k]) for k in self.used))
            for chart, person in zip(steps, study.people, strict=True)
        ]
        # People with the same chart and links are moved in one call.
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(own))}
        self.kinds, self.kind_of = list(numbers), np.array([numbers[kind] for kind in own])

    def slide(self, people: Integers, x: Floats, pivots: Floats) -> tuple[Floats, Floats]:
        moved, log_jacobian = x.copy(), np.empty((len(x), x.shape[-1]))
        moved[:, self.pivots] = pivots
        for kind in set(kinds := self.kind_of[people]):
            rows, (chart, used_links) = np.flatnonzero(kinds == kind), self.kinds[kind]
            links = dict(zip(self.used, used_links, strict=True))
            at = self.constants | {self.names[k]: link.natural(x[rows, k]) for k, link in links.items()}
            slope = np.ones((len(rows), x.shape[-1]))
            for step in chart:
                slope *= step.forward(at)
            at |= {self.names[k]: links[k].natural(moved[rows, k]) for k in self.pivots.tolist()}
            for step in reversed(chart):
                slope *= step.back(at)
            total = np.log(np.abs(slope))
            for k in self.changed:
                moved[rows, k] = new = links[k].linked(at[self.names[k]])
                total += links[k].log_slope(x[rows, k]) - links[k].log_slope(new)
            log_jacobian[rows] = total
        inside = np.isfinite(log_jacobian + moved.sum(axis=1))  # the ridge can leave a parameter's range
        return np.where(inside[:, None], moved, x), np.where(inside, log_jacobian, -np.inf)


def _read_by(chart: Sequence[Step], names: Sequence[str]) -> set[str]:
    read = set()

    class Noting(Coordinates):
        def __getitem__(self, name: str) -> Floats:
            read.add(name)
            return super().__getitem__(name)

    with np.errstate(all="ignore"):
        for step in chart:
            step.forward(Noting(dict.fromkeys(names, np.ones((1, 1)))))
    return read
