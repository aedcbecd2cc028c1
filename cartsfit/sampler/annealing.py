"""Sequential Monte Carlo from the prior to each person's posterior, so that modes get their right weight.

A row is one ensemble of one person. Ensembles share neither particles nor proposals.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.moves.base import State, Step, rows_of
from cartsfit.sampler.moves.differential import Archive, Differential
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.population import PopulationModel, TypicalPopulation
from cartsfit.sampler.starting import from_prior
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import InverseTemperatures, Walkers
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

ENSEMBLES = 4
_PARTICLES, _GROUP_PARTICLES = 192, 64  # in each ensemble; multiples of any lanes' width
_DIFFERENTIAL_MOVES, _INDEPENDENCE_MOVES = 4, 3  # in each stage
# Much data can favour a mode so far out in the prior that no particle starts there. So some ensembles
# explore under a flattened prior, which they restore at the end.
_PRIOR_POWERS, _LATER_PRIOR_POWERS = (1.0, 1.0, 0.3, 0.2), (0.3, 0.2, 0.2, 0.15)
_SAME_LEVEL, _MOST_ENSEMBLES = 8.0, 20
_LAST_STAGE = 100
# While the likelihood's power is small, one trial in `stride` says as much as all of them.
_FIRST_STRIDE, _MOST_STRIDED_POWER = 64, 0.125


class Ensemble(NamedTuple):
    level: float  # the mean log posterior
    particles: Walkers  # a row for each person


class Annealing:
    """Attempts of four ensembles each. A lone person has more until three ensembles agree."""

    def __init__(self, target: Target, model: PopulationModel, labels: Sequence[object]) -> None:
        self.model, self.labels, self.attempt = model, labels, Attempt(target, model, labels, 0)
        self.ended: list[Ensemble] = []
        self.done = False

    @property
    def progress(self) -> float:
        return 1 - 10 / (10 + self.attempt.stage + 10 * len(self.ended))

    def advance(self, target: Target, threads: Threads) -> None:
        self.attempt.advance(target, threads)
        if not self.attempt.done:
            return
        self.ended = sorted(self.ended + self.attempt.ensembles(), key=lambda each: -each.level)
        agreed = self.ended[2].level > self.ended[0].level - _SAME_LEVEL
        lone = target.people == 1 and not self.model.pooled
        self.done = agreed or not lone or len(self.ended) >= _MOST_ENSEMBLES
        if not self.done:
            self.attempt = Attempt(target, self.model, self.labels, len(self.ended) // ENSEMBLES)

    def ranked(self) -> list[Walkers]:
        """The ensembles' particles, the best first."""
        return [each.particles for each in self.ended]


class Attempt:
    def __init__(
        self, target: Target, model: PopulationModel, labels: Sequence[object], attempt: int
    ) -> None:
        keys = keys_of((label, attempt, index) for label in labels for index in range(ENSEMBLES))
        people = np.repeat(np.arange(target.people), ENSEMBLES)
        count = _GROUP_PARTICLES if model.pooled else _PARTICLES
        self.stride, self.broad = 1 if model.pooled else _FIRST_STRIDE, model.broad(count)
        self.particles = from_prior(target.thinned(self.stride), self.broad, people, keys, count)
        # The likelihood's power rises to 1 first, and then the prior's.
        self.powers = InverseTemperatures(np.zeros(len(people)), np.ones(len(people)))
        if not model.pooled:
            self.powers.prior[:] = np.tile(_LATER_PRIOR_POWERS if attempt else _PRIOR_POWERS, target.people)
        self.stage = 0

    @property
    def done(self) -> bool:
        return bool(np.min(self.powers) == 1)

    def ensembles(self) -> list[Ensemble]:
        ends = [self.particles[first::ENSEMBLES] for first in range(ENSEMBLES)]
        return [Ensemble((end.log_likelihood + end.log_prior).mean(), end) for end in ends]

    def advance(self, target: Target, threads: Threads) -> None:
        before = self.stride
        if self.stride > 1 and self.stride * self.powers.likelihood.max() > _MOST_STRIDED_POWER:
            self.stride //= 2
        thinned = target.thinned(self.stride)
        finer = thinned is not target.thinned(before)
        threads.share(lambda rows: self._stage(thinned, rows, finer), len(self.particles.x), most=64)
        self.stage += 1

    def _stage(self, target: Target, rows: slice, finer: bool) -> None:
        """Raise a power, resample, and move."""
        powers, numbers = (
            rows_of(self.powers, rows),
            itertools.count(self.stage * (1 + _DIFFERENTIAL_MOVES + _INDEPENDENCE_MOVES)),
        )
        particles = self.particles[rows].only(np.minimum(*powers)[:, None] < 1)
        stream, owed = particles.stream(next(numbers)), np.zeros(particles.active.shape)
        if finer:
            log_likelihood = particles.evaluate(target, particles.x).log_likelihood
            owed = powers.likelihood[:, None] * (log_likelihood - particles.log_likelihood)
            particles.log_likelihood[:] = log_likelihood
        restoring = powers.likelihood == 1
        power = np.where(restoring, powers.prior, powers.likelihood)
        logs = np.where(restoring[:, None], particles.log_prior, particles.log_likelihood)
        room = 1 / self.stride - power
        rise = _rise(logs, room) if self.stage < _LAST_STAGE else room
        particles.copy_chains(_resample(_weights(owed + rise[:, None] * logs), stream))
        power = np.where(rise == 1 - power, 1, power + rise)
        powers.prior[restoring], powers.likelihood[~restoring] = power[restoring], power[~restoring]

        state, resampled, here = State(particles, self.broad), particles.x.copy(), Threads(1)
        differential = Differential(Archive.of(resampled))
        for _ in range(_DIFFERENTIAL_MOVES):
            differential.apply(state, Step(target, here, next(numbers), powers=powers))
        independence = _independence(np.concatenate([resampled, particles.x], axis=-1), stream)
        for _ in range(_INDEPENDENCE_MOVES):
            independence.apply(state, Step(target, here, next(numbers), powers=powers))


def _independence(sample: Floats, stream: Stream) -> Independence:
    warp, unpooled = Warp.of(sample, 0), TypicalPopulation(np.empty((len(sample), 0)), np.empty((0, 0)))
    normals = fit_normals(warp.forward(sample)[0], 1, stream)
    # Widened, because a normal fitted to so few points hugs them.
    surrogate = Surrogate.of(normals._replace(covariance=normals.covariance * 1.1), unpooled)
    return Independence(surrogate, warp, conditioned=False)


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
