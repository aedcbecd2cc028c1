"""A mixture of normals that stands in for a person's posterior, given any group distribution.

Dividing each fitted component by the typical group distribution leaves a stand-in for the likelihood, and
multiplying that by a chain's own group distribution gives a normal again.
"""

from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import Lanes, log, splat, sqrt, zeros
from cartsfit.lanes.compiling import borrowing, inline
from cartsfit.sampler.clustering import Normals
from cartsfit.sampler.target import Group
from cartsfit.spec.priors import Floats


def variance_of(history: Group) -> Floats:
    """Of a new person's pooled coordinates, under the typical group distribution."""
    return np.median(history.sigma, axis=1) ** 2 + history.mu.var(axis=1)


class Surrogate(NamedTuple):
    """With z = x - centre, component k is exp(level + slope . z - z' curvature z / 2)."""

    level: Floats  # [row, component]
    centre: Floats
    slope: Floats
    curvature: Floats

    @classmethod
    def of(cls, normals: Normals, history: Group) -> "Surrogate":
        """`history` holds the group distributions under which the normals' sample was drawn."""
        pooled = len(history.mu)
        slope, removed = np.zeros_like(normals.mean), np.zeros(normals.mean.shape[-1])
        removed[:pooled] = 1 / variance_of(history)
        offset = normals.mean[..., :pooled] - history.mu.mean(axis=1)
        slope[..., :pooled] = offset * removed[:pooled]
        # Where a component is wider than the group, the likelihood counts as flat.
        root = np.linalg.cholesky(normals.covariance)
        lost, axes = np.linalg.eigh(root.mT * removed @ root)
        whiten = axes.mT @ np.linalg.inv(root)
        curvature = whiten.mT * np.maximum(1 - lost, 1e-3)[..., None, :] @ whiten
        volume = np.linalg.slogdet(curvature + np.diag(removed)).logabsdet
        level = np.log(normals.weight) + 0.5 * (volume + np.vecdot(slope[..., :pooled], offset))
        return cls(*map(np.ascontiguousarray, (level, normals.mean, slope, curvature)))


class Conditional(NamedTuple):
    """The components for one pack of chains. One's standard coordinates are root' (x - centre) - pull."""

    root: Any  # [component, coordinate, coordinate], lower triangular
    per_diagonal: Any
    pull: Any
    log_mass: Any
    log_slope: Any  # of the map from x to the standard coordinates


@inline
def empty_conditional(surrogate: Surrogate) -> Conditional:
    _, components, dimensions = surrogate.centre.shape
    root = zeros(components, dimensions, dimensions)
    per_diagonal, pull = zeros(components, dimensions), zeros(components, dimensions)
    return Conditional(root, per_diagonal, pull, zeros(components), zeros(components))


@borrowing
def condition(out: Conditional, surrogate: Surrogate, row: int, mu: Any, sigma: Any, pack: int) -> None:
    root = out.root
    for k in range(root.shape[0]):
        log_mass, determinant = splat(surrogate.level[row, k]), splat(1.0)
        for i in range(root.shape[1]):
            diagonal, pull = splat(surrogate.curvature[row, k, i, i]), splat(surrogate.slope[row, k, i])
            if i < len(mu):
                precision, offset = (
                    1.0 / (sigma[i, pack] * sigma[i, pack]),
                    mu[i, pack] - surrogate.centre[row, k, i],
                )
                diagonal += precision
                pull += precision * offset
                log_mass -= 0.5 * precision * offset * offset
            for j in range(i):  # Cholesky's factorisation, and the forward solve with it
                entry = splat(surrogate.curvature[row, k, i, j])
                for earlier in range(j):
                    entry -= root[k, i, earlier] * root[k, j, earlier]
                entry *= out.per_diagonal[k, j]
                root[k, i, j] = entry
                diagonal -= entry * entry
                pull -= entry * out.pull[k, j]
            root[k, i, i] = sqrt(diagonal)
            out.per_diagonal[k, i] = 1.0 / root[k, i, i]
            out.pull[k, i] = pull * out.per_diagonal[k, i]
            log_mass += 0.5 * out.pull[k, i] * out.pull[k, i]
            determinant *= root[k, i, i]
        out.log_slope[k] = log(determinant)
        out.log_mass[k] = log_mass - out.log_slope[k]


@borrowing
def standardise(given: Conditional, k: int, centre: Floats, x: Any, standard: Any) -> Lanes:
    """Write x in component k's standard coordinates, and give their squared length."""
    length = splat(0.0)
    for i in range(len(x)):
        total = -given.pull[k, i]
        for j in range(i, len(x)):
            total += given.root[k, j, i] * (x[j] - centre[j])
        standard[i] = total
        length += total * total
    return length


@borrowing
def place(given: Conditional, k: int, centre: Floats, standard: Any, x: Any) -> None:
    """The inverse of `standardise`."""
    for i in range(len(x) - 1, -1, -1):
        total = standard[i] + given.pull[k, i]
        for j in range(i + 1, len(x)):
            total -= given.root[k, j, i] * (x[j] - centre[j])
        x[i] = centre[i] + total * given.per_diagonal[k, i]
