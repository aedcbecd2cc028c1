"""Searches each person's posterior for modes, until more search stops finding mass.

Annealing misses a mode that is narrow or far out in the prior, however often it is repeated. So the search
hops: it takes a known peak, changes some of its coordinates, and climbs from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import softmax

from cartsfit.lanes import padded
from cartsfit.sampler.climbing import LogDensity, Peak, climb, measured, on_a_slope
from cartsfit.sampler.hopping import CANDIDATES, Hopper
from cartsfit.sampler.modes import PARTICLES, Mode, explore
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.streams import generator
from cartsfit.sampler.target import Jumps, Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_FIND = 0.05  # the share of the mass that a round must add to count as a find
_NEGLIGIBLE = 8.0  # in log mass under the heaviest peak's, with room for the error of Laplace's approximation
_MOST_ROUNDS = 40
_PEOPLE_AT_ONCE = 64


@dataclass(frozen=True)
class _Effort:
    chains: int  # that are climbed from
    hops: int  # in a round
    least_evaluations: int  # for each coordinate
    most_modes: int


# A population holds its people together, which leaves them few modes. But a model that offers jumps expects
# some, and its people need as many hops as a lone person does.
_ALONE, _POOLED, _POOLED_WITH_JUMPS = _Effort(12, 32, 800, 8), _Effort(4, 8, 0, 3), _Effort(4, 32, 0, 3)


class Search:
    """Of everyone in a unit, under one population: the median of `history[value, draw]`, unconstrained."""

    def __init__(
        self,
        jumps: Jumps,
        model: PopulationModel,
        history: Floats,
        walkers: Walkers,
        earlier: Sequence[Sequence[Mode]],
        step: int,
    ) -> None:
        population = model.constrained(np.tile(np.median(history, axis=1, keepdims=True), PARTICLES))
        self.people = []
        for person, key in enumerate(walkers.keys):
            effort = _ALONE
            if model.pooled and model.people > 1:
                effort = _POOLED_WITH_JUMPS if jumps.offered(person) else _POOLED
            real, rng = walkers.active[person], generator(key, 3, step)
            sample, levels = walkers.x[person].T[real], walkers.log_likelihood[person, real]
            # The extremes are the likeliest to be in modes of their own.
            ranks = np.unique(np.linspace(0, len(sample) - 1, effort.chains).astype(int))
            known = [mode.peak for mode in earlier[person]]
            starts = np.array([*sample[np.argsort(-levels)[ranks]], *known])
            covariance = np.atleast_2d(np.cov(sample.T))
            ridge = 1e-4 if len(sample) > 2 * len(covariance) else 0.5  # few chains span few directions
            root = np.linalg.cholesky(covariance + np.diag(ridge * np.diag(covariance) + 1e-18))
            own = population.of(np.array([person]))
            self.people.append(PersonSearch(person, own, effort, rng, starts, root))

    @property
    def done(self) -> bool:
        return all(each.done for each in self.people)

    @property
    def progress(self) -> float:
        return float(np.mean([1 if each.done else 1 - 4 / (4 + each.rounds) for each in self.people]))

    def advance(self, target: Target, threads: Threads) -> None:
        some = [each for each in self.people if not each.done][:_PEOPLE_AT_ONCE]

        def advance(rows: slice) -> None:
            for each in some[rows]:
                each.advance(target)

        threads.share(advance, len(some))


@dataclass
class PersonSearch:
    person: int
    population: Population
    effort: _Effort
    rng: np.random.Generator
    starts: Floats  # [start, coordinate]: where some of the chains are, the highest first
    root: Floats  # of a first guess at a peak's covariance
    peaks: list[Peak] = field(default_factory=list)
    modes: list[Mode] = field(default_factory=list)  # none if the chains' own peak holds all the mass
    left: list[float] = field(default_factory=list)  # the heights of peaks from which every jump was tried
    done: bool = False
    rounds: int = 0
    finds: int = 0
    idle: int = 0  # rounds since the last find
    evaluations: int = 0

    def advance(self, target: Target) -> None:
        """One round of hops. After the last, the peaks that may hold mass are explored."""
        density = partial(self._log_density, target)
        if not self.rounds:
            for starts in (self.starts[:1], self.starts[1:]):
                self._climb(density, starts, np.tile(self.root, (len(starts), 1, 1)))
        if not self.peaks:  # the density is not finite where the chains are, so there is nothing to go by
            self.done = True
            return
        self.peaks.sort(key=lambda peak: -peak.log_mass)
        fresh = next((peak for peak in self._heavy() if peak.height not in self.left), None)
        self.left += [fresh.height] if fresh else []
        hops = self.effort.hops
        hopper = Hopper(self.person, self.peaks, self._prior(target, hops), density, target.jumps, self.rng)
        known = len(self.peaks)
        self._climb(density, *hopper.hops(hops, fresh))
        found = bool(softmax([peak.log_mass for peak in self.peaks])[known:].sum() > _FIND)
        self.finds, self.idle = self.finds + found, 0 if found else self.idle + 1
        self.rounds += 1
        # Each peak and each surprise earns a longer try.
        patience = 1 + min(len(self.peaks) // 2, 3) + min(self.finds, 3)
        enough = self.idle >= patience and self.evaluations >= self.effort.least_evaluations * len(self.root)
        self.done = enough or self.rounds == _MOST_ROUNDS
        if self.done and (len(heavy := self._heavy()) > 1 or self.finds):
            heavy = heavy[: self.effort.most_modes]
            self.modes, evaluations = explore(target, self.person, self.population, heavy, self.rng)
            self.evaluations += evaluations

    @property
    def still_finding(self) -> bool:
        """Whether the search reached its limit soon after a find."""
        return self.rounds == _MOST_ROUNDS and self.idle < 3

    def _heavy(self) -> list[Peak]:
        ranked = sorted(self.peaks, key=lambda peak: -peak.log_mass)
        return [peak for peak in ranked if peak.log_mass >= ranked[0].log_mass - _NEGLIGIBLE]

    def _climb(self, density: LogDensity, starts: Floats, roots: Floats) -> None:
        # So far below the top, a peak would have to be over seven times as wide in every direction.
        depth = 2 * len(self.root) + _NEGLIGIBLE
        for end in climb(density, starts, roots, self.peaks, depth):
            if not on_a_slope(density, end, self.peaks):
                self.peaks.append(measured(density, end))

    def _prior(self, target: Target, hops: int) -> Floats:
        count, means = CANDIDATES * target.dimensions * hops, self.population.means[0, :, :1]
        pooled = means + self.population.root[..., 0].copy() @ self.rng.normal(size=(len(means), count))
        return np.concatenate([pooled, target.draw_unpooled(self.person, self.rng, count)]).T.copy()

    def _log_density(self, target: Target, at: Floats) -> Floats:
        """Of at[..., coordinate]."""
        points = at.reshape(-1, at.shape[-1])
        person, count = np.array([self.person]), len(points)
        x = np.ascontiguousarray(np.resize(points, (padded(count), target.dimensions)).T[None])
        wanted = (np.arange(x.shape[-1]) < count) & np.isfinite(x).all(axis=1)
        total = target.height(person, np.where(np.isfinite(x), x, 0), wanted)[0, :count]
        offsets = points[:, : len(self.population.sds)] - self.population.means[0, :, 0]
        total -= 0.5 * np.vecdot(offsets @ self.population.precision[..., 0].copy(), offsets)
        self.evaluations += count
        return np.where(np.isfinite(total) & wanted[0, :count], total, -np.inf).reshape(at.shape[:-1])
