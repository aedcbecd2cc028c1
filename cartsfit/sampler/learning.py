"""What burn-in learns from the chains' recent past, for the moves to use."""

from typing import Any, NamedTuple

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import Steering
from cartsfit.sampler.moves.differential import Archive
from cartsfit.sampler.moves.redraw import Ridges
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.surrogate import Surrogate, variance_of
from cartsfit.sampler.target import Group, Integers, Target
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_ARCHIVE_POINTS = 1000
_POINTS_PER_COMPONENT = 50  # for each coordinate
_MOST_COMPONENTS = 8
_EXCEPTIONAL_SIGMA = 2.5  # times its median


class PersonProposals(NamedTuple):
    archive: Archive
    warp: Warp
    mixture: Surrogate  # in warped coordinates
    normal: Surrogate
    ridges: Ridges

    @classmethod
    def learn(cls, sample: Floats, history: Group, keys: Keys, step: int, crew: Crew) -> "PersonProposals":
        """`history` holds the group distributions under which the sample was drawn."""
        # Sums round according to the layout in memory, which a checkpoint does not keep.
        sample = np.ascontiguousarray(sample)
        people, dimensions, points = sample.shape
        components = int(
            np.clip(points // (_POINTS_PER_COMPONENT * dimensions), 1, min(dimensions + 1, _MOST_COMPONENTS))
        )

        def fit(rows: slice) -> PersonProposals:
            own, stream = sample[rows], Stream(~keys[rows], step, 16)  # ~: apart from the moves' streams
            warp = Warp.of(own, len(history.mu))
            mixture = Surrogate.of(fit_normals(warp.forward(own)[0], components, stream), history)
            archive = Archive.of(own[..., scattered(points, _ARCHIVE_POINTS)])
            normal = Surrogate.of(fit_normals(own, 1, stream), history)
            return cls(archive, warp, mixture, normal, Ridges.of(own, history))

        return _joined(crew.share(fit, people, most=4))

    def rows(self, rows: slice) -> "PersonProposals":
        parts: tuple[Any, ...] = self
        return PersonProposals(*(type(part)(*(array[rows] for array in part)) for part in parts))


def _joined(parts: Any) -> Any:
    """Concatenate the arrays in equally nested named tuples."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return type(parts[0])(*map(_joined, zip(*parts, strict=True)))


def scattered(count: int, most: int) -> Integers:
    """At most so many indices under `count`. Evenly spaced ones could all be the same chain's."""
    return np.random.default_rng(count).permutation(count)[:most]


def unexceptional(history: Group) -> Group:
    """Without the draws in which the group is unusually wide, as a small one often is."""
    widest = (history.sigma / np.median(history.sigma, axis=1, keepdims=True)).max(axis=0, initial=0)
    return Group(*(part[:, widest <= max(_EXCEPTIONAL_SIGMA, np.median(widest))] for part in history))


def within_reach(sample: Floats, typical: Group, reach: float) -> Floats:
    """Nearer points replace those that a wide group let far out on a plateau: they would swamp a normal."""
    pooled = sample[:, : len(typical.mu)]
    offsets = (pooled - np.median(pooled, axis=-1, keepdims=True)) / np.sqrt(variance_of(typical))[:, None]
    distance = np.abs(offsets).max(axis=1, initial=0)
    near = distance <= np.maximum(reach, np.median(distance, axis=1, keepdims=True))
    kept = np.array([np.resize(np.flatnonzero(own), len(own)) for own in near])
    return np.take_along_axis(sample, kept[:, None], axis=-1)


class GroupProposals(NamedTuple):
    """Where Gibbs updates are slow: the posterior is wide there beside one such update's step."""

    directions: Floats  # [coordinate of (mu, log sigma), direction], each one posterior SD long
    slowness: Floats  # of each direction
    steering: Steering

    @classmethod
    def learn(cls, history: Group, target: Target) -> "GroupProposals":
        sigma, people = np.median(history.sigma, axis=1), target.people
        gibbs_step = np.concatenate([sigma, np.full_like(sigma, np.sqrt(0.5))])[:, None] / np.sqrt(people)
        covariance = np.cov(np.concatenate([history.mu, np.log(history.sigma)]) / gibbs_step)
        covariance += 1e-9 * np.eye(len(covariance))
        slowness, axes = np.linalg.eigh(covariance)
        return cls(
            gibbs_step * axes * np.sqrt(slowness),
            slowness,
            Steering.near(sigma[:, None], target.hyperpriors, people),
        )

    def step(self, group: Group, scale: float, stream: Stream) -> Group:
        """A symmetric step along one direction, seldom so short as to waste its evaluation."""
        chance, side = stream.uniform(2)[0]
        length = scale * np.sign(side - 0.5) * (1 + 0.3 * stream.normal(1)[0, 0])
        chosen = np.searchsorted(self.slowness.cumsum()[:-1], chance * self.slowness.sum())
        of_mu, of_log_sigma = np.split(self.directions[:, chosen] * length, 2)
        return Group(group.mu + of_mu, group.sigma * np.exp(of_log_sigma))
