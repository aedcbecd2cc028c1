"""A stand-in for a person's log likelihood that is cheap and has a gradient.

It is quadratic in the *features* that the model offers, and is fitted by least squares. The unpooled
coordinates' prior counts as part of the likelihood.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import as_lanes, compiled, inline, splat, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.learning import scattered
from cartsfit.sampler.tape import Tapes, backward, forward
from cartsfit.sampler.target import Target
from cartsfit.sampler.walkers import Position, Walkers
from cartsfit.spec.priors import Floats

_POINTS_PER_TERM, _LEAST_NEW_POINTS = 16, 256
_PACK = 32  # a multiple of any width of rough lanes
_HOPELESS = 50.0  # so far under the chains' levels, a point would only distort the fit
_JITTER = 0.1  # of the difference between two points. Chains repeat themselves, and that would add nothing
_LEAST_VARIANCE, _RIDGE = 3e-4, 3e-5


class Emulator(NamedTuple):
    """With f = features - centre, it is slope . f - f' curvature f / 2. The arrays hold singles."""

    centre: Floats  # [row, feature]
    slope: Floats
    curvature: Floats

    def levels(self, tapes: Tapes, x: Floats) -> Floats:
        """[row, point], but for a constant in each row."""
        count = x.shape[-1]
        points = np.zeros((*x.shape[:2], count + -count % _PACK), np.float32)
        points[..., :count] = x
        return _levels(self, tapes, points)[:, :count]


def singles(values: Any) -> Any:
    return np.ascontiguousarray(values, np.float32)


def points_needed(tapes: Tapes) -> int:
    return _POINTS_PER_TERM * max(len(_terms(parts)[0]) for parts in np.unique(tapes.parts, axis=0))


def _terms(parts: Any) -> Any:
    """The pairs that are multiplied, where the first is the constant. Only part 0 meets the other parts."""
    parts = np.append(0, parts)
    return np.nonzero(np.triu((parts[:, None] == parts) | (parts[:, None] * parts == 0)))


def fit_emulator(
    target: Target, tapes: Tapes, walkers: Walkers, sample: Floats, seen: Sequence[Floats], needed: int
) -> Emulator:
    """For these walkers' rows, from new points near the sample's and some as `scored` gives them.

    `needed` is the whole group's `points_needed`, so that no fit depends on how rows are shared out.
    """
    known = sum(each.shape[-1] for each in seen)
    count = max(needed // 3 - known, _LEAST_NEW_POINTS)
    count += -(count + known) % _PACK
    x = np.ascontiguousarray(sample[..., np.resize(scattered(sample.shape[-1], count), count)])
    x += _JITTER * (np.roll(x, 1, axis=-1) - np.roll(x, 2, axis=-1))
    probes = Walkers.at(target, walkers.people, walkers.keys, x, count)
    walkers.evaluations += probes.evaluations
    points = np.concatenate([scored(probes.position), *seen], axis=-1)
    usual = scored(walkers.position)[:, -1, walkers.active[0]]
    rows = map(
        _regress,
        _features(tapes, points[:, :-1].copy()),
        tapes.parts,
        points[:, -1].astype(float),
        usual,
        strict=True,
    )
    return Emulator(*map(singles, zip(*rows, strict=True)))


def scored(at: Position) -> Floats:
    """[row, (*coordinates, level), point], in single precision."""
    return np.concatenate([at.x, (at.log_prior + at.log_likelihood)[:, None]], axis=1, dtype=np.float32)


def _regress(features: Floats, parts: Any, levels: Floats, usual: Floats) -> tuple[Floats, Floats, Floats]:
    low, middle = np.quantile(usual, [0.1, 0.5])
    usable = np.isfinite(features.sum(axis=0)) & (levels > low - _HOPELESS)
    if not usable.any():
        return np.zeros(len(features)), np.zeros(len(features)), np.zeros((len(features),) * 2)
    features, levels = features[:, usable].astype(float), levels[usable]
    weights = 1 / (1 + np.square(np.maximum(low - levels, 0) / 3))  # chains do not go where it is so low
    weights /= np.linalg.norm(weights)
    centre = features @ weights**2
    offsets = features - centre[:, None]
    sds = np.linalg.norm(offsets * weights, axis=1) + 1e-6
    standard = offsets * weights / sds[:, None]
    correlation = standard @ standard.T * (parts[:, None] == parts) + _LEAST_VARIANCE * np.eye(len(parts))
    whiten = np.linalg.inv(np.linalg.cholesky(correlation)) / sds
    z, (i, j) = np.vstack([np.ones(len(levels)), whiten @ offsets]), _terms(parts)
    terms, fitted = (z * weights)[i] * z[j], np.zeros((len(z), len(z)))
    gram = terms @ terms.T + _RIDGE * np.eye(len(terms))
    fitted[i, j] = np.linalg.solve(gram, terms @ (weights * (levels - middle)))
    return centre, fitted[0, 1:] @ whiten, -whiten.T @ (fitted + fitted.T)[1:, 1:] @ whiten


class Scratch(NamedTuple):
    nodes: Any  # the tape's, of which the first are the coordinates
    gradient: Any  # against the nodes
    slopes: Any
    offsets: Any  # [feature]
    pulls: Any


@inline
def scratch_for(tapes: Tapes, dimensions: int) -> Scratch:
    steps, features = tapes.operations.shape[1], tapes.outputs.shape[1]
    nodes = dimensions + steps
    return Scratch(zeros(nodes), zeros(nodes), zeros(steps, 2), zeros(features), zeros(features))


@borrowing
def _evaluate(emulator: Emulator, tapes: Tapes, row: int, at: Scratch) -> None:
    forward(tapes, row, at.nodes, at.slopes)
    for k in range(len(at.offsets)):
        at.offsets[k] = at.nodes[tapes.outputs[row, k]] - emulator.centre[row, k]
    multiply(emulator.curvature[row], at.offsets, at.pulls)


@borrowing
def differentiate(emulator: Emulator, tapes: Tapes, row: int, at: Scratch) -> None:
    """Add the gradient at the coordinates in `at.nodes` to `at.gradient`."""
    _evaluate(emulator, tapes, row, at)
    for k in range(len(at.offsets)):
        at.gradient[tapes.outputs[row, k]] += emulator.slope[row, k] - at.pulls[k]
    backward(tapes, row, at.slopes, at.gradient)


@borrowing
def multiply(matrix: Floats, vector: Any, out: Any) -> None:
    """Four rows at a time, so that no sum waits for its last term."""
    last = len(out) - 1
    for first in range(0, len(out), 4):
        i, j, k, m = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        one, two, three, four = matrix[i], matrix[j], matrix[k], matrix[m]
        a = b = c = d = splat(0.0)
        for column in range(len(vector)):
            value = vector[column]
            a, b = a + one[column] * value, b + two[column] * value
            c, d = c + three[column] * value, d + four[column] * value
        out[i], out[j], out[k], out[m] = a, b, c, d


@partial(compiled, rough=True)
def _features(tapes: Tapes, x: Any) -> Any:
    """[row, feature, point], of x[row, coordinate, point]."""
    found = np.empty((len(x), tapes.outputs.shape[1], x.shape[-1]), np.float32)
    points, features, at = as_lanes(x), as_lanes(found), scratch_for(tapes, x.shape[1])
    for row in range(len(points)):
        for pack in range(points.shape[2]):
            for k in range(points.shape[1]):
                at.nodes[k] = points[row, k, pack]
            forward(tapes, row, at.nodes, at.slopes)
            for k in range(features.shape[1]):
                features[row, k, pack] = at.nodes[tapes.outputs[row, k]]
    return found


@partial(compiled, rough=True)
def _levels(emulator: Emulator, tapes: Tapes, x: Any) -> Any:
    found = np.zeros((len(x), x.shape[-1]), np.float32)
    points, levels, at = as_lanes(x), as_lanes(found), scratch_for(tapes, x.shape[1])
    for row in range(len(points)):
        for pack in range(points.shape[2]):
            for k in range(points.shape[1]):
                at.nodes[k] = points[row, k, pack]
            _evaluate(emulator, tapes, row, at)
            for k in range(len(at.offsets)):
                levels[row, pack] += at.offsets[k] * (emulator.slope[row, k] - 0.5 * at.pulls[k])
    return found
