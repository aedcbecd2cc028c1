"""Gibbs updates of the population, given its people."""

import math
from typing import Any

import numpy as np

from cartsfit.lanes import Lanes, as_lanes, compiled, inline, log, maximum, sqrt, where, zeros
from cartsfit.sampler.moves.base import Move, State, Step
from cartsfit.sampler.population import Population, PopulationModel, row_of_means
from cartsfit.sampler.target import Integers
from cartsfit.sampler.triangular import cholesky, solve, solve_transposed
from cartsfit.spec.priors import Floats

_NUDGE = 0.01
_NUDGES = _NUDGE * np.arange(-1, 2)[:, None]


def gibbs_moves(model: PopulationModel, overrelaxation: float) -> list[Move]:
    """Under Adler's `overrelaxation`, from 0 to under 1, a value tends to land opposite its old one."""
    moves: list[Move] = [Effects(model, overrelaxation)] if len(model.prior.mean) else []
    if len(model.conjugate):
        moves.append(InverseWishart(model))
    if len(model.nonconjugate):
        moves.append(NonconjugateSds(model, overrelaxation))
    return moves


class Effects:
    """All effects at once, from their normal conditional: a Bayesian seemingly unrelated regression."""

    def __init__(self, model: PopulationModel, overrelaxation: float) -> None:
        self.model, self.overrelaxation, prior = model, overrelaxation, model.prior
        block = model.first[prior.effects[:, 0]]
        self.first = ((prior.precision != 0) | (block[:, None] == block)).argmax(axis=1)
        self.gram, self.prior_pull = prior.covariates.T @ prior.covariates, prior.precision @ prior.mean

    def apply(self, state: State, step: Step) -> None:
        prior, population, x, kept = self.model.prior, state.population, state.walkers.x, self.overrelaxation
        sums = (prior.covariates.T @ x.reshape(len(x), -1)).reshape(-1, *x.shape[1:])
        noise = state.population_stream(step.number).normal(len(prior.mean))[0]
        noise *= math.sqrt(1 - kept**2) / (1 + kept)
        known = prior.effects, prior.precision, self.prior_pull, self.gram, self.first
        _draw_effects(*known, population.precision, sums, noise)
        effects = (1 + kept) * noise - kept * population.effects
        state.population = population._replace(effects=effects, means=self.model.means(effects))


@compiled
def _draw_effects(
    effects: Integers,
    prior_precision: Floats,
    prior_pull: Floats,
    gram: Floats,
    first: Integers,
    people_precision: Any,
    people_sums: Any,
    noise: Any,
) -> None:
    """Replace noise[effect, chain] by Q⁻¹ pull + L'⁻¹ noise, where Q = L L' is their precision."""
    precision, sums, out = as_lanes(people_precision), as_lanes(people_sums), as_lanes(noise)
    count = len(effects)
    root, per_diagonal, pull = zeros(count, count), zeros(count), zeros(count)
    for pack in range(out.shape[1]):
        for i in range(count):
            coordinate, column = effects[i, 0], effects[i, 1]
            pull[i] = prior_pull[i]
            for other in range(len(precision)):
                pull[i] += precision[coordinate, other, pack] * sums[column, other, pack]
            for j in range(first[i], i + 1):
                of_people = precision[coordinate, effects[j, 0], pack] * gram[column, effects[j, 1]]
                root[i, j] = prior_precision[i, j] + of_people
        cholesky(root, per_diagonal, first)
        solve(root, per_diagonal, first, pull)
        for i in range(count):
            out[i, pack] += pull[i]
        solve_transposed(root, per_diagonal, first, out[:, pack])


class InverseWishart:
    """The blocks of Σ under Huang and Wand's (2013) prior: its auxiliary scales c given Σ, then Σ given c.

    A block of p is then InvWishart(ν + p - 1 + people, 2ν diag(1 / c) + the people's scatter).
    """

    def __init__(self, model: PopulationModel) -> None:
        self.model, own = model, model.conjugate
        self.entries = np.concatenate([[own, own], model.pairs], axis=1)
        freedom = model.freedom[:, 0] + model.block_size[own]
        later = np.bincount(model.pairs[1], minlength=model.pooled)[own]  # coordinates of the same block
        self.shapes = np.concatenate([freedom, freedom - 1 + model.people - later]) / 2

    def apply(self, state: State, step: Step) -> None:
        model, population, stream = self.model, state.population, state.population_stream(step.number)
        auxiliary, half_chi_squares = stream.gamma(self.shapes).reshape(2, len(model.conjugate), -1)
        scale = _scatter(state.walkers.x, population, self.entries)
        scale[: len(auxiliary)] += 2 * model.freedom * auxiliary / model.auxiliary_rate(population)
        bartlett = np.concatenate([np.sqrt(2 * half_chi_squares), stream.normal(model.pairs.shape[1])[0]])
        root = population.root.copy()
        _draw_root(scale, bartlett, self.entries, model.first, root)
        state.population = model.with_root(population, root)


@compiled
def _scatter(x: Any, population: Population, entries: Integers) -> Floats:
    """[entry, chain]: these entries of the sum of (x - mean) (x - mean)' over people."""
    scatter = np.zeros((entries.shape[1], x.shape[-1]))
    people, means, sums = as_lanes(x), as_lanes(population.means), as_lanes(scatter)
    for person in range(len(people)):
        own, mean = people[person], means[row_of_means(population, person)]
        for entry in range(len(sums)):
            i, j = entries[0, entry], entries[1, entry]
            for pack in range(sums.shape[1]):
                sums[entry, pack] += (own[i, pack] - mean[i, pack]) * (own[j, pack] - mean[j, pack])
    return scatter


@compiled
def _draw_root(scale: Any, bartlett: Any, entries: Integers, first: Integers, root: Any) -> None:
    """Write these entries of C T⁻¹, where the scale is C C', and T' T is a Wishart by Bartlett's method."""
    scales, bartletts, out, size = as_lanes(scale), as_lanes(bartlett), as_lanes(root), len(first)
    lower, divisor, per_diagonal = zeros(size, size), zeros(size, size), zeros(size)
    for pack in range(out.shape[2]):
        for i in range(size):
            lower[i, i] = divisor[i, i] = 1.0
        for entry in range(len(scales)):
            i, j = entries[0, entry], entries[1, entry]
            lower[i, j], divisor[i, j] = scales[entry, pack], bartletts[entry, pack]
        cholesky(lower, per_diagonal, first)
        for i in range(size):
            per_diagonal[i] = 1.0 / divisor[i, i]
        for i in range(size):
            solve_transposed(divisor, per_diagonal, first, lower[i])
        for entry in range(len(scales)):
            i, j = entries[0, entry], entries[1, entry]
            out[i, j, pack] = lower[i, j]


class NonconjugateSds:
    """Metropolis within Gibbs for each log SD that has another prior.

    Mostly a jump within a normal that is close to the conditional; at times a random walk, in case it is not.
    """

    def __init__(self, model: PopulationModel, overrelaxation: float) -> None:
        self.model, self.overrelaxation = model, overrelaxation
        self.entries = np.array([model.nonconjugate] * 2)

    def apply(self, state: State, step: Step) -> None:
        model, people, own = self.model, self.model.people, self.model.nonconjugate
        stream, population = state.population_stream(step.number), state.population
        squares, old = _scatter(state.walkers.x, population, self.entries), np.log(population.sds[own])
        around = model.log_prior_of_log_sds(0.5 * np.log(squares / people)[:, None] + _NUDGES)
        noise, chance = stream.normal(len(own))[0], stream.uniform(len(own))[0]
        both, log_hastings = _propose_log_sds(
            old, squares, around, people, self.overrelaxation, noise, chance
        )
        levels = model.log_prior_of_log_sds(both) - people * both - 0.5 * squares[:, None] * np.exp(-2 * both)
        taken = np.log(stream.uniform(len(own))[0]) < levels[:, 1] - levels[:, 0] + log_hastings
        root = population.root.copy()
        root[own, own] = np.exp(np.where(taken, both[:, 1], old))
        state.population = model.with_root(population, root)


@compiled
def _propose_log_sds(
    old: Any, squares: Any, around: Any, people: int, kept: float, noise: Any, chance: Any
) -> tuple[Floats, Floats]:
    """The old and the new, as [coordinate, (old, new), chain], and the log Hastings ratio."""
    both, log_hastings = np.empty((len(old), 2, old.shape[1])), np.empty_like(old)
    olds, sums, priors, normals = as_lanes(old), as_lanes(squares), as_lanes(around), as_lanes(noise)
    chances, out, ratios = as_lanes(chance), as_lanes(both), as_lanes(log_hastings)
    walks, stride = (0.4, 2.4) if people < 10 else (0.1, 0.5)
    for k in range(len(olds)):
        for pack in range(olds.shape[1]):
            centre, width = _approximation(sums[k, pack], priors[k, :, pack], people)
            before, walking = (olds[k, pack] - centre) / width, chances[k, pack] < walks
            after = math.sqrt(1 - kept * kept) * normals[k, pack] - kept * before
            walked = olds[k, pack] + stride * math.sqrt(0.5 / people) * normals[k, pack]
            out[k, 0, pack], out[k, 1, pack] = olds[k, pack], where(walking, walked, centre + width * after)
            ratios[k, pack] = where(walking, 0.0, 0.5 * (after * after - before * before))
    return both, log_hastings


@inline
def _approximation(squares: Lanes, log_prior: Any, people: int) -> tuple[Lanes, Lanes]:
    """Near the people's own SD, the prior's slope and curvature are those of some more people."""
    below, level, above = log_prior[0], log_prior[1], log_prior[2]
    slope, bend = (above - below) / (2 * _NUDGE), (2.0 * level - below - above) / _NUDGE**2
    usable = abs(bend) < math.inf
    count = people + where(usable, maximum(bend / 2 - slope, -people / 2), 0.0)
    total = squares * (1.0 + where(usable, maximum(bend, 0.0), 0.0) / (2 * people))
    return 0.5 * log(total / count) + 0.5 / count, sqrt(0.5 / count)
