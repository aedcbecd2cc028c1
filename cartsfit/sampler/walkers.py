"""The chains' positions, and the Metropolis rule that moves them."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import as_lanes, compiled
from cartsfit.sampler.population import Population, on_lanes, squared_distance
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.target import Flags, Integers, Target
from cartsfit.spec.priors import Floats


class Position(NamedTuple):
    x: Floats  # [row, coordinate, chain]
    log_prior: Floats  # [row, chain], of the unpooled coordinates
    log_likelihood: Floats


class InverseTemperatures(NamedTuple):
    """The powers to which annealing raises each row's likelihood and its unpooled coordinates' prior."""

    likelihood: Floats
    prior: Floats


@dataclass
class Walkers:
    """The chain axis is padded to a whole number of lanes; `active` marks the real chains."""

    people: Integers  # each row's person
    keys: Keys
    active: Flags
    x: Floats
    log_prior: Floats  # of the unpooled coordinates
    log_likelihood: Floats
    accepted: Integers  # [row, chain]
    last_nan: Floats  # like x: each chain's last proposal whose likelihood was NaN, or NaN if it has had none
    nan_proposals: Integers  # [row]
    evaluations: Integers  # [row]

    @classmethod
    def at(cls, target: Target, people: Integers, keys: Keys, x: Floats, chains: int) -> Walkers:
        active = np.tile(np.arange(x.shape[-1]) < chains, (len(people), 1))
        unknown, accepted = np.zeros(active.shape), np.zeros(active.shape, np.int64)
        counts = np.zeros((2, len(people)), np.int64)
        walkers = cls(people, keys, active, x, unknown, unknown, accepted, np.full_like(x, np.nan), *counts)
        _, walkers.log_prior, walkers.log_likelihood = walkers.evaluate(target, x)
        return walkers

    @property
    def position(self) -> Position:
        return Position(self.x, self.log_prior, self.log_likelihood)

    def __getitem__(self, rows: Any) -> Walkers:
        """A view when `rows` is a slice."""
        return Walkers(*(getattr(self, field.name)[rows] for field in fields(self)))

    def only(self, chains: Flags) -> Walkers:
        """A view in which the other chains stand still."""
        return replace(self, active=self.active & chains)

    def stream(self, step: int) -> Stream:
        return Stream(self.keys, step, self.x.shape[-1])

    def evaluate(self, target: Target, x: Floats) -> Position:
        """A NaN likelihood is noted, and counts as 0."""
        position = Position(x, *target.evaluate(self.people, x, self.active))
        _screen(self.active, position, self.last_nan, self.nan_proposals, self.evaluations)
        return position

    def gain(
        self, to: Position, old: Population, new: Population, powers: InverseTemperatures | None = None
    ) -> Floats:
        """[row, chain]: the rise in log posterior, leaving out `PopulationModel.log_density`."""
        powers = powers or InverseTemperatures(*np.ones((2, len(self.people))))
        return _gain(self.position, to, old, new, powers)

    def take(self, position: Position, chosen: Flags) -> None:
        _take(self.position, position, chosen)

    def copy_chains(self, sources: Integers) -> None:
        """Put each chain where chain sources[row, chain] is."""
        self.x[:] = np.take_along_axis(self.x, sources[:, None], axis=-1)
        for values in (self.log_prior, self.log_likelihood):
            values[:] = np.take_along_axis(values, sources, axis=-1)

    def rescue_stragglers(self, chains: int, floors: Floats) -> None:
        """Put a chain that lies far below the others, and below its row's floor, in a neighbour's place."""
        levels = self.log_likelihood[:, :chains]
        straggling = levels < np.minimum(lower_fence(levels), floors)[:, None]
        sources = np.tile(np.arange(self.x.shape[-1]), (len(levels), 1))
        for row, chain in zip(*np.nonzero(straggling), strict=True):
            others = np.flatnonzero(~straggling[row])
            sources[row, chain] = others[np.abs(others - chain).argmin()]
        self.copy_chains(sources)


def lower_fence(levels: Floats) -> Floats:
    """For each row of log likelihoods, one that lies far below them."""
    low, high = np.quantile(levels, [0.25, 0.75], axis=1)
    return low - 4 * (high - low) - 2


def accepts(log_ratio: Floats, stream: Stream) -> Flags:
    """Metropolis's rule for log_ratio[row, chain], where the stream has the same rows. It rejects a NaN."""
    return np.log(stream.uniform(1)[:, 0]) < log_ratio


@compiled
def _screen(active: Flags, at: Position, last_nan: Floats, nans: Integers, evaluations: Integers) -> None:
    for row in range(active.shape[0]):
        for chain in range(active.shape[1]):
            evaluated = active[row, chain] and at.log_prior[row, chain] > -np.inf
            failed = evaluated and not at.log_likelihood[row, chain] < np.inf
            evaluations[row] += evaluated
            if failed:
                nans[row] += 1
                for coordinate in range(last_nan.shape[1]):
                    last_nan[row, coordinate, chain] = at.x[row, coordinate, chain]
            if failed or not evaluated:
                at.log_likelihood[row, chain] = -np.inf


@compiled
def _gain(
    old: Position, new: Position, before: Population, after: Population, powers: InverseTemperatures
) -> Floats:
    gain: Floats = np.empty(old.log_prior.shape)
    for row in range(gain.shape[0]):
        for chain in range(gain.shape[1]):
            likelihood = new.log_likelihood[row, chain] - old.log_likelihood[row, chain]
            prior = new.log_prior[row, chain] - old.log_prior[row, chain]
            gain[row, chain] = powers.likelihood[row] * likelihood + powers.prior[row] * prior
    gains, old_x, new_x = as_lanes(gain), as_lanes(old.x), as_lanes(new.x)
    old_population, new_population = on_lanes(before), on_lanes(after)
    for row in range(gains.shape[0]):
        for pack in range(gains.shape[1]):
            gains[row, pack] += 0.5 * (
                squared_distance(old_population, row, pack, old_x[row, :, pack])
                - squared_distance(new_population, row, pack, new_x[row, :, pack])
            )
    return gain


@compiled
def _take(old: Position, new: Position, chosen: Flags) -> None:
    for row in range(chosen.shape[0]):
        for chain in range(chosen.shape[1]):
            if chosen[row, chain]:
                for coordinate in range(old.x.shape[1]):
                    old.x[row, coordinate, chain] = new.x[row, coordinate, chain]
                old.log_prior[row, chain] = new.log_prior[row, chain]
                old.log_likelihood[row, chain] = new.log_likelihood[row, chain]
