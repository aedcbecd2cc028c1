"""Sequential Monte Carlo from the prior to each person's posterior, so that modes get their right weight.

A row is one population of one person. Populations share neither particles nor proposals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.moves import differential, independence
from cartsfit.sampler.starting import broad_group, from_prior
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Group, Integers, Target
from cartsfit.sampler.walkers import Walkers
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

POPULATIONS = 4
_PARTICLES, _GROUP_PARTICLES = 192, 64  # in each population; multiples of any lanes' width
_DIFFERENTIAL_MOVES, _FRESH_MOVES = 4, 3  # in each stage
# Much data can favour a mode so far out in the prior that no particle starts there. So some populations
# explore under a flattened prior, which they restore at the end.
_PRIOR_POWERS, _LATER_PRIOR_POWERS = (1.0, 1.0, 0.3, 0.2), (0.3, 0.2, 0.2, 0.15)
_SAME_LEVEL, _MOST_POPULATIONS = 8.0, 20
_LAST_STAGE = 100
# While the likelihood's power is small, one trial in `stride` says as much as all of them.
_FIRST_STRIDE, _MOST_STRIDED_HEAT = 64, 0.125


class Population(NamedTuple):
    level: float  # the mean log posterior
    particles: Walkers  # a row for each person


class Annealing:
    """Attempts of four populations each. A lone person has more until three populations agree."""

    def __init__(self, target: Target, labels: Sequence[object]) -> None:
        self.labels, self.attempt = labels, Attempt(target, labels, 0)
        self.ended: list[Population] = []
        self.done = False

    @property
    def progress(self) -> float:
        return 1 - 10 / (10 + self.attempt.stage + 10 * len(self.ended))

    def advance(self, target: Target, crew: Crew) -> None:
        self.attempt.advance(target, crew)
        if not self.attempt.done:
            return
        self.ended = sorted(self.ended + self.attempt.populations(), key=lambda each: -each.level)
        agreed = self.ended[2].level > self.ended[0].level - _SAME_LEVEL
        lone = target.people == 1 and not target.hyperpriors
        self.done = agreed or not lone or len(self.ended) >= _MOST_POPULATIONS
        if not self.done:
            self.attempt = Attempt(target, self.labels, len(self.ended) // POPULATIONS)

    def ranked(self) -> list[Walkers]:
        """The populations' particles, the best first."""
        return [each.particles for each in self.ended]


class Attempt:
    def __init__(self, target: Target, labels: Sequence[object], attempt: int) -> None:
        keys = keys_of((label, attempt, index) for label in labels for index in range(POPULATIONS))
        people = np.repeat(np.arange(target.people), POPULATIONS)
        count = _GROUP_PARTICLES if target.hyperpriors else _PARTICLES
        self.stride = 1 if target.hyperpriors else _FIRST_STRIDE
        self.particles = from_prior(target.thinned(self.stride), people, keys, count)
        # The powers of each row's likelihood, which rises first, and of its prior.
        self.heat = np.column_stack([np.zeros(len(people)), np.ones(len(people))])
        if not target.hyperpriors:
            self.heat[:, 1] = np.tile(_LATER_PRIOR_POWERS if attempt else _PRIOR_POWERS, target.people)
        self.group = broad_group(target, count)
        self.stage = 0

    @property
    def done(self) -> bool:
        return bool(self.heat.min() == 1)

    def populations(self) -> list[Population]:
        ends = [self.particles[first::POPULATIONS] for first in range(POPULATIONS)]
        return [Population((end.log_likelihood + end.log_prior).mean(), end) for end in ends]

    def advance(self, target: Target, crew: Crew) -> None:
        before = self.stride
        if self.stride > 1 and self.stride * self.heat[:, 0].max() > _MOST_STRIDED_HEAT:
            self.stride //= 2
        thinned = target.thinned(self.stride)
        finer = thinned is not target.thinned(before)
        crew.share(lambda rows: self._stage(thinned, rows, finer), len(self.heat), most=64)
        self.stage += 1

    def _stage(self, target: Target, rows: slice, finer: bool) -> None:
        heat = self.heat[rows]
        particles = self.particles[rows].only(heat.min(axis=1, keepdims=True) < 1)
        stream, owed = particles.stream(self.stage), np.zeros(particles.active.shape)
        if finer:
            log_likelihood = particles.evaluate(target, particles.x).log_likelihood
            owed = heat[:, :1] * (log_likelihood - particles.log_likelihood)
            particles.log_likelihood[:] = log_likelihood
        restoring = heat[:, 0] == 1
        rising = np.arange(len(heat)), restoring.astype(np.int64)
        logs = np.where(restoring[:, None], particles.log_prior, particles.log_likelihood)
        room = 1 / self.stride - heat[rising]
        rise = _rise(logs, room) if self.stage < _LAST_STAGE else room
        particles.copy_chains(_resample(_weights(owed + rise[:, None] * logs), stream))
        heat[rising] = np.where(rise == 1 - heat[rising], 1, heat[rising] + rise)
        _spread_out(target, particles, self.group, heat, stream)


def _spread_out(target: Target, particles: Walkers, group: Group, heat: Floats, stream: Stream) -> None:
    x = particles.x
    archive, resampled = differential.Archive.of(x), x.copy()
    for _ in range(_DIFFERENTIAL_MOVES):
        particles.step(target, differential.propose(x, archive, stream), group, stream, heat)
    sample = np.concatenate([resampled, x], axis=-1)
    warp, unpooled = Warp.of(sample, 0), Group(group.mu[:0], group.sigma[:0])
    normals = fit_normals(warp.forward(sample)[0], 1, stream)
    # Widened, because a normal fitted to so few points hugs them.
    normal = Surrogate.of(normals._replace(covariance=normals.covariance * 1.1), unpooled)
    for _ in range(_FRESH_MOVES):
        particles.step(target, independence.propose(x, normal, warp, unpooled, stream), group, stream, heat)


def _weights(logs: Floats) -> Floats:
    weights = np.nan_to_num(np.exp(logs - np.fmax.reduce(logs, axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def _rise(logs: Floats, room: Floats) -> Floats:
    """The greatest rise, to within 10%, that leaves half of the effective sample."""
    rise = room
    for factor in 2.0 ** -(2.0 ** np.arange(6, -4, -1)):
        effective = 1 / np.square(_weights(factor * rise[:, None] * logs)).sum(axis=1)
        rise = np.where(effective < logs.shape[1] / 2, rise * factor, rise)
    return rise


def _resample(weights: Floats, stream: Stream) -> Integers:
    """Systematic resampling, which leaves equal weights as they are."""
    count = weights.shape[1]
    points = (stream.uniform(1)[:, 0, :1] + np.arange(count)) / count
    edges = weights.cumsum(axis=1)
    return np.array([np.searchsorted(edge[:-1], point) for edge, point in zip(edges, points, strict=True)])
