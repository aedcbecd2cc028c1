"""What burn-in learns from the chains' recent past, for the moves to use."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.moves.differential import Archive
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Group
from cartsfit.sampler.tuning import T
from cartsfit.spec.priors import Floats

ByRow = TypeVar("ByRow", Archive, Surrogate)
_ARCHIVE_POINTS = 1000
_POINTS_PER_COMPONENT = 25  # for each coordinate


def rows_of(arrays: ByRow, rows: slice) -> ByRow:
    return type(arrays)(*(array[rows] for array in arrays))


@dataclass(frozen=True)
class PersonProposals:
    archive: Archive
    mixture: Surrogate
    normal: Surrogate

    @classmethod
    def learn(cls, sample: Floats, typical: Group, keys: Keys, step: int, crew: Crew) -> "PersonProposals":
        """`typical` is the one group distribution that best describes the sample's."""
        people, dimensions, points = sample.shape
        most = T.group_k if len(typical.mu) else T.k
        components = int(np.clip(points // (_POINTS_PER_COMPONENT * dimensions), 1, most))

        def fit(rows: slice) -> tuple[Any, ...]:
            stream = Stream(~keys[rows], step, 16)
            mixtures = [fit_normals(sample[rows], count, T.rounds, stream) for count in (components, 1)]
            archive = Archive.of(sample[rows][..., spread_over(points, _ARCHIVE_POINTS)])
            return archive, *(Surrogate.of(normals, *typical) for normals in mixtures)

        parts = zip(*crew.share(fit, people, most=4), strict=True)
        return cls(*(type(part[0])(*map(np.concatenate, zip(*part, strict=True))) for part in parts))


def spread_over(count: int, most: int) -> np.ndarray:
    """At most so many indices. They are random because every nth point may be the same chain's."""
    return np.random.default_rng(count).permutation(count)[:most]


def typical_group(history: Group) -> Group:
    return Group(
        history.mu.mean(axis=1), np.sqrt(np.median(history.sigma, axis=1) ** 2 + history.mu.var(axis=1))
    )


@dataclass(frozen=True)
class GroupProposals:
    """The directions in (mu, log sigma) that Gibbs updates are slowest to explore."""

    directions: Floats  # [coordinate, direction], each one posterior SD long
    chances: Floats  # of each direction, summed up to it
    weak_chances: Floats  # likewise, for each pooled coordinate to be redrawn

    @classmethod
    def learn(cls, history: Group, people: int) -> "GroupProposals":
        points = np.concatenate([history.mu, np.log(history.sigma)])
        sigma = np.median(history.sigma, axis=1)
        gibbs_step = np.concatenate([sigma, np.full_like(sigma, np.sqrt(0.5))]) / np.sqrt(people)
        slowness, axes = np.linalg.eigh(np.cov(points / gibbs_step[:, None]))
        slowness = np.maximum(slowness, 1e-12)
        weakness = (points.var(axis=1) / gibbs_step**2).reshape(2, -1).sum(axis=0) + 1e-12
        chances = (np.cumsum(each**T.power) / np.sum(each**T.power) for each in (slowness, weakness))
        return cls(gibbs_step[:, None] * axes * np.sqrt(slowness), *chances)

    def step(self, group: Group, scale: float, stream: Stream) -> Group:
        chance, sign = stream.uniform(2)[0]
        length = scale * np.where(sign < 0.5, -1, 1) * (1 + 0.3 * stream.normal(1)[0, 0])
        of_mu, of_log_sigma = np.split(
            self.directions[:, np.searchsorted(self.chances[:-1], chance)] * length, 2
        )
        return Group(group.mu + of_mu, group.sigma * np.exp(of_log_sigma))

    def weak_coordinate(self, stream: Stream) -> int:
        return int(np.searchsorted(self.weak_chances[:-1], stream.uniform(1)[0, 0, 0]))
