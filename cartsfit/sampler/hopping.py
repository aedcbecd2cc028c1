"""Chooses the places from which the search for modes climbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cartsfit.sampler.climbing import LogDensity, Peak
from cartsfit.sampler.target import Jumps
from cartsfit.spec.priors import Floats

CANDIDATES = 4  # for each hop and coordinate, which cost less to look at than a short climb
_WIDENING = 1.5  # of the prior: much data can favour a mode far out in it
_FURTHER_JUMP = 0.4  # the chance of each besides the first
_FAR, _HELD = 1.5, 0.1  # a value so many prior SDs out takes so much shorter steps at first


class Hops(NamedTuple):
    bases: Floats  # [hop, coordinate]: the peaks that they leave
    starts: Floats
    roots: Floats  # of those peaks' covariances


@dataclass
class Hopper:
    person: int
    peaks: Sequence[Peak]  # the heaviest first
    prior: Floats  # [candidate, coordinate]: draws from it
    density: LogDensity
    jumps: Jumps
    rng: np.random.Generator

    def hops(self, count: int, fresh: Peak | None) -> tuple[Floats, Floats]:
        """Starts and their roots. Three in four are the model's jumps, if it has any."""
        offered = self.jumps.offered(self.person)
        parts = [self._jumped(offered, fresh, 3 * count // 4)] if offered else []
        parts.append(self._redrawn(count - sum(len(part.starts) for part in parts)))
        bases, starts, roots = map(np.concatenate, zip(*parts, strict=True))
        # Else the prior would pull such a value back before the others had made use of it.
        middle, width = self._bulk()
        held = ~np.isclose(starts, bases) & (np.abs(starts - middle) > _FAR * width)
        held &= np.linalg.norm(roots, axis=2) > _HELD * width
        return starts, roots * np.where(held, _HELD, 1)[..., None]

    def _jumped(self, offered: Sequence[Floats], fresh: Peak | None, count: int) -> Hops:
        """Every single jump from `fresh`, and then several at once from any peak."""
        centres, roots = self._bases(2 * count)
        settings, chance = np.full(centres.shape, np.nan), self.rng.random((len(offered), len(centres)))
        making = (chance < _FURTHER_JUMP) | (chance == chance.min(axis=0))
        for jump, made in zip(offered, making, strict=True):
            drawn = self.rng.choice(jump, len(centres))
            settings = np.where(made[:, None] & ~np.isnan(drawn), drawn, settings)
        if fresh:
            singles = self.rng.permutation(np.concatenate(offered))[:count]
            centres[: len(singles)], roots[: len(singles)] = fresh.centre, fresh.root
            settings[: len(singles)] = singles
        starts = self.jumps.apply(self.person, centres, settings)
        chosen = np.flatnonzero(np.isfinite(self.density(starts)))[:count]
        return Hops(centres[chosen], starts[chosen], roots[chosen])

    def _redrawn(self, count: int) -> Hops:
        """Some coordinates come from the prior: one, those of which the data say little, or all."""
        rng, (middle, width) = self.rng, self._bulk()
        offsets = self.prior[: CANDIDATES * len(middle) * count] - middle
        centres, roots = self._bases(len(offsets))
        kind, column = rng.integers(4, size=(len(centres), 1)), (len(centres), 1)
        vagueness = np.clip(4 * np.linalg.norm(roots, axis=2) / width, 0.05, 0.7)
        redrawn = rng.random(centres.shape) < vagueness * rng.uniform(0.3, 1.3, column) * (kind == 1)
        redrawn[np.arange(len(centres)), (vagueness * rng.random(centres.shape)).argmax(axis=1)] = True
        partly = np.where(redrawn, middle + _WIDENING * offsets, centres)
        # Toward the prior's far side, the known peak's pull is weakest.
        wholly = rng.random(column) * offsets + (kind == 3) * (middle - centres) + middle
        starts = np.where(kind < 2, partly, wholly)
        # Half are those where the density most exceeds what the known peaks lead one to expect.
        heights, top = self.density(starts), max(peak.height for peak in self.peaks) + len(middle)
        expected = np.max([peak.height - peak.distances(starts) ** 2 / 2 for peak in self.peaks], axis=0)
        surprising = np.argsort((top - heights) / (top - expected))[: count // 2]
        others = np.setdiff1d(np.flatnonzero(np.isfinite(heights)), surprising)[: count - len(surprising)]
        chosen = np.concatenate([surprising, others])
        return Hops(centres[chosen], starts[chosen], roots[chosen])

    def _bases(self, count: int) -> tuple[Floats, Floats]:
        """Centres and roots of peaks, by their rank: a light one may be a step from the heaviest of all."""
        shares = 1 / np.arange(1, len(self.peaks) + 1)
        chosen = self.rng.choice(len(shares), count, p=shares / shares.sum())
        centres, _, roots = map(np.array, zip(*self.peaks, strict=True))
        return centres[chosen], roots[chosen]

    def _bulk(self) -> tuple[Floats, Floats]:
        """The prior's median, and what would be its SD if it were normal."""
        low, middle, high = np.sort(self.prior, axis=0)[np.array([1, 3, 5]) * len(self.prior) // 6]
        return middle, (high - low) / 2
