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
        self.charts = [[step for step in chart if step.name in self.names] for chart in charts]
        self.links = [[study.link(person, name) for name in self.names] for person in study.people]
        self.changed = sorted({self.names.index(step.name) for chart in self.charts for step in chart})
        read = _read_by(self.charts[0], known)
        self.pivots = np.flatnonzero(
            [name in read and k not in self.changed for k, name in enumerate(pooled)]
        )

    def slide(self, people: Integers, x: Floats, moved: Floats) -> Floats:
        log_jacobian = np.empty((len(x), x.shape[-1]))
        for row, person in enumerate(people):
            links, chart = self.links[person], self.charts[person]
            at = self.constants | {
                name: link.natural(own) for name, link, own in zip(self.names, links, x[row], strict=True)
            }
            for step in chart:
                step.forward(at)
            # The way back, from the old pivots and from the new ones at once.
            slope = np.ones((2, x.shape[-1]))
            for k in self.pivots:
                at[self.names[k]] = links[k].natural(np.array([x[row, k], moved[row, k]]))
            for step in reversed(chart):
                slope *= step.back(at)
            log_jacobian[row] = np.log(np.abs(slope[1] / slope[0]))
            for k in self.changed:
                moved[row, k] = links[k].linked(np.atleast_2d(at[self.names[k]])[-1])
                log_jacobian[row] += links[k].log_slope(x[row, k]) - links[k].log_slope(moved[row, k])
        return log_jacobian


def _read_by(chart: Sequence[Step], names: Sequence[str]) -> set[str]:
    read = set()

    class Noting(Coordinates):
        def __getitem__(self, name: str) -> Floats:
            read.add(name)
            return super().__getitem__(name)

    with np.errstate(all="ignore"):
        for step in chart:
            step.forward(Noting(dict.fromkeys(names, np.ones(1))))
    return read
