"""Between a parameter's coordinates, which its priors are written on, and a person's values."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.products import orthogonal
from cartsfit.design.submodel import Submodel
from cartsfit.lanes import WIDTH, as_lanes, clip, compiled, log, maximum, where
from cartsfit.lanes.maths import within_bounds
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats

# A small group's people can wander far along a plateau, where exp would give 0 or infinity and so a NaN.
FARTHEST = 60.0


def centring_of(submodel: Submodel, blocks: Sequence[Collection[str]]) -> Floats:
    """Takes a person's coefficients to their coordinates: each at the average of the other predictors.

    One stays as it is where the spec writes its prior. Only coefficients of one block, or only unpooled ones,
    mix, so that the others stay independent in the formula's own coding.
    """
    coefficients = submodel.coefficients
    centring = np.eye(len(coefficients))
    unpooled = [each.name for each in coefficients if not each.pooled and each.fixed is None]
    for index, each in enumerate(coefficients if len(coefficients) > 1 and not submodel.is_published else ()):
        block = next((block for block in (*blocks, unpooled) if each.name in block), ())
        if block and not submodel.has_written_spread(index):
            row = submodel.terms.part_coding.averaging[index] * [
                other.name in block for other in coefficients
            ]
            # In `x + age:x`, centring would make age predict the intercept too.
            ranks = [len(orthogonal(submodel.covariates(one))[0]) for one in (row, centring[index])]
            centring[index] = row if ranks[0] == ranks[1] else centring[index]
    return centring


def values_from_coordinates(submodel: Submodel, centring: Floats) -> Floats:
    """[value, value], on the link scale. A parameter is its own first value, intercept or not."""
    to_coefficients = np.linalg.inv(centring).astype(float)
    if submodel.outcome:
        return to_coefficients
    matrix = np.vstack([submodel.centre @ to_coefficients, to_coefficients[submodel.slopes]])
    return matrix if len(matrix) == len(centring) else np.column_stack([np.zeros(len(matrix)), matrix])


def values_from_coefficients(submodel: Submodel) -> Floats:
    """[coefficient, coefficient]: an intercept's value is taken at the average predictors."""
    count = len(submodel.coefficients)
    return values_from_coordinates(submodel, np.eye(count))[-count:, -count:]


class Recoding:
    """Applies a matrix to some of a person's values, the first of which is linked for it."""

    def __init__(self, places: Sequence[int], matrix: Floats, links: Sequence[Link]) -> None:
        """`links` are each person's."""
        self.places, self.matrix = np.array(places), matrix
        self.bounds = np.array([(link.low, link.high) for link in links], float)

    def linked(self, people: NDArray[np.int64], values: Floats) -> Floats:
        """values[row, value, draw] to [row, place, draw]."""
        return self._recoded(people, values, False)

    def apply(self, people: NDArray[np.int64], values: Floats) -> None:
        values[:, self.places] = self._recoded(people, values, True)

    def _recoded(self, people: NDArray[np.int64], values: Floats, natural: bool) -> Floats:
        given, matrix = (np.require(each, float, ["C", "W"]) for each in (values, self.matrix))
        return _recode(given, self.places, matrix, self.bounds[people], natural)[..., : values.shape[-1]]


@compiled
def _recode(
    values: Floats, places: NDArray[np.int64], matrix: Floats, bounds: Floats, natural: bool
) -> Floats:
    draws = values.shape[-1]
    given = np.zeros((len(places), -(-draws // WIDTH) * WIDTH))
    found = np.zeros((len(values), len(matrix), given.shape[-1]))
    before, after = as_lanes(given), as_lanes(found)
    for row in range(len(values)):
        for index, place in enumerate(places):
            for draw in range(draws):
                given[index, draw] = values[row, place, draw]
        low, high = bounds[row, 0], bounds[row, 1]
        for pack in range(before.shape[1]):
            if low > -math.inf:
                above = before[0, pack] - low
                odds = above if high == math.inf else above / maximum(high - before[0, pack], 0.0)
                before[0, pack] = where(odds > 0, clip(log(odds), -FARTHEST, FARTHEST), -FARTHEST)
            for i in range(len(matrix)):
                for j in range(len(places)):
                    after[row, i, pack] += matrix[i, j] * before[j, pack]
            if natural and low > -math.inf:
                after[row, 0, pack] = within_bounds(clip(after[row, 0, pack], -FARTHEST, FARTHEST), low, high)
    return found
