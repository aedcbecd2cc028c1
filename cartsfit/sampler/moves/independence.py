"""Independence Metropolis-Hastings, from the surrogate with each component widened into a Student t.

A chain that lies where the surrogate is too thin rejects every fresh draw. So a proposal may keep part of the
chain's standard coordinates as it takes a new component: a Crank-Nicolson step, with the same Hastings ratio.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.lanes import Lanes, any_lane, as_lanes, compiled, exp, log, maximum, splat, sqrt, where, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, rows_of
from cartsfit.sampler.population import Population, on_lanes
from cartsfit.sampler.surrogate import (
    Conditional,
    Surrogate,
    condition,
    empty_conditional,
    place,
    standardise,
)
from cartsfit.sampler.target import Target
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

# Far from the typical population the components' masses are extrapolations, so some draws ignore them.
_EVEN_SHARE = 0.2


@dataclass
class Independence(PersonMove):
    surrogate: Surrogate  # in warped coordinates
    warp: Warp
    conditioned: bool = True  # on each chain's population; if not, the surrogate is of the whole posterior
    kept: float = 0.0  # the correlation of the new standard coordinates with the old
    freedom: float = 16.0  # of each t

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        return self.draw(batch, 1)

    def draw(self, batch: Batch, tries: int) -> Proposal:
        """So many proposals for each chain. The last axis is [try, chain], flattened."""
        rows, walkers, population, stream = batch
        if not self.conditioned:
            population = population._replace(means=population.means[:, :0])
        warp, (count, dimensions, width) = rows_of(self.warp, rows), walkers.x.shape
        warped, slope_before = warp.forward(walkers.x)
        drawn = Proposal(np.empty((count, dimensions, tries * width)), np.empty((count, tries * width)))
        gamma = stream.gamma(np.full(tries, (self.freedom + dimensions) / 2))
        random = stream.normal(tries * dimensions), stream.uniform(1 + tries), gamma
        _draw(warped, rows_of(self.surrogate, rows), population, self.kept, self.freedom, random, *drawn)
        moved, slope_back = warp.back(drawn.x)
        return Proposal(moved, drawn.log_hastings + np.tile(slope_before, tries) + slope_back)


@compiled
def _draw(
    x: Any,
    surrogate: Surrogate,
    population: Population,
    kept: float,
    freedom: float,
    random: Any,
    out: Any,
    ratio: Any,
) -> None:
    old, new, prior, log_hastings = as_lanes(x), as_lanes(out), on_lanes(population), as_lanes(ratio)
    normals, uniforms, gammas = as_lanes(random[0]), as_lanes(random[1]), as_lanes(random[2])
    mixture, (rows, dimensions, packs) = empty_conditional(surrogate), old.shape
    shares, standards = zeros(len(mixture.log_mass)), zeros(len(mixture.log_mass), dimensions)
    masses, start = zeros(len(shares)), zeros(dimensions)
    standard, drawn = zeros(dimensions), zeros(dimensions)
    for row in range(rows):
        centres = surrogate.centre[row]
        for pack in range(packs):
            if pack == 0 or population.means.size:
                condition(mixture, surrogate, prior, row, pack)
                if population.means.size:
                    _hedge(mixture.log_mass)
            # The old point's component, and then its scale, as a t is a normal with a random scale.
            before, total = _log_density(mixture, centres, old[row, :, pack], freedom, standards, shares)
            chosen, length = uniforms[row, 0, pack] * total, splat(0.0)
            for k in range(len(shares)):
                _copy_where(chosen > 0, standards[k], start)
                chosen -= shares[k]
            for i in range(dimensions):
                length += start[i] * start[i]
            mass = _exponentiate(mixture.log_mass, masses)[0]
            for attempt in range(gammas.shape[1]):
                stretch = sqrt((1 - kept * kept) * (freedom + length) / (2.0 * gammas[row, attempt, pack]))
                for i in range(dimensions):
                    standard[i] = kept * start[i] + stretch * normals[row, attempt * dimensions + i, pack]
                chosen, at = uniforms[row, 1 + attempt, pack] * mass, attempt * packs + pack
                for k in range(len(shares)):
                    if k == 0 or any_lane((chosen > 0) & (chosen <= masses[k])):
                        place(mixture, k, centres[k], standard, drawn)
                        _copy_where(chosen > 0, drawn, new[row, :, at])
                    chosen -= masses[k]
                after, _ = _log_density(mixture, centres, new[row, :, at], freedom, standards, shares)
                log_hastings[row, at] = before - after


@borrowing
def _copy_where(mask: Any, source: Any, out: Any) -> None:
    for i in range(len(source)):
        out[i] = where(mask, source[i], out[i])


@borrowing
def _exponentiate(logs: Any, out: Any) -> tuple[Lanes, Lanes]:
    """Write exp(logs - their greatest), and give the sum and that greatest."""
    greatest, total = logs[0], splat(0.0)
    for k in range(len(logs)):
        greatest = maximum(greatest, logs[k])
    for k in range(len(logs)):
        out[k] = exp(logs[k] - greatest)
        total += out[k]
    return total, greatest


@borrowing
def _hedge(log_mass: Any) -> None:
    total, _ = _exponentiate(log_mass, log_mass)
    for k in range(len(log_mass)):
        log_mass[k] = log((1 - _EVEN_SHARE) * log_mass[k] / total + _EVEN_SHARE / len(log_mass))


@borrowing
def _log_density(
    mixture: Conditional, centres: Floats, x: Any, freedom: float, standards: Any, terms: Any
) -> tuple[Lanes, Lanes]:
    """Also writes each component's standard coordinates and share, and gives the shares' sum."""
    for k in range(len(terms)):
        tail = log(1.0 + standardise(mixture, k, centres[k], x, standards[k]) * (1 / freedom))
        terms[k] = mixture.log_mass[k] + mixture.log_slope[k] - 0.5 * (freedom + len(x)) * tail
    total, greatest = _exponentiate(terms, terms)
    return greatest + log(total), total
