"""The prior of a group's population: person i's pooled coordinates are N(B x_i, Σ)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartsfit.spec.priors import Floats, Prior

_VALUES_AT_ONCE = 2**21


class Spread(NamedTuple):
    """The prior of one pooled coordinate's SD between people."""

    prior: Prior
    on_variance: bool = False

    def draw_sd(self, rng: np.random.Generator, count: int) -> Floats:
        return self.prior.draw(rng, count) ** (0.5 if self.on_variance else 1)


class PopulationDraws(NamedTuple):
    """Each array has the draws' own axes last."""

    effects: Floats  # [effect, ...]
    sds: Floats  # [pooled coordinate, ...]
    correlations: Floats  # [pair, ...]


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

    def variances(self, weights: Floats) -> Floats:
        """Of each combination in `weights @ effects`."""
        return np.vecdot(weights, np.linalg.solve(self.precision, weights.T).T)

    def draw(self, rng: np.random.Generator, count: int) -> PopulationDraws:
        noise = rng.normal(size=(len(self.mean), count))
        effects = self.mean[:, None] + np.linalg.solve(np.linalg.cholesky(self.precision).T, noise)
        sds = np.reshape([spread.draw_sd(rng, count) for spread in self.spreads], (self.pooled, count))
        correlations = []
        for block in self.blocks:
            covariance = _huang_wand([self.spreads[k].prior for k in block], rng, count)
            sds[list(block)] = own = np.sqrt(np.diagonal(covariance)).T
            correlations += [
                covariance[i, j] / (own[i] * own[j]) for i, j in combinations(range(len(own)), 2)
            ]
        return PopulationDraws(effects, sds, np.reshape(correlations, (-1, count)))

    def draw_people(self, draws: PopulationDraws, rng: np.random.Generator) -> Floats:
        """[person, pooled coordinate, draw]: new people with these covariates, from draws with one axis."""
        means = self.means(draws.effects)
        roots = np.linalg.cholesky(self.correlation_matrices(draws.correlations))
        return means + draws.sds * (roots @ rng.normal(size=means.T.shape)).T

    def means(self, effects: Floats) -> Floats:
        """B x as [person, pooled coordinate, ...], from effects[effect, ...]."""
        slopes = np.zeros((self.covariates.shape[1], self.pooled, *effects.shape[1:]))
        slopes[self.effects[:, 1], self.effects[:, 0]] = effects
        return np.tensordot(self.covariates, slopes, 1)

    def correlation_matrices(self, correlations: Floats) -> Floats:
        """[draw, pooled coordinate, pooled coordinate], from correlations[pair, draw]."""
        matrices = np.tile(np.eye(self.pooled), (correlations.shape[1], 1, 1))
        for (i, j), values in zip(self.pairs, correlations, strict=True):
            matrices[:, i, j] = matrices[:, j, i] = values
        return matrices

    def effects_precision(self, precision: Floats) -> Floats:
        """The effects' precision given the people, [..., effect, effect], from Σ⁻¹[..., pooled, pooled]."""
        coordinate, column = self.effects.T
        gram = (self.covariates.T @ self.covariates)[column[:, None], column]
        return self.precision + precision[..., coordinate[:, None], coordinate] * gram

    def conditional_effects(
        self, people: Floats, draws: PopulationDraws, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The normal distribution of `weights @ effects` on each draw, given its people and its Σ.

        `people` is [person, pooled coordinate, draw] and `weights` is [combination, effect]. Gives the means
        and the variances, each [combination, draw]. Their mixture over draws is the marginal posterior.
        """
        coordinate, column = self.effects.T
        means, variances = np.empty((2, len(weights), people.shape[-1]))
        step = max(_VALUES_AT_ONCE // (len(self.mean) * (len(self.mean) + len(weights))), 1)
        for start in range(0, people.shape[-1], step):
            part = slice(start, start + step)
            sds = draws.sds[:, part].T
            precision = np.linalg.inv(self.correlation_matrices(draws.correlations[:, part])).astype(float)
            precision /= sds[:, :, None] * sds[:, None]
            sums = np.tensordot(self.covariates.T, people[..., part], 1).T  # [draw, coordinate, column]
            pull = self.precision @ self.mean + (precision @ sums)[:, coordinate, column]
            solved = np.linalg.solve(self.effects_precision(precision), weights.T).mT
            means[:, part], variances[:, part] = np.matvec(solved, pull).T, np.vecdot(solved, weights).T
        return means, variances


def _huang_wand(priors: Sequence[Prior], rng: np.random.Generator, count: int) -> Floats:
    """One block's covariances, [coordinate, coordinate, draw], by Bartlett's decomposition."""
    size = len(priors)
    freedom, scale = np.array([prior.arguments for prior in priors]).T
    bartlett = np.tril(rng.normal(size=(count, size, size)))
    bartlett[:, range(size), range(size)] = np.sqrt(
        rng.chisquare(freedom + np.arange(size)[::-1], (count, size))
    )
    root = np.linalg.inv(bartlett) * (scale * np.sqrt(freedom * rng.chisquare(1, (count, size))))[:, None]
    return (root.mT @ root).T
