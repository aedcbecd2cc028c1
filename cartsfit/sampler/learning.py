"""What burn-in learns from the chains' recent past, for the moves to use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cartsfit.sampler.clustering import fit_normals
from cartsfit.sampler.modes import Mode, straight_between_modes, with_modes
from cartsfit.sampler.moves.differential import Archive, Differential
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.moves.redraw import Redraw, Ridges
from cartsfit.sampler.population import TypicalPopulation
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Flags, Integers
from cartsfit.sampler.threads import spare
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_ARCHIVE_POINTS = 1000
_POINTS_PER_COMPONENT = 50  # for each coordinate
_MOST_COMPONENTS = 8
# In the population's SDs. Early proposals reach far, to give distant modes their weight; late ones are
# accepted more.
EARLY_REACH, LATE_REACH = 8.0, 3.5


class Window(NamedTuple):
    """The stretch of burn-in since proposals were last learned."""

    sample: Floats  # [person, coordinate, point]
    history: Floats  # [value, point]: the population's unconstrained values
    early: bool
    last: bool
    hard: bool  # whether an earlier run has failed its verdict
    multimodal: Flags  # [person]
    chains: int

    @property
    def slowness(self) -> Floats:
        """Each person's longest autocorrelation time over the median person's, by the chains' means."""
        means = self.sample.reshape(*self.sample.shape[:2], -1, self.chains).mean(axis=2)
        longest = (means.var(axis=-1) / (self.sample.var(axis=-1) + 1e-300)).max(axis=1) + 1e-9
        return longest / np.median(longest)


class PersonMoves(NamedTuple):
    independence: Independence
    differential: Differential
    redraw: Redraw

    @classmethod
    def learn(
        cls,
        sample: Floats,
        modes: Sequence[Sequence[Mode]],
        typical: TypicalPopulation,
        keys: Keys,
        step: int,
    ) -> PersonMoves:
        """From sample[person, coordinate, point], and each person's modes once they are known."""

        def fit(rows: slice) -> tuple[Archive, Ridges]:
            own = np.ascontiguousarray(sample[rows])
            return Archive.of(own[..., scattered(own.shape[-1], _ARCHIVE_POINTS)]), Ridges.of(own, typical)

        archive, ridges = map(joined, zip(*spare().share(fit, len(sample), most=4), strict=True))
        independence = fit_independence(sample, modes, typical, keys, step)
        return cls(independence, Differential(archive), Redraw(ridges))


def fit_independence(
    sample: Floats, modes: Sequence[Sequence[Mode]], typical: TypicalPopulation, keys: Keys, step: int
) -> Independence:
    people, dimensions, points = sample.shape
    components = int(
        np.clip(points // (_POINTS_PER_COMPONENT * dimensions), 1, min(dimensions + 1, _MOST_COMPONENTS))
    )

    def fit(rows: slice) -> tuple[Surrogate, Warp]:
        # Sums round according to the layout in memory, which a checkpoint does not keep.
        own = np.ascontiguousarray(sample[rows])
        stream = Stream(~keys[rows], step, 16)  # ~: apart from the moves' streams
        warp = straight_between_modes(Warp.of(own, len(typical.covariance)), modes[rows])
        normals = fit_normals(warp.forward(own)[0], components, stream)
        if any(modes):
            normals = with_modes(normals, modes[rows], warp, max(map(len, modes)))
        return Surrogate.of(normals, typical._replace(means=typical.means[rows])), warp

    mixture, warp = map(joined, zip(*spare().share(fit, people, most=4), strict=True))
    return Independence(mixture, warp)


def joined(parts: Any) -> Any:
    """Concatenate the rows of named tuples of arrays."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def scattered(count: int, most: int) -> Integers:
    """At most so many indices under `count`. Evenly spaced ones could all be the same chain's."""
    return np.random.default_rng(count).permutation(count)[:most]


def within_reach(sample: Floats, typical: TypicalPopulation, reach: float) -> Floats:
    """Nearer points replace those that a wide population let out on a plateau: they would swamp a normal."""
    sds = np.sqrt(np.diagonal(typical.covariance))[:, None]

    def nearer(own: Floats) -> Floats:
        pooled = own[: len(sds)]
        distance = np.abs((pooled - np.median(pooled, axis=-1, keepdims=True)) / sds).max(axis=0, initial=0)
        near = np.flatnonzero(distance <= max(reach, np.median(distance)))
        return own.take(np.resize(near, len(distance)), axis=-1)

    return np.array(spare().map(nearer, list(sample), most=4))
