"""What is kept of a person's modes: a sample of each, which stays in the proposals for good."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cartsfit.sampler.annealing import MOVES, stir
from cartsfit.sampler.climbing import Peak
from cartsfit.sampler.clustering import Normals, one_normal
from cartsfit.sampler.moves.base import State
from cartsfit.sampler.population import Population
from cartsfit.sampler.target import Target
from cartsfit.sampler.walkers import Walkers, lower_fence
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

PARTICLES = 64  # a multiple of any lanes' width
_STIRS, _KEPT_STIRS = 8, 5
WEIGHTY, _NEGLIGIBLE = 4.0, 7.0  # in log mass under the heaviest mode's
_SHARE = 0.25  # of the independence proposals


class Mode(NamedTuple):
    peak: Floats
    sample: Floats  # [coordinate, point]
    log_mass: float  # rough: it picks starts and proposals, and Metropolis's rule sets the weights
    floor: float  # a log likelihood that is far too low to be this mode's


def explore(
    target: Target, person: int, population: Population, peaks: Sequence[Peak], rng: np.random.Generator
) -> tuple[list[Mode], int]:
    """Let particles spread from each peak. Gives the modes that hold mass, heaviest first, and the cost."""
    centres, roots = (
        np.array([peak.centre for peak in peaks])[..., None],
        np.array([peak.root for peak in peaks]),
    )
    x = centres + 0.7 * roots @ rng.normal(size=(len(peaks), target.dimensions, PARTICLES))
    keys = rng.integers(2**63, size=len(peaks)).astype(np.uint64)
    particles = Walkers.at(target, np.full(len(peaks), person), keys, x.copy(), PARTICLES)
    summits = particles.evaluate(target, np.tile(centres, PARTICLES))
    particles.take(summits, ~(particles.gain(summits, population, population) < 2 * target.dimensions))
    history, state = [x], State(particles, population)
    for number in range(_STIRS):
        stir(target, state, np.concatenate(history[-3:], axis=-1), number * MOVES)
        history.append(particles.x.copy())
    samples = np.concatenate(history[-_KEPT_STIRS:], axis=-1)
    offsets = particles.x[:, : len(population.sds)] - population.means
    distances = np.einsum("ric,ijc,rjc->rc", offsets, population.precision, offsets)
    levels = np.median(particles.log_likelihood + particles.log_prior - distances / 2, axis=1)
    masses = levels + 0.5 * np.linalg.slogdet(one_normal(samples).covariance[:, 0]).logabsdet
    floors = lower_fence(particles.log_likelihood)
    heavy = [k for k in np.argsort(-masses) if not masses[k] < masses.max() - _NEGLIGIBLE]
    modes = [Mode(peaks[k].centre, samples[k].copy(), masses[k], floors[k]) for k in heavy]
    return modes, int(particles.evaluations.sum())


def with_modes(normals: Normals, modes: Sequence[Sequence[Mode]], warp: Warp, count: int) -> Normals:
    """Each row's mixture with `count` more components, for its modes. Those to spare repeat its first one."""
    weight, mean, covariance = (np.concatenate([part, part[:, [0] * count]], axis=1) for part in normals)
    weight[:, [0, *range(-count, 0)]] /= count + 1
    for row, own in enumerate(modes):
        if not own:
            continue
        slots = np.arange(count) % len(own)
        warped, _ = Warp(*(part[[row] * count] for part in warp)).forward(
            np.array([own[k].sample for k in slots.tolist()])
        )
        _, mean[row, -count:, None], covariance[row, -count:, None] = one_normal(warped)
        # Half by mass and half evenly, since the masses are rough.
        each = (softmax([mode.log_mass for mode in own]) + 1 / len(own)) / 2 / np.bincount(slots)
        weight[row] = np.concatenate([(1 - _SHARE) * normals.weight[row], _SHARE * each[slots]])
    return Normals(weight, mean, covariance)


def straight_between_modes(warp: Warp, modes: Sequence[Sequence[Mode]]) -> Warp:
    """Unbends the coordinates in which distinct modes differ much: a normal margin would distort each."""
    knots, pieces = warp.knots.copy(), warp.knots.shape[-1]
    for row, own in enumerate(modes):
        if len(own) > 1:
            weighty = [mode.sample for mode in own if mode.log_mass >= own[0].log_mass - WEIGHTY]
            samples = np.array(weighty)[:, len(weighty[0]) - knots.shape[1] :]
            centres, reach = samples.mean(axis=-1), 2.5 * samples.std(axis=-1)
            apart = (centres - reach).max(axis=0) > (centres + reach).min(axis=0)
            apart |= apart.any() & (reach.max(axis=0) > 2.5 * reach.min(axis=0))
            knots[row, apart] = np.linspace(knots[row, apart, 0], knots[row, apart, -1], pieces, axis=-1)
    return warp._replace(knots=knots)
