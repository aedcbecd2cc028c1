"""Gibbs updates of the population, given its people."""

from typing import Any

import numpy as np

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.sampler.moves.base import Move, State, Step
from cartsfit.sampler.population import Population, PopulationModel, row_of_means
from cartsfit.sampler.target import Integers
from cartsfit.sampler.triangular import cholesky, solve, solve_transposed
from cartsfit.spec.priors import Floats

_NUDGE = 0.01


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
        noise = (
            np.sqrt(1 - kept**2)
            / (1 + kept)
            * state.population_stream(step.number).normal(len(prior.mean))[0]
        )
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
        auxiliary, half_chi_squares = np.split(stream.gamma(self.shapes)[0], 2)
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

    First a jump within a normal that is close to the conditional; then a random walk, in case it is not.
    """

    def __init__(self, model: PopulationModel, overrelaxation: float) -> None:
        self.model, self.overrelaxation = model, overrelaxation
        self.entries = np.array([model.nonconjugate] * 2)

    def apply(self, state: State, step: Step) -> None:
        model, people, kept, own = self.model, self.model.people, self.overrelaxation, self.model.nonconjugate
        stream, squares = (
            state.population_stream(step.number),
            _scatter(state.walkers.x, state.population, self.entries),
        )
        log_sd, (centre, width) = np.log(state.population.sds[own]), self._approximation(squares)

        def log_density(at: Floats) -> Floats:
            return model.log_prior_of_log_sds(at) - people * at - 0.5 * squares * np.exp(-2 * at)

        level, stride = log_density(log_sd), (2.4 if people < 10 else 0.5) * np.sqrt(0.5 / people)
        for jump in (True, False)[:: step.direction]:
            noise = stream.normal(len(own))[0]
            if jump:
                new = centre - kept * (log_sd - centre) + np.sqrt(1 - kept**2) * width * noise
                hastings = 0.5 * (np.square(new - centre) - np.square(log_sd - centre)) / width**2
            else:
                new, hastings = log_sd + stride * noise, np.zeros(1)
            offered = log_density(new)
            taken = np.log(stream.uniform(len(own))[0]) < offered - level + hastings
            log_sd, level = np.where(taken, new, log_sd), np.where(taken, offered, level)
        root = state.population.root.copy()
        root[own, own] = np.exp(log_sd)
        state.population = model.with_root(state.population, root)

    def _approximation(self, squares: Floats) -> tuple[Floats, Floats]:
        """Near the people's own SD, the prior's slope and curvature are those of some more people."""
        people = self.model.people
        around = 0.5 * np.log(squares / people)[:, None] + _NUDGE * np.arange(-1, 2)[:, None]
        below, level, above = self.model.log_prior_of_log_sds(around).swapaxes(0, 1)
        slope, bend = (above - below) / (2 * _NUDGE), (2 * level - below - above) / _NUDGE**2
        usable = np.isfinite(bend)
        count = people + np.where(usable, np.maximum(bend / 2 - slope, -people / 2), 0)
        total = squares * (1 + np.where(usable, np.maximum(bend, 0), 0) / (2 * people))
        return 0.5 * np.log(total / count) + 0.5 / count, np.sqrt(0.5 / count)
