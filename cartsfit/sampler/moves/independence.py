"""Independence Metropolis-Hastings, from the surrogate with each component widened into a Student t."""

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

_FREEDOM = 16  # even, so that a chi-square draw is the log of a product of uniforms
# Far from the typical population the components' masses are extrapolations, so some draws ignore them.
_EVEN_SHARE = 0.2


@dataclass
class Independence(PersonMove):
    surrogate: Surrogate  # in warped coordinates
    warp: Warp
    conditioned: bool = True  # on each chain's population; if not, the surrogate is of the whole posterior
    anchors: Floats | None = None  # of the straightening that comes before the warp

    def _propose(self, batch: Batch, target: Target) -> Proposal:
        rows, people, x, population, stream = batch
        if not self.conditioned:
            population = population._replace(means=population.means[:, :0])
        anchors = np.empty(0) if self.anchors is None else self.anchors[rows]
        straightening, warp = Straightening(target.charts, people, anchors), rows_of(self.warp, rows)
        straight, straightened = straightening.forward(x)
        warped, slope_before = warp.forward(straight)
        drawn = Proposal(np.empty_like(x), np.empty_like(slope_before))
        noise, chance = stream.normal(x.shape[1]), stream.uniform(1 + _FREEDOM // 2)
        _draw(warped, rows_of(self.surrogate, rows), population, noise, chance, *drawn)
        straight, slope_back = warp.back(drawn.x)
        moved, bent = straightening.back(straight)
        return Proposal(moved, drawn.log_hastings + slope_before + slope_back + (straightened + bent))


@compiled
def _draw(
    x: Any, surrogate: Surrogate, population: Population, noise: Any, chance: Any, out: Any, ratio: Any
) -> None:
    old, new, normals, uniforms = as_lanes(x), as_lanes(out), as_lanes(noise), as_lanes(chance)
    prior, log_hastings = on_lanes(population), as_lanes(ratio)
    mixture, (rows, dimensions, packs) = empty_conditional(surrogate), old.shape
    shares, standard, drawn = zeros(len(mixture.log_mass)), zeros(dimensions), zeros(dimensions)
    for row in range(rows):
        centres = surrogate.centre[row]
        for pack in range(packs):
            if pack == 0 or population.means.size:
                condition(mixture, surrogate, prior, row, pack)
                if population.means.size:
                    _hedge(mixture.log_mass)
            chosen = uniforms[row, 0, pack] * _exponentiate(mixture.log_mass, shares)[0]
            product = splat(1.0)
            for slot in range(1, uniforms.shape[1]):
                product *= uniforms[row, slot, pack]
            stretch = sqrt(-0.5 * _FREEDOM / log(product))
            for i in range(dimensions):
                standard[i] = normals[row, i, pack] * stretch
            for k in range(len(shares)):
                place(mixture, k, centres[k], standard, drawn)
                for i in range(dimensions):
                    new[row, i, pack] = where(chosen > 0, drawn[i], new[row, i, pack])
                chosen -= shares[k]
            before = _log_density(mixture, centres, old[row, :, pack], standard, shares)
            log_hastings[row, pack] = before - _log_density(
                mixture, centres, new[row, :, pack], standard, shares
            )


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
def _log_density(mixture: Conditional, centres: Floats, x: Any, standard: Any, terms: Any) -> Lanes:
    for k in range(len(terms)):
        tail = log(1.0 + standardise(mixture, k, centres[k], x, standard) * (1 / _FREEDOM))
        terms[k] = mixture.log_mass[k] + mixture.log_slope[k] - 0.5 * (_FREEDOM + len(x)) * tail
    total, greatest = _exponentiate(terms, terms)
    return greatest + log(total)
