"""A mixture of normals that stands in for a person's likelihood.

Multiplying it by a chain's own population gives a mixture of normals again, which stands in for the person's
posterior in that chain. The unpooled coordinates' prior counts as part of the likelihood.
"""

from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import Lanes, log, splat, zeros
from cartsfit.lanes.compiling import borrowing, inline
from cartsfit.sampler.clustering import Normals
from cartsfit.sampler.population import PopulationLanes, TypicalPopulation, multiply_into
from cartsfit.sampler.target import Integers
from cartsfit.sampler.triangular import cholesky, solve, solve_transposed
from cartsfit.spec.priors import Floats


class Surrogate(NamedTuple):
    """With z = x - centre, component k is exp(level + slope . z - z' curvature z / 2)."""

    level: Floats  # [row, component]
    centre: Floats  # [row, component, coordinate]
    slope: Floats
    curvature: Floats  # [row, component, coordinate, coordinate]

    @classmethod
    def of(cls, normals: Normals, typical: TypicalPopulation) -> Surrogate:
        """Divide normals fitted to posterior draws by the population under which they were drawn."""
        pooled = len(typical.covariance)
        offset, removed = np.zeros_like(normals.mean), np.zeros(normals.covariance.shape[-2:])
        removed[:pooled, :pooled] = np.linalg.inv(typical.covariance)
        offset[..., :pooled] = normals.mean[..., :pooled] - typical.means[:, None]
        slope = np.matvec(removed, offset)
        # Where a component is wider than the population, the likelihood counts as flat.
        root = np.linalg.cholesky(normals.covariance)
        lost, axes = np.linalg.eigh(root.mT @ removed @ root)
        whiten = axes.mT @ np.linalg.inv(root)
        curvature = whiten.mT * np.maximum(1 - lost, 1e-3)[..., None, :] @ whiten
        volume = np.linalg.slogdet(curvature + removed).logabsdet
        level = np.log(normals.weight) + 0.5 * (volume + np.vecdot(slope, offset))
        return cls(*map(np.ascontiguousarray, (level, normals.mean, slope, curvature)))


class Conditional(NamedTuple):
    """The components for one pack of chains. One's standard coordinates are root' (x - centre) - pull."""

    root: Any  # [component, coordinate, coordinate]: the precision's Cholesky factor
    per_diagonal: Any
    dense: Integers  # each row's first column, which is 0
    pull: Any  # [component, coordinate]
    log_mass: Any  # [component]
    log_slope: Any  # of the map from x to the standard coordinates


@inline
def empty_conditional(surrogate: Surrogate) -> Conditional:
    _, components, dimensions = surrogate.centre.shape
    root, dense = zeros(components, dimensions, dimensions), np.zeros(dimensions, np.int64)
    per_diagonal, pull = zeros(components, dimensions), zeros(components, dimensions)
    return Conditional(root, per_diagonal, dense, pull, zeros(components), zeros(components))


@borrowing
def condition(
    out: Conditional, surrogate: Surrogate, population: PopulationLanes, row: int, pack: int
) -> None:
    for k in range(len(out.root)):
        root, pull = out.root[k], out.pull[k]
        for i in range(len(root)):
            pull[i] = surrogate.slope[row, k, i]
            for j in range(i + 1):
                root[i, j] = surrogate.curvature[row, k, i, j]
        log_mass = multiply_into(population, row, pack, surrogate.centre[row, k], root, pull)
        cholesky(root, out.per_diagonal[k], out.dense)
        solve(root, out.per_diagonal[k], out.dense, pull)
        determinant = splat(1.0)
        for i in range(len(root)):
            log_mass += 0.5 * pull[i] * pull[i]
            determinant *= root[i, i]
        out.log_slope[k] = log(determinant)
        out.log_mass[k] = surrogate.level[row, k] + log_mass - out.log_slope[k]


@borrowing
def standardise(normals: Conditional, k: int, centre: Floats, x: Any, standard: Any) -> Lanes:
    """Write x in component k's standard coordinates, and give their squared length."""
    length = splat(0.0)
    for i in range(len(x)):
        total = -normals.pull[k, i]
        for j in range(i, len(x)):
            total += normals.root[k, j, i] * (x[j] - centre[j])
        standard[i] = total
        length += total * total
    return length


@borrowing
def place(normals: Conditional, k: int, centre: Floats, standard: Any, x: Any) -> None:
    """The inverse of `standardise`."""
    for i in range(len(x)):
        x[i] = standard[i] + normals.pull[k, i]
    solve_transposed(normals.root[k], normals.per_diagonal[k], normals.dense, x)
    for i in range(len(x)):
        x[i] += centre[i]
