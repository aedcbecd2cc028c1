"""Coordinates in which a pooled person's ridges are straight, so that normals fit their posterior.

A point keeps its pivots. Its other coordinates become what they would be after a slide to the pivots' usual
values, the *anchors*. Near those this changes nothing, so the population still shapes a proposal there.
"""

from typing import NamedTuple

import numpy as np

from cartsfit.sampler.target import Charts, Integers
from cartsfit.spec.priors import Floats

_POINTS = 512
_LEAST_GAIN = 0.03  # in log density


class Straightening(NamedTuple):
    charts: Charts
    people: Integers
    anchors: Floats  # [row, pivot, 1]; NaN where that pivot's ridge is left as it is

    @classmethod
    def learn(cls, charts: Charts, people: Integers, sample: Floats) -> "Straightening":
        """Anchor each pivot for which a normal then fits sample[row, coordinate, point] better."""
        anchors = np.full((len(people), len(charts.pivots), 1), np.nan)
        if not anchors.size:
            return cls(charts, people, anchors)
        few = sample[..., np.random.default_rng(0).permutation(sample.shape[-1])[:_POINTS]].copy()
        best = _entropy(few)
        for index, pivot in enumerate(charts.pivots):
            anchors[:, index, 0] = np.median(sample[:, pivot], axis=-1)
            straight, log_slope = cls(charts, people, anchors).forward(few)
            entropy = _entropy(straight) - np.where(log_slope > -np.inf, log_slope, 0).mean(axis=-1)
            better = entropy < best - _LEAST_GAIN
            anchors[~better, index], best = np.nan, np.where(better, entropy, best)
        return cls(charts, people, anchors)

    def forward(self, x: Floats) -> tuple[Floats, Floats | float]:
        """The straightened points, and the log of the map's Jacobian."""
        if not self.anchors.size:
            return x, 0.0
        straight, log_slope = self.charts.slide(self.people, x, self._anchored(x)[:, self.charts.pivots])
        straight[:, self.charts.pivots] = x[:, self.charts.pivots]
        return straight, log_slope

    def back(self, y: Floats) -> tuple[Floats, Floats | float]:
        if not self.anchors.size:
            return y, 0.0
        return self.charts.slide(self.people, self._anchored(y), y[:, self.charts.pivots])

    def of_row(self, row: int, sample: Floats) -> Floats:
        """That row's sample[coordinate, point], straightened."""
        return Straightening(self.charts, self.people[[row]], self.anchors[[row]]).forward(sample[None])[0][0]

    def _anchored(self, x: Floats) -> Floats:
        anchored, pivots = x.copy(), self.charts.pivots
        anchored[:, pivots] = np.where(np.isnan(self.anchors), x[:, pivots], self.anchors)
        return anchored


def _entropy(sample: Floats) -> Floats:
    """Of the normal that fits each row best, but for a constant."""
    centred = sample - sample.mean(axis=-1, keepdims=True)
    return 0.5 * np.linalg.slogdet(centred @ centred.mT).logabsdet
