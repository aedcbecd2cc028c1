"""Sequential Monte Carlo from the prior to each person's posterior, so that modes get their right weight.

A row is one population of one person. Populations share neither particles nor proposals.
"""

from collections.abc import Sequence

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
_LAST_STAGE = 100
# While the likelihood's power is small, one trial in `stride` says as much as all of them.
_FIRST_STRIDE, _MOST_STRIDED_HEAT = 64, 0.125


class Annealing:
    def __init__(self, target: Target, labels: Sequence[object]) -> None:
        keys = keys_of((label, population) for label in labels for population in range(POPULATIONS))
        people = np.repeat(np.arange(target.people), POPULATIONS)
        count = _GROUP_PARTICLES if target.hyperpriors else _PARTICLES
        self.stride = 1 if target.hyperpriors else _FIRST_STRIDE
        self.particles = from_prior(target.thinned(self.stride), people, keys, count)
        self.heat = np.zeros(len(people))  # the power of each row's likelihood
        self.stage = 0

    @property
    def done(self) -> bool:
        return bool(self.heat.min() == 1)

    def sample(self) -> Floats:
        """[person, coordinate, particle], one population after another."""
        return np.concatenate([self.particles.x[first::POPULATIONS] for first in range(POPULATIONS)], axis=-1)

    def advance(self, target: Target, crew: Crew) -> None:
        before = self.stride
        if self.stride > 1 and self.stride * self.heat.max() > _MOST_STRIDED_HEAT:
            self.stride //= 2
        thinned = target.thinned(self.stride)
        finer = thinned is not target.thinned(before)
        crew.share(lambda rows: self._stage(thinned, rows, finer), len(self.heat), most=64)
        self.stage += 1

    def _stage(self, target: Target, rows: slice, finer: bool) -> None:
        heat = self.heat[rows]
        particles = self.particles[rows].only((heat < 1)[:, None])
        stream, owed = particles.stream(self.stage), np.zeros(particles.active.shape)
        if finer:
            log_likelihood = particles.evaluate(target, particles.x).log_likelihood
            owed = heat[:, None] * (log_likelihood - particles.log_likelihood)
            particles.log_likelihood[:] = log_likelihood
        room = (1 if self.stride == 1 else 1 / self.stride) - heat
        rise = _rise(particles.log_likelihood, room) if self.stage < _LAST_STAGE else room
        particles.copy_chains(_resample(_weights(owed + rise[:, None] * particles.log_likelihood), stream))
        heat[:] = np.where(rise == 1 - heat, 1, heat + rise)
        _spread_out(target, particles, heat, stream)


def _spread_out(target: Target, particles: Walkers, heat: Floats, stream: Stream) -> None:
    x, group = particles.x, broad_group(target, particles.x.shape[-1])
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


def _rise(log_likelihood: Floats, room: Floats) -> Floats:
    """The greatest rise, to within 10%, that leaves half of the effective sample."""
    rise = room
    for factor in 2.0 ** -(2.0 ** np.arange(6, -4, -1)):
        effective = 1 / np.square(_weights(factor * rise[:, None] * log_likelihood)).sum(axis=1)
        rise = np.where(effective < log_likelihood.shape[1] / 2, rise * factor, rise)
    return rise


def _resample(weights: Floats, stream: Stream) -> Integers:
    """Systematic resampling, which leaves equal weights as they are."""
    count = weights.shape[1]
    points = (stream.uniform(1)[:, 0, :1] + np.arange(count)) / count
    edges = weights.cumsum(axis=1)
    return np.array([np.searchsorted(edge[:-1], point) for edge, point in zip(edges, points, strict=True)])
