"""Between a parameter's coordinates, which its priors are written on, and a person's values."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.products import orthogonal
from cartsfit.design.submodel import Submodel
from cartsfit.spec.links import IDENTITY, LOG, LOGIT, Link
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
        self.places, self.matrix = list(places), matrix
        self.standard = {link.name: link for link in (IDENTITY, LOG, LOGIT)}[links[0].name]
        self.offsets, self.spans = np.array([link.placement for link in links]).T[..., None]

    def linked(self, people: NDArray[np.int64], values: Floats) -> Floats:
        """values[row, value, draw] to [row, place, draw]."""
        own = values[:, self.places]
        if self.standard.name != "identity":
            with np.errstate(invalid="ignore"):
                first = self.standard.linked((own[:, 0] - self.offsets[people]) / self.spans[people])
            own[:, 0] = np.fmin(np.fmax(first, -FARTHEST), FARTHEST)
        return self.matrix @ own

    def apply(self, people: NDArray[np.int64], values: Floats) -> None:
        own = self.linked(people, values)
        if self.standard.name != "identity":
            first = self.standard.natural(own[:, 0].clip(-FARTHEST, FARTHEST))
            own[:, 0] = self.offsets[people] + self.spans[people] * first
        values[:, self.places] = own
