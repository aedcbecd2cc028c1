"""Searches each person's posterior for modes, until more search stops finding mass.

Annealing misses a mode that is narrow or far out in the prior, however often it is repeated. So the search
hops: it takes a known peak, changes some of its coordinates, and climbs from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from cartsfit.lanes import padded
from cartsfit.sampler.climbing import Peak, climb, measured, on_a_slope
from cartsfit.sampler.modes import PARTICLES, Mode, explore
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.streams import generator
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_WIDENING = 1.5  # of the prior, for hops: much data can favour a mode far out in it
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


# A population holds its people together, which leaves them few modes.
_ALONE, _POOLED = _Effort(12, 32, 800, 8), _Effort(4, 8, 0, 3)


class Search:
    """Of everyone in a unit, under one population: the median of `history[value, draw]`, unconstrained."""

    def __init__(
        self,
        model: PopulationModel,
        history: Floats,
        walkers: Walkers,
        earlier: Sequence[Sequence[Mode]],
        step: int,
    ) -> None:
        population = model.constrained(np.tile(np.median(history, axis=1, keepdims=True), PARTICLES))
        effort, self.people = _POOLED if model.pooled and model.people > 1 else _ALONE, []
        for person, key in enumerate(walkers.keys):
            real, rng = walkers.active[person], generator(key, 3, step)
            sample, levels = walkers.x[person].T[real], walkers.log_likelihood[person, real]
            # The extremes are the likeliest to be in modes of their own.
            ranks = np.unique(np.linspace(0, len(sample) - 1, effort.chains).astype(int))
            known = [mode.peak for mode in earlier[person]]
            starts = np.array([*sample[np.argsort(-levels)[ranks]], *known])
            covariance = np.atleast_2d(np.cov(sample.T))
            root = np.linalg.cholesky(covariance + np.diag(1e-4 * np.diag(covariance) + 1e-18))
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
        threads.share(lambda rows: [each.advance(target) for each in some[rows]], len(some))


@dataclass
class PersonSearch:
    person: int
    population: Population
    effort: _Effort
    rng: np.random.Generator
    starts: Floats  # [start, coordinate]: where some of the chains are, the highest first
    root: Floats  # of a first guess at a peak's covariance
    peaks: list[Peak] = field(default_factory=list)  # the heaviest first
    modes: list[Mode] = field(default_factory=list)  # none if the chains' own peak holds all the mass
    done: bool = False
    rounds: int = 0
    finds: int = 0
    idle: int = 0  # rounds since the last find
    evaluations: int = 0

    @property
    def exhausted(self) -> bool:
        """Whether more search has stopped finding mass. Each peak and each surprise earns a longer try."""
        patience = 1 + min(len(self.peaks) // 2, 3) + min(self.finds, 3)
        return self.idle >= patience and self.evaluations >= self.effort.least_evaluations * len(self.root)

    def advance(self, target: Target) -> None:
        """One round of hops. After the last, the peaks that may hold mass are explored."""
        if not self.rounds:
            for starts in (self.starts[:1], self.starts[1:]):
                self._climb(target, starts, np.tile(self.root, (len(starts), 1, 1)))
        if not self.peaks:  # the density is not finite where the chains are, so there is nothing to go by
            self.done, self.idle = True, _MOST_ROUNDS
            return
        known = len(self.peaks)
        self._climb(target, *self._hops(target))
        found = bool(softmax([peak.log_mass for peak in self.peaks])[known:].sum() > _FIND)
        self.finds, self.idle = self.finds + found, 0 if found else self.idle + 1
        self.peaks.sort(key=lambda peak: -peak.log_mass)
        self.rounds += 1
        self.done = self.exhausted or self.rounds == _MOST_ROUNDS
        heavy = [peak for peak in self.peaks if peak.log_mass >= self.peaks[0].log_mass - _NEGLIGIBLE]
        if self.done and (len(heavy) > 1 or self.finds):
            heavy = heavy[: self.effort.most_modes]
            self.modes, evaluations = explore(target, self.person, self.population, heavy, self.rng)
            self.evaluations += evaluations

    def _climb(self, target: Target, starts: Floats, roots: Floats) -> None:
        def density(x: Floats) -> Floats:
            return self._log_density(target, x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

        # So far below the top, a peak would have to be over seven times as wide in every direction.
        depth = 2 * target.dimensions + _NEGLIGIBLE
        for end in climb(density, starts, roots, self.peaks, depth):
            if not on_a_slope(density, end, self.peaks):
                self.peaks.append(measured(density, end))

    def _hops(self, target: Target) -> tuple[Floats, Floats]:
        """Starts, and their roots. Three in four are the model's own jumps, if it has any."""
        rng, count = self.rng, 4 * self.effort.hops  # many are impossible
        order = np.argsort([-peak.log_mass for peak in self.peaks])
        shares = 1 / np.arange(1, len(order) + 1)
        bases = [self.peaks[k] for k in rng.choice(order, count, p=shares / shares.sum())]
        centres, roots = np.array([peak.centre for peak in bases]), np.array([peak.root for peak in bases])
        starts = self._redrawn(target, centres, np.linalg.norm(roots, axis=2))
        if (offered := target.jumps.apply(self.person, centres.T, rng)) is not None:
            starts = np.where(np.arange(count)[:, None] % 4 > 0, offered.T, starts)
        chosen = np.argsort(np.isinf(self._log_density(target, starts)), kind="stable")[: self.effort.hops]
        return starts[chosen], roots[chosen]

    def _redrawn(self, target: Target, centres: Floats, sds: Floats) -> Floats:
        """Half start afresh. In the rest, the less the data say of a coordinate, the likelier it is redrawn."""
        rng, count, (means, root) = self.rng, len(centres), self._population()
        pooled = means[:, None] + root @ rng.normal(size=(len(means), count))
        prior = np.concatenate([pooled, target.draw_unpooled(self.person, rng, count)]).T
        low, middle, high = np.sort(prior, axis=0)[[count // 6, count // 2, -count // 6]]
        chance = np.clip(8 * sds / (high - low), 0.05, 0.7) * rng.uniform(0.3, 1.3, (count, 1))
        redrawn = rng.random(prior.shape) < chance
        redrawn[np.arange(count), (chance * rng.random(prior.shape)).argmax(axis=1)] = True
        partly = np.where(redrawn, middle + _WIDENING * (prior - middle), centres)
        return np.where(rng.random((count, 1)) < 0.5, prior, partly)

    def _population(self) -> tuple[Floats, Floats]:
        return self.population.means[0, :, 0], self.population.root[..., 0].copy()

    def _log_density(self, target: Target, points: Floats) -> Floats:
        """Of points[point, coordinate], with a barrier that keeps peaks off the edges of the support."""
        person, count = np.array([self.person]), len(points)
        x = np.ascontiguousarray(np.resize(points, (padded(count), target.dimensions)).T[None])
        wanted = (np.arange(x.shape[-1]) < count) & np.isfinite(x).all(axis=1)
        log_prior, log_likelihood = target.evaluate(person, np.nan_to_num(x), wanted)
        total = (log_prior + log_likelihood + target.log_barrier(person, x))[0, :count]
        offsets = points[:, : len(self.population.sds)] - self.population.means[0, :, 0]
        total -= 0.5 * np.vecdot(offsets @ self.population.precision[..., 0].copy(), offsets)
        self.evaluations += count
        return np.where(np.isfinite(total) & wanted[0, :count], total, -np.inf)
