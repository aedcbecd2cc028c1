"""Learns the coordinates and the masses of Hamiltonian moves, and runs their trajectories."""

from typing import NamedTuple

import numpy as np

from cartsfit.lanes import WIDTH
from cartsfit.sampler.emulator import Emulator, singles
from cartsfit.sampler.leapfrog import People, Phase, convert, leapfrog
from cartsfit.sampler.learning import scattered
from cartsfit.sampler.moves.base import rows_of
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.population_force import Priors
from cartsfit.sampler.tape import Tapes
from cartsfit.sampler.target import Integers
from cartsfit.sampler.threads import spare
from cartsfit.spec.priors import Floats

_MASS_POINTS = 768
_PACK = 2 * WIDTH  # of rough lanes


class Dynamics(NamedTuple):
    people: People
    priors: Priors
    roots: Phase  # of the inverse masses: they take standard normals to velocities
    inverse_roots: Phase

    @classmethod
    def learn(
        cls, model: PopulationModel, tapes: Tapes, emulator: Emulator, sample: Floats, history: Floats
    ) -> Dynamics:
        """From the people's sample[person, coordinate, point], and those points' history[value, point]."""
        people, priors = _people(model, tapes, emulator, sample, history), Priors.of(model)
        chosen = np.resize(scattered(history.shape[1], _MASS_POINTS), _MASS_POINTS)
        values, x = history.take(chosen, axis=-1), sample.take(chosen, axis=-1)
        unit = Phase(np.tile(np.eye(x.shape[1]), (len(x), 1, 1)), np.eye(len(values)))
        plain = cls(people, priors, unit, unit)
        at = Phase(plain.standard(model.constrained(values), x)[0], values)
        still, kicks = Phase(*map(np.zeros_like, at)), np.ones((1, _MASS_POINTS))
        roots = Phase(*map(_root_of_inverse_mass, at, plain.travel(at, still, kicks, 0)[1], strict=True))
        return cls(people, priors, roots, Phase(*map(np.linalg.inv, roots)))

    def of(self, rows: slice | Integers) -> Dynamics:
        """Of these people, under a population that stands still."""
        tapes, emulator, *arrays = self.people
        people = People(rows_of(tapes, rows), rows_of(emulator, rows), *(array[rows] for array in arrays))
        roots = (Phase(each.people[rows], np.empty((0, 0))) for each in (self.roots, self.inverse_roots))
        return Dynamics(people, self.priors, *roots)

    def only(self, pooled: Integers) -> Dynamics:
        """In which only these coordinates move, with their effects, SDs and correlations."""
        owners = np.concatenate([self.priors.owners, np.arange(len(self.priors.first)), self.priors.pairs[0]])
        values = np.flatnonzero(np.isin(owners, pooled))
        roots, inverses = zip(
            *map(_restricted, self.inverse_roots, (pooled, values), strict=True), strict=True
        )
        return self._replace(roots=Phase(*roots), inverse_roots=Phase(*inverses))

    def left_to_the_population(self, population: Population) -> Floats:
        """[pooled]: the mean of w, which is 0 where people's data decide and 1 where they say nothing."""
        variances = np.median(np.square(population.sds), axis=1)
        return np.mean(1 / (1 + self.people.information * variances), axis=0)

    def standard(self, population: Population, x: Floats) -> tuple[Floats, Floats]:
        """z, and the log of the map's Jacobian as [row, chain]."""
        return convert(self.people, population, x, True)

    def placed(self, population: Population, z: Floats) -> tuple[Floats, Floats]:
        """The inverse of `standard`."""
        return convert(self.people, population, z, False)

    def travel(self, at: Phase, momentum: Phase, sizes: Floats, steps: int) -> tuple[Phase, Phase]:
        """The position and the whitened momentum after so many steps, of sizes[row or 1, chain]."""
        masses, width = Phase(*(singles(root @ root.mT) for root in self.roots)), sizes.shape[1]
        arrays = sizes, *at, *map(np.matmul, self.roots, momentum, strict=True)

        def travel(first: int) -> list[Floats]:
            chains = np.arange(first, first + _PACK) % width
            size, *moving = (singles(array.take(chains, axis=-1)) for array in arrays)
            leapfrog(self.people, self.priors, masses, Phase(*moving[:2]), Phase(*moving[2:]), size, steps)
            return moving

        packs = zip(*spare().map(travel, range(0, width, _PACK)), strict=True)
        ends = [np.concatenate(part, axis=-1)[..., :width].astype(float) for part in packs]
        return Phase(*ends[:2]), Phase(*map(np.matmul, self.inverse_roots, ends[2:], strict=True))


def _people(
    model: PopulationModel, tapes: Tapes, emulator: Emulator, sample: Floats, history: Floats
) -> People:
    """λ and b are what would turn the typical population into each margin of a person's sample."""
    typical, pooled = model.typical(history), sample[:, : model.pooled]
    precision = 1 / np.diagonal(typical.covariance)
    information = np.maximum(1 / (pooled.var(axis=-1) + 1e-12) - precision, 0)
    pull = pooled.mean(axis=-1) * (information + precision) - typical.means * precision
    design = model.prior.covariates[:, model.prior.effects[:, 1]]
    return People(tapes, emulator, *map(singles, (information, pull, design)))


def _restricted(inverse_root: Floats, moving: Integers) -> tuple[Floats, Floats]:
    """The root and its inverse, when the other values are infinitely heavy."""
    own, picker = inverse_root[..., moving], np.eye(inverse_root.shape[-1])[moving]
    upper = np.linalg.cholesky(own.mT @ own).mT
    return picker.T @ np.linalg.inv(upper), upper @ picker


def _root_of_inverse_mass(points: Floats, forces: Floats) -> Floats:
    """That is the geometric mean of the points' covariance and the inverse of the forces'.

    The first alone is too light for the narrow parts of a ridge, and the second too heavy to go along it.
    """

    def covariance(values: Floats) -> Floats:
        offsets = np.nan_to_num(values - np.median(values, axis=-1, keepdims=True), posinf=0, neginf=0)
        squares = offsets @ offsets.mT / offsets.shape[-1]
        return squares + np.eye(offsets.shape[-2]) * (1e-3 * squares + 1e-12)

    root = np.linalg.cholesky(covariance(points))
    stiffness, axes = np.linalg.eigh(root.mT @ covariance(forces) @ root)
    return root @ axes * np.maximum(stiffness, 1e-6)[..., None, :] ** -0.25
