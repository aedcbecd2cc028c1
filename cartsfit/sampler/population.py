"""The distribution of people, as the moves see it: person i's pooled coordinates are N(B x_i, Σ).

A `Population` is each chain's value of B and Σ, and `PopulationModel` is their prior. With nothing pooled,
both are empty and all that is here still holds.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import Lanes, as_lanes, compiled, inline, padded, splat, sqrt, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.target import Flags, Integers
from cartsfit.sampler.triangular import invert
from cartsfit.spec.population import PopulationDraws, PopulationPrior
from cartsfit.spec.priors import Floats

_EXCEPTIONAL_LOG_SD = np.log(2.5)  # above its median
_MOST_CONDITION, _LEAST_SD_SHARE = 1e10, 1e-6


class Population(NamedTuple):
    effects: Floats  # [effect, chain]
    means: Floats  # B x, as [person, pooled, chain]; one row stands for all if their covariates are alike
    root: Floats  # Σ's Cholesky factor, [pooled, pooled, chain]
    precision: Floats  # Σ⁻¹, likewise
    sds: Floats  # [pooled, chain]
    first: Integers  # [pooled]: the first coordinate of each one's block

    def of(self, people: Integers) -> Population:
        """With a row of means for each of these people."""
        return self if len(self.means) == 1 else self._replace(means=self.means[people])

    @property
    def computable(self) -> Flags:
        """[chain]: whether people's densities keep their digits. They lose them if Σ is all but singular."""
        scales = np.maximum(self.sds, _LEAST_SD_SHARE * np.abs(self.means).max(axis=0))
        return np.all(np.diagonal(self.precision).T * np.square(scales) < _MOST_CONDITION, axis=0)

    def where(self, chains: Flags, other: Population) -> Population:
        """This in these chains, and `other` in the rest."""
        mixed = (np.where(chains, own, others) for own, others in zip(self[:-1], other[:-1], strict=True))
        return Population._make((*mixed, self.first))


class TypicalPopulation(NamedTuple):
    """One normal distribution for each person, in place of the many under which a sample was drawn."""

    means: Floats  # [person, pooled]
    covariance: Floats  # [pooled, pooled]


class PopulationModel:
    def __init__(self, prior: PopulationPrior) -> None:
        self.prior, self.pooled, self.people = prior, prior.pooled, len(prior.covariates)
        alike = (prior.covariates == prior.covariates[0]).all()
        # Where people's covariates are alike, the means are this matrix times the effects.
        self._shared = (
            replace(prior, covariates=prior.covariates[:1]).means(np.eye(len(prior.mean))) if alike else None
        )
        # Each correlation's place in a lower triangle, as [row or column, pair].
        self.pairs = np.sort(np.array(prior.pairs, np.int64).reshape(-1, 2))[:, ::-1].T.copy()
        self.first, self.block_size = np.arange(self.pooled), np.ones(self.pooled)
        for block in map(list, prior.blocks):
            self.first[block], self.block_size[block] = min(block), len(block)
        # A half-t SD on its own is a block of one under Huang and Wand's prior, and so is conjugate too.
        half_t = [each.prior.family == "half_t" and not each.on_variance for each in prior.spreads]
        self.conjugate, self.nonconjugate = np.flatnonzero(half_t), np.flatnonzero(np.logical_not(half_t))
        arguments = np.reshape([prior.spreads[int(k)].prior.arguments for k in self.conjugate], (-1, 2))
        self.freedom, self.scale = arguments.T[..., None]  # [conjugate coordinate, 1]
        spreads = [prior.spreads[int(k)] for k in self.nonconjugate]  # like ones are scored in one call
        self._alike = [
            (one, np.flatnonzero([one == each for each in spreads])) for one in dict.fromkeys(spreads)
        ]

    def at(self, effects: Floats, root: Floats) -> Population:
        return Population(effects, self.means(effects), root, *_invert(root, self.first), self.first)

    def with_root(self, population: Population, root: Floats) -> Population:
        return Population(population.effects, population.means, root, *_invert(root, self.first), self.first)

    def means(self, effects: Floats) -> Floats:
        return self.prior.means(effects) if self._shared is None else self._shared @ effects

    def broad(self, width: int) -> Population:
        """As wide as a new person's prior, with the SDs between people at their prior medians."""
        prior, rng = self.prior, np.random.default_rng(0)
        sds = np.array([np.median(spread.draw_sd(rng, 1001)) for spread in prior.spreads])
        uncertainty = self.means(np.linalg.cholesky(np.linalg.inv(prior.precision)))
        root = np.diag(np.sqrt(sds**2 + np.square(uncertainty).sum(axis=-1).mean(axis=0)))
        return self.at(np.tile(prior.mean[:, None], width), np.tile(root[..., None], width))

    def draws(self, population: Population) -> PopulationDraws:
        (rows, columns), sds = self.pairs, population.sds
        covariances = np.einsum("pkc,pkc->pc", population.root[rows], population.root[columns])
        return PopulationDraws(population.effects, sds, covariances / (sds[rows] * sds[columns]))

    def unconstrained(self, population: Population) -> Floats:
        """[value, chain]: the effects, the log SDs, and asinh(L_ij / L_ii), in a pair Fisher's z."""
        (rows, columns), root = self.pairs, population.root
        angles = np.arcsinh(root[rows, columns] / root[rows, rows])
        return np.concatenate([population.effects, np.log(population.sds), angles])

    def constrained(self, values: Floats) -> Population:
        """The inverse of `unconstrained`."""
        effects, rest = values[: len(self.prior.mean)], values[len(self.prior.mean) :]
        ratios, own = np.sinh(rest[self.pooled :]), np.arange(self.pooled)
        root, rows = np.zeros((self.pooled, self.pooled, values.shape[-1])), self.pairs[0]
        root[own, own] = diagonal = np.exp(rest[: self.pooled]) / np.sqrt(
            1 + (own[:, None] == rows) @ ratios**2
        )
        root[*self.pairs] = ratios * diagonal[rows]
        return self.at(effects, root)

    def log_density(self, population: Population) -> Floats:
        """[chain]: the log prior of the unconstrained values, plus what `squared_distance` leaves out.

        In a block of p, Huang and Wand's prior is |Σ|^-(ν/2 + p) Π (ν Σ⁻¹_kk + A_k⁻²)^-(ν + p)/2, and the
        Jacobian is Π L_kk^(p + 1) Π cosh(angle).
        """
        (rows, columns), root, own = self.pairs, population.root, self.conjugate
        offset, log_diagonal = population.effects - self.prior.mean[:, None], np.log(np.diagonal(root).T)
        power = self.freedom + self.block_size[own, None]
        terms = (
            -0.5 * offset * (self.prior.precision @ offset),
            (1 - power) * log_diagonal[own] - 0.5 * power * np.log(self.auxiliary_rate(population)),
            0.5 * np.log1p(np.square(root[rows, columns] / root[rows, rows])),
            self.log_prior_of_log_sds(log_diagonal[self.nonconjugate]),
            -self.people * log_diagonal,
        )
        return np.concatenate(terms).sum(axis=0)

    def auxiliary_rate(self, population: Population) -> Floats:
        """[conjugate coordinate, chain]: given Σ, Huang and Wand's 1 / c_k is a gamma with this rate."""
        return self.freedom * population.precision[self.conjugate, self.conjugate] + self.scale**-2

    def log_prior_of_log_sds(self, log_sds: Floats) -> Floats:
        """Of the nonconjugate coordinates, which are the first axis."""
        log_prior = np.empty_like(log_sds)
        for spread, places in self._alike:
            log_value = log_sds[places] * (2 if spread.on_variance else 1)
            value, (low, high) = np.exp(log_value), spread.prior.support
            inside = (value > low) & (value < high)
            log_prior[places] = np.where(inside, spread.prior.log_density(value) + log_value, -np.inf)
        return log_prior

    def median(self, history: Floats) -> Population:
        """A population with one chain, from unconstrained values as [value, draw]."""
        wide = self.constrained(np.tile(np.median(history, axis=1, keepdims=True), padded(1)))
        return Population._make((*(part[..., :1] for part in wide[:-1]), self.first))

    def typical(self, history: Floats) -> TypicalPopulation:
        """Leaves out draws in which the population is unusually wide, as that of a few people often is."""
        effects, log_sds, _ = np.split(history, np.cumsum([len(self.prior.mean), self.pooled]))
        widest = (log_sds - np.median(log_sds, axis=1, keepdims=True)).max(axis=0, initial=0)
        usual = widest <= max(_EXCEPTIONAL_LOG_SD, np.median(widest))
        centre = effects[:, usual].mean(axis=1, keepdims=True)
        deviations = np.asarray(np.linalg.qr((effects[:, usual] - centre).T, mode="r")).T / np.sqrt(
            usual.sum()
        )
        uncertainty, root = self.means(deviations), self.median(history[:, usual]).root[..., 0]
        covariance = root @ root.T + np.tensordot(uncertainty, uncertainty, ([0, 2], [0, 2])) / len(
            uncertainty
        )
        return TypicalPopulation(self.prior.means(centre)[..., 0], covariance)


@compiled
def _invert(root: Floats, first: Integers) -> tuple[Floats, Floats]:
    """Σ⁻¹ and the SDs."""
    precision, sds = np.zeros_like(root), np.empty(root.shape[1:])
    roots, precisions, lengths = as_lanes(root), as_lanes(precision), as_lanes(sds)
    inverse = zeros(len(root), len(root))  # L⁻¹, which has L's blocks
    for pack in range(roots.shape[2]):
        invert(roots[:, :, pack], first, inverse)
        for i in range(len(root)):
            variance = roots[i, i, pack] ** 2
            for j in range(first[i], i):
                variance += roots[i, j, pack] ** 2
            lengths[i, pack] = sqrt(variance)
            for j in range(first[i], i + 1):
                for k in range(first[i], i + 1):
                    precisions[j, k, pack] += inverse[i, j] * inverse[i, k]
    return precision, sds


class PopulationLanes(NamedTuple):
    """What compiled code needs of a population. Its last axes count packs of chains."""

    means: Any
    precision: Any
    first: Integers


@inline
def on_lanes(population: Population) -> PopulationLanes:
    return PopulationLanes(as_lanes(population.means), as_lanes(population.precision), population.first)


@inline
def row_of_means(population: Population | PopulationLanes, row: int) -> int:
    return min(row, len(population.means) - 1)


@borrowing
def squared_distance(population: PopulationLanes, row: int, pack: int, x: Any) -> Lanes:
    """(x - mean)' Σ⁻¹ (x - mean), which is -2 times the log density of x[coordinate] but for its constant."""
    mean, total = population.means[row_of_means(population, row), :, pack], splat(0.0)
    for i in range(len(mean)):
        offset, earlier = x[i] - mean[i], splat(0.0)
        for j in range(population.first[i], i):
            earlier += population.precision[i, j, pack] * (x[j] - mean[j])
        total += offset * (population.precision[i, i, pack] * offset + 2.0 * earlier)
    return total


@borrowing
def multiply_into(
    population: PopulationLanes, row: int, pack: int, centre: Floats, curvature: Any, slope: Any
) -> Lanes:
    """Multiply exp(slope . z - z' curvature z / 2), where z = x - centre, by the population's density.

    It updates `slope` and the lower triangle of `curvature`, and gives the log of the factor left over.
    """
    mean = population.means[row_of_means(population, row), :, pack]
    for i in range(len(mean)):
        offset = mean[i] - centre[i]
        for j in range(population.first[i], i):
            entry = population.precision[i, j, pack]
            curvature[i, j] += entry
            slope[i] += entry * (mean[j] - centre[j])
            slope[j] += entry * offset
        curvature[i, i] += population.precision[i, i, pack]
        slope[i] += population.precision[i, i, pack] * offset
    return -0.5 * squared_distance(population, row, pack, centre)
