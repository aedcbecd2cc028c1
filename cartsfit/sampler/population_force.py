"""The gradient of the log density against a population's unconstrained values, on one pack of lanes.

`fill_root` begins it, people add their parts against the effects and Σ's root L, and `finish_force` adds the
prior's, which is `PopulationModel.log_density` less its people's term.
"""

from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import exp, inline, splat, sqrt, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.tables import look_up
from cartsfit.sampler.emulator import multiply, singles
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.target import Integers
from cartsfit.sampler.triangular import invert
from cartsfit.spec.priors import Floats

_LEAST_LOG_SD, _LOG_SD_STEP, _STEEPEST = -12.0, 0.125, 100.0
_LOG_SDS = _LEAST_LOG_SD + _LOG_SD_STEP * np.arange(160)


class Priors(NamedTuple):
    owners: Integers  # [effect]: its pooled coordinate
    first: Integers  # [pooled]: the first coordinate of each one's block
    pairs: Integers  # [row or column, correlation]
    precision: Floats  # of the effects
    pull: Floats  # that times their mean
    powers: Floats  # [pooled]: ν + p under Huang and Wand's prior, or else 0
    floors: Floats  # 1 / (ν A²)
    log_diagonals: Floats  # [pooled, point]: the log prior's other terms in log L_kk, at `_LOG_SDS`

    @classmethod
    def of(cls, model: PopulationModel) -> Priors:
        """A prior is level outside its support."""
        prior, own, (powers, floors) = model.prior, model.conjugate, np.zeros((2, model.pooled))
        powers[own], floors[own] = (
            model.freedom[:, 0] + model.block_size[own],
            1 / (model.freedom * model.scale**2)[:, 0],
        )
        levels = (1 - powers[:, None]) * _LOG_SDS
        levels[model.nonconjugate] = model.log_prior_of_log_sds(levels[model.nonconjugate])
        rises = np.nan_to_num(np.diff(levels, prepend=0), posinf=0, neginf=0).clip(
            *_STEEPEST * _LOG_SD_STEP * np.array([-1, 1])
        )
        arrays = prior.precision, prior.precision @ prior.mean, powers, floors, rises.cumsum(axis=1)
        return cls(prior.effects[:, 0].copy(), model.first, model.pairs, *map(singles, arrays))


class Root(NamedTuple):
    entries: Any  # L
    shares: Any  # [pooled]: L_kk² / Σ_kk
    by_entry: Any  # the gradient against L's entries
    by_log_diagonal: Any
    inverse: Any
    weights: Any


@inline
def empty_root(priors: Priors) -> Root:
    squares, rows = zeros(3, len(priors.first), len(priors.first)), zeros(3, len(priors.first))
    return Root(squares[0], rows[0], squares[1], rows[1], squares[2], rows[2])


@borrowing
def fill_root(priors: Priors, group: Any, root: Root, force: Any) -> None:
    """As `PopulationModel.constrained` does. The force on the effects starts as their prior's."""
    count, pooled = len(priors.owners), len(priors.first)
    multiply(priors.precision, group[:count], force[:count])
    for effect in range(count):
        force[effect] = priors.pull[effect] - force[effect]
    for pair in range(priors.pairs.shape[1]):
        rise = exp(group[count + pooled + pair])
        root.entries[priors.pairs[0, pair], priors.pairs[1, pair]] = 0.5 * (rise - 1.0 / rise)
    for k in range(pooled):
        length = splat(1.0)
        for j in range(priors.first[k], k):
            length += root.entries[k, j] * root.entries[k, j]
        root.shares[k], root.by_log_diagonal[k] = 1.0 / length, 0.0
        root.entries[k, k] = exp(group[count + k]) * sqrt(root.shares[k])
        for j in range(priors.first[k], k):
            root.entries[k, j] *= root.entries[k, k]
            root.by_entry[k, j] = 0.0


@borrowing
def finish_force(priors: Priors, group: Any, root: Root, force: Any) -> None:
    count, pooled = len(priors.owners), len(priors.first)
    _add_huang_wand(priors, root)
    for k in range(pooled):
        # Only a block of one has a curved table, and there L_kk is the SD.
        place = (group[count + k] - _LEAST_LOG_SD) / _LOG_SD_STEP
        total = root.by_log_diagonal[k] + look_up(priors.log_diagonals[k], place)[1] / _LOG_SD_STEP
        for j in range(priors.first[k], k):
            total += root.by_entry[k, j] * root.entries[k, j]
        force[count + k] = total
    for pair in range(priors.pairs.shape[1]):
        k, j = priors.pairs[0, pair], priors.pairs[1, pair]
        sinh = root.entries[k, j] / root.entries[k, k]
        cosh = sqrt(1.0 + sinh * sinh)
        by_sinh = root.entries[k, k] * root.by_entry[k, j] - sinh * root.shares[k] * force[count + k]
        force[count + pooled + pair] = cosh * by_sinh + sinh / cosh


@borrowing
def _add_huang_wand(priors: Priors, root: Root) -> None:
    """The gradient of -Σ (ν + p) / 2 log(Σ⁻¹_kk + floor) is Σ⁻¹ diag(weights) L'⁻¹."""
    entries, inverse, weights, pooled = root.entries, root.inverse, root.weights, len(priors.first)
    invert(entries, priors.first, inverse)
    for i in range(pooled):
        weights[i] = priors.floors[i] + inverse[i, i] * inverse[i, i]
        for j in range(priors.first[i], i):
            weights[j] += inverse[i, j] * inverse[i, j]
    for k in range(pooled):
        weights[k] = priors.powers[k] / weights[k]
    for i in range(pooled):
        for j in range(priors.first[i], i + 1):
            inner = splat(0.0)
            for k in range(priors.first[i], j + 1):
                inner += inverse[i, k] * weights[k] * inverse[j, k]
            root.by_log_diagonal[j] += inverse[i, j] * inner * entries[j, j]
            for k in range(j + 1, i + 1):
                root.by_entry[k, j] += inverse[i, k] * inner
