"""Takes all of a unit's coordinates through their links at once, as `Link.natural` does for one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cartsfit.design.marginals import Marginal
from cartsfit.design.recoding import FARTHEST
from cartsfit.lanes import as_lanes, clip, compiled, padded
from cartsfit.lanes.maths import within_bounds
from cartsfit.sampler.target import Integers
from cartsfit.spec.priors import Floats


class Links(NamedTuple):
    bounds: Floats  # [person, coordinate, (low, high)]
    farthest: Floats  # [coordinate]: a linked value counts as no more than this

    @classmethod
    def of(cls, marginals: Sequence[Sequence[Marginal]]) -> Links:
        """From marginals[coordinate][person], which differ only in their bounds."""
        bounds = np.array([[(each.link.low, each.link.high) for each in row] for row in marginals], float)
        farthest = [FARTHEST if row[0].is_linked else np.inf for row in marginals]
        return cls(bounds.swapaxes(0, 1).copy(), np.array(farthest))

    def natural(self, people: Integers, x: Floats) -> Floats:
        """Of x[row, coordinate, point]."""
        values = np.zeros((*x.shape[:2], padded(x.shape[-1])))
        values[..., : x.shape[-1]] = x
        _make_natural(values, self.bounds[people], self.farthest)
        return values[..., : x.shape[-1]]


@compiled
def _make_natural(x: Any, bounds: Floats, farthest: Floats) -> None:
    values = as_lanes(x)
    for row in range(values.shape[0]):
        for k in range(values.shape[1]):
            low, high = bounds[row, k, 0], bounds[row, k, 1]
            for pack in range(values.shape[2] if low > -math.inf else 0):
                linked = clip(values[row, k, pack], -farthest[k], farthest[k])
                values[row, k, pack] = within_bounds(linked, low, high)
