"""Independence Metropolis-Hastings, from the surrogate with each component widened into a Student t.

A chain that lies where the surrogate is too thin rejects every fresh draw. So a proposal may keep part of the
chain's standard coordinates as it takes a new component: a Crank-Nicolson step, with the same Hastings ratio.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.lanes import Lanes, as_lanes, compiled, exp, log, maximum, splat, sqrt, where, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, rows_of
from cartsfit.sampler.population import Population, on_lanes
from cartsfit.sampler.straightening import Straightening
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

_FREEDOM = 16
# Far from the typical population the components' masses are extrapolations, so some draws ignore them.
_EVEN_SHARE = 0.2


@dataclass
class Independence(PersonMove):
    surrogate: Surrogate  # in warped coordinates
    warp: Warp
    conditioned: bool = True  # on each chain's population; if not, the surrogate is of the whole posterior
    anchors: Floats | None = None  # of the straightening that comes before the warp

    kept: float = 0.0  # the correlation of the new standard coordinates with the old

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        rows, people, x, population, stream = batch
        if not self.conditioned:
            population = population._replace(means=population.means[:, :0])
        anchors = np.empty(0) if self.anchors is None else self.anchors[rows]
        straightening, warp = Straightening(target.charts, people, anchors), rows_of(self.warp, rows)
        straight, straightened = straightening.forward(x)
        warped, slope_before = warp.forward(straight)
        drawn = Proposal(np.empty_like(x), np.empty_like(slope_before))
        gamma = stream.gamma(np.array([(_FREEDOM + x.shape[1]) / 2]))
        random = stream.normal(x.shape[1]), stream.uniform(2), gamma
        _draw(warped, rows_of(self.surrogate, rows), population, self.kept, random, *drawn)
        straight, slope_back = warp.back(drawn.x)
        moved, bent = straightening.back(straight)
        return Proposal(moved, drawn.log_hastings + slope_before + slope_back + (straightened + bent))


@compiled
def _draw(
    x: Any, surrogate: Surrogate, population: Population, kept: float, random: Any, out: Any, ratio: Any
) -> None:
    old, new, prior, log_hastings = as_lanes(x), as_lanes(out), on_lanes(population), as_lanes(ratio)
    normals, uniforms, gammas = as_lanes(random[0]), as_lanes(random[1]), as_lanes(random[2])
    mixture, (rows, dimensions, packs) = empty_conditional(surrogate), old.shape
    shares, standards = zeros(len(mixture.log_mass)), zeros(len(mixture.log_mass), dimensions)
    standard, drawn = zeros(dimensions), zeros(dimensions)
    for row in range(rows):
        centres = surrogate.centre[row]
        for pack in range(packs):
            if pack == 0 or population.means.size:
                condition(mixture, surrogate, prior, row, pack)
                if population.means.size:
                    _hedge(mixture.log_mass)
            # The old point's component, and then its scale, as a t is a normal with a random scale.
            before, total = _log_density(mixture, centres, old[row, :, pack], standards, shares)
            chosen, length = uniforms[row, 0, pack] * total, splat(0.0)
            for k in range(len(shares)):
                _copy_where(chosen > 0, standards[k], standard)
                chosen -= shares[k]
            for i in range(dimensions):
                length += standard[i] * standard[i]
            stretch = sqrt((1 - kept * kept) * (_FREEDOM + length) / (2.0 * gammas[row, 0, pack]))
            for i in range(dimensions):
                standard[i] = kept * standard[i] + stretch * normals[row, i, pack]
            chosen = uniforms[row, 1, pack] * _exponentiate(mixture.log_mass, shares)[0]
            for k in range(len(shares)):
                place(mixture, k, centres[k], standard, drawn)
                _copy_where(chosen > 0, drawn, new[row, :, pack])
                chosen -= shares[k]
            after, _ = _log_density(mixture, centres, new[row, :, pack], standards, shares)
            log_hastings[row, pack] = before - after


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
    mixture: Conditional, centres: Floats, x: Any, standards: Any, terms: Any
) -> tuple[Lanes, Lanes]:
    """Also writes each component's standard coordinates and share, and gives the shares' sum."""
    for k in range(len(terms)):
        tail = log(1.0 + standardise(mixture, k, centres[k], x, standards[k]) * (1 / _FREEDOM))
        terms[k] = mixture.log_mass[k] + mixture.log_slope[k] - 0.5 * (_FREEDOM + len(x)) * tail
    total, greatest = _exponentiate(terms, terms)
    return greatest + log(total), total
