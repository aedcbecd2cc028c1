"""A fresh draw from the surrogate, with each component widened into a Student t."""

from typing import Any

import numpy as np

from cartsfit.lanes import Lanes, as_lanes, compiled, exp, log, maximum, splat, sqrt, where, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.surrogate import (
    Conditional,
    Surrogate,
    condition,
    empty_conditional,
    place,
    standardise,
)
from cartsfit.sampler.target import Group
from cartsfit.sampler.walkers import Proposal
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_FREEDOM = 16  # even, so that a chi-square draw is the log of a product of uniforms


def propose(x: Floats, surrogate: Surrogate, warp: Warp, group: Group, stream: Stream) -> Proposal:
    warped, slope_before = warp.forward(x)
    drawn, log_ratio = np.empty_like(x), np.empty_like(slope_before)
    noise, chance = stream.normal(x.shape[1]), stream.uniform(1 + _FREEDOM // 2)
    _draw(warped, surrogate, *group, noise, chance, drawn, log_ratio)
    moved, slope_back = warp.back(drawn)
    return Proposal(moved, log_ratio + slope_before + slope_back)


@compiled
def _draw(
    x: Any, surrogate: Surrogate, mu: Any, sigma: Any, noise: Any, chance: Any, out: Any, ratio: Any
) -> None:
    old, new, normals, uniforms = as_lanes(x), as_lanes(out), as_lanes(noise), as_lanes(chance)
    means, spreads, log_hastings = as_lanes(mu), as_lanes(sigma), as_lanes(ratio)
    given, (rows, dimensions, packs) = empty_conditional(surrogate), old.shape
    shares, standard, drawn = zeros(len(given.log_mass)), zeros(dimensions), zeros(dimensions)
    for row in range(rows):
        centres = surrogate.centre[row]
        for pack in range(packs):
            if pack == 0 or len(mu):
                condition(given, surrogate, row, means, spreads, pack)
            chosen = uniforms[row, 0, pack] * _exponentiate(given.log_mass, shares)[0]
            product = splat(1.0)
            for slot in range(1, uniforms.shape[1]):
                product *= uniforms[row, slot, pack]
            stretch = sqrt(-0.5 * _FREEDOM / log(product))
            for i in range(dimensions):
                standard[i] = normals[row, i, pack] * stretch
            for k in range(len(shares)):
                place(given, k, centres[k], standard, drawn)
                for i in range(dimensions):
                    new[row, i, pack] = where(chosen > 0, drawn[i], new[row, i, pack])
                chosen -= shares[k]
            before = _log_density(given, centres, old[row, :, pack], standard, shares)
            log_hastings[row, pack] = before - _log_density(
                given, centres, new[row, :, pack], standard, shares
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
def _log_density(given: Conditional, centres: Floats, x: Any, standard: Any, terms: Any) -> Lanes:
    for k in range(len(terms)):
        tail = log(1.0 + standardise(given, k, centres[k], x, standard) * (1 / _FREEDOM))
        terms[k] = given.log_mass[k] + given.log_slope[k] - 0.5 * (_FREEDOM + len(x)) * tail
    total, greatest = _exponentiate(terms, terms)
    return greatest + log(total)
