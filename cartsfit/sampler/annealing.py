"""Sequential Monte Carlo from the prior to each person's posterior, so that modes get their right weight."""

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.moves import differential, independence
from cartsfit.sampler.starting import broad_group
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Group, Target
from cartsfit.sampler.tuning import T
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_LAST_STAGE = 100


def anneal_stage(target: Target, particles: Walkers, heat: Floats, stage: int) -> None:
    """Raise each row's `heat`, the power of its likelihood, in place. Rows never see each other."""
    particles = particles.only((heat < 1)[:, None])
    stream, width = particles.stream(stage), particles.x.shape[-1]
    rise = _rise(particles.log_likelihood, 1 - heat) if stage < _LAST_STAGE else 1 - heat
    weights = _weights(particles.log_likelihood, rise)
    particles.copy_chains(_resample(weights, stream))
    heat[:] = np.where(rise == 1 - heat, 1, heat + rise)

    group, unpooled = broad_group(target, width), Group(np.empty((0, width)), np.empty((0, width)))
    archive = differential.Archive.of(particles.x)
    before = particles.x.copy()
    for _ in range(T.anneal_de):
        particles.step(target, differential.propose(particles.x, archive, stream), group, stream, heat)
    normals = fit_normals(np.concatenate([before, particles.x], axis=-1), T.anneal_k, 5, stream)
    surrogate = Surrogate.of(
        normals._replace(covariance=normals.covariance * T.inflate), np.empty(0), np.empty(0)
    )
    for _ in range(T.anneal_ind):
        particles.step(
            target, independence.propose(particles.x, surrogate, unpooled, stream), group, stream, heat
        )


def _weights(log_likelihood: Floats, rise: Floats) -> Floats:
    weights = np.exp(rise[:, None] * (log_likelihood - log_likelihood.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def _rise(log_likelihood: Floats, room: Floats) -> Floats:
    """The greatest rise, to within 10%, that leaves half of the effective sample."""
    rise = room.copy()
    for factor in 2.0 ** -(2.0 ** np.arange(6, -4, -1)):
        too_far = (
            np.square(_weights(log_likelihood, rise * factor)).sum(axis=1) * log_likelihood.shape[1]
            > 1 / T.keep
        )
        rise = np.where(too_far, rise * factor, rise)
    return rise


def _resample(weights: Floats, stream: Stream) -> np.ndarray:
    """Systematic resampling, which leaves equal weights as they are."""
    count = weights.shape[1]
    points = (stream.uniform(1)[:, 0, :1] + np.arange(count)) / count
    edges = weights.cumsum(axis=1)
    return np.array([np.searchsorted(edge[:-1], point) for edge, point in zip(edges, points, strict=True)])
