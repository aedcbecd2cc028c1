"""The prior of a group's population: person i's pooled coordinates are N(B x_i, Σ)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.priors import Floats, Prior


class Spread(NamedTuple):
    """The prior of one pooled coordinate's SD between people."""

    prior: Prior
    on_variance: bool = False


@dataclass(frozen=True, eq=False)
class PopulationPrior:
    """An effect is an entry of B that is not held at 0. The effects are jointly normal."""

    covariates: Floats  # x, as [person, column]
    effects: NDArray[np.int64]  # [effect]: (pooled coordinate, column)
    mean: Floats  # [effect]
    precision: Floats  # [effect, effect]
    spreads: Sequence[Spread]  # one for each pooled coordinate
    # Coordinates that are correlated, under Huang and Wand's (2013) prior. Their spreads are half_t, with the
    # same degrees of freedom in a block.
    blocks: Sequence[Sequence[int]] = ()

    @property
    def pooled(self) -> int:
        return len(self.spreads)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The coordinates of each correlation."""
        return [pair for block in self.blocks for pair in combinations(block, 2)]


class PopulationDraws(NamedTuple):
    """Each array has the draws' own axes last."""

    effects: Floats  # [effect, ...]
    sds: Floats  # [pooled coordinate, ...]
    correlations: Floats  # [pair, ...]
