"""Sequential Monte Carlo from the prior to each person's posterior.

A row is one ensemble of one person. Ensembles share neither particles nor proposals.
"""

from collections.abc import Sequence

import numpy as np

from cartsfit.sampler.clustering import one_normal
from cartsfit.sampler.moves.base import State, Step, rows_of
from cartsfit.sampler.moves.differential import Archive, Differential
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.population import PopulationModel, TypicalPopulation
from cartsfit.sampler.starting import from_prior
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import InverseTemperatures
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

ENSEMBLES = 4
# In each ensemble; multiples of any lanes' width. A large group's population soon gathers strays in.
_PARTICLES, _GROUP_PARTICLES, _LARGE_GROUP_PARTICLES = 96, 64, 32
LARGE_GROUP = 40
_DIFFERENTIAL_MOVES, _INDEPENDENCE_MOVES = 4, 3  # in each stage
MOVES = _DIFFERENTIAL_MOVES + _INDEPENDENCE_MOVES
# Much data can favour a mode so far out in the prior that no particle starts there. So some ensembles
# explore under a flattened prior, which they restore at the end.
_PRIOR_POWERS = (1.0, 1.0, 0.3, 0.2)
_LAST_STAGE = 100
# While the likelihood's power is small, one trial in `stride` says as much as all of them.
_FIRST_STRIDE, _MOST_STRIDED_POWER = 64, 0.125


class Annealing:
    def __init__(self, target: Target, model: PopulationModel, labels: Sequence[object]) -> None:
        keys = keys_of((label, index) for label in labels for index in range(ENSEMBLES))
        people = np.repeat(np.arange(target.people), ENSEMBLES)
        count = _GROUP_PARTICLES if model.pooled else _PARTICLES
        if target.people > LARGE_GROUP:
            count = _LARGE_GROUP_PARTICLES
        self.stride, self.broad = _FIRST_STRIDE, model.broad(count)
        self.particles = from_prior(target.thinned(self.stride), self.broad, people, keys, count)
        # The likelihood's power rises to 1 first, and then the prior's.
        self.powers = InverseTemperatures(np.zeros(len(people)), np.ones(len(people)))
        if not model.pooled:
            self.powers.prior[:] = np.tile(_PRIOR_POWERS, target.people)
        self.stage = 0

    @property
    def done(self) -> bool:
        return bool(np.min(self.powers) == 1)

    @property
    def progress(self) -> float:
        return 1 - 10 / (10 + self.stage)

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
        powers, number = rows_of(self.powers, rows), self.stage * (1 + MOVES)
        particles = self.particles[rows].only(np.minimum(*powers)[:, None] < 1)
        stream, owed = particles.stream(number), np.zeros(particles.active.shape)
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

        stir(target, State(particles, self.broad), particles.x.copy(), number + 1, powers)


def stir(
    target: Target, state: State, sample: Floats, number: int, powers: InverseTemperatures | None = None
) -> None:
    """Make `MOVES` moves, numbered from `number`, with proposals from sample[row, coordinate, point]."""
    steps = [Step(target, Threads(1), number + move, powers=powers) for move in range(MOVES)]
    differential = Differential(Archive.of(sample))
    for step in steps[:_DIFFERENTIAL_MOVES]:
        differential.apply(state, step)
    independence = _independence(np.concatenate([sample, state.walkers.x], axis=-1))
    for step in steps[_DIFFERENTIAL_MOVES:]:
        independence.apply(state, step)


def _independence(sample: Floats) -> Independence:
    warp, unpooled = Warp.of(sample, 0), TypicalPopulation(np.empty((len(sample), 0)), np.empty((0, 0)))
    normals = one_normal(warp.forward(sample)[0])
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
