"""Climbs a log density from many starts at once, by BFGS, and measures the peaks that it reaches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cartsfit.spec.priors import Floats

LogDensity = Callable[[Floats], Floats]  # of x[..., coordinate]

_MOST_STEPS, _HOPEFUL_STEPS, _LEAST_GAIN = 60, 25, 0.05
# Lengths are in SDs of the normal that a climber believes in. Probes are long, since the density is rough.
_SLOPE_PROBE, _CURVATURE_PROBE, _FIRST_REACH, _PEAK_RADIUS = 0.05, 0.4, 3.0, 3.0
_STRIDES = np.array([2, 1, 0.3, 0.05])
_LEAST_CURVATURE = 0.04
_ON_THE_WAY, _VALLEY, _NEIGHBOURS = np.array([0.15, 0.35, 0.6, 0.85]), 0.3, 4


class Peak(NamedTuple):
    centre: Floats
    height: float
    root: Floats  # of the covariance of Laplace's approximation

    @property
    def log_mass(self) -> float:
        return self.height + np.linalg.slogdet(self.root).logabsdet

    def distances(self, x: Floats) -> Floats:
        """Of x[point, coordinate], in SDs."""
        return np.linalg.norm((x - self.centre) @ np.linalg.inv(self.root).T, axis=1)


def climb(
    density: LogDensity, starts: Floats, roots: Floats, known: Sequence[Peak], depth: float
) -> list[Peak]:
    """Where the climbers end, the highest first; but for those on a known peak or `depth` under the top.

    Each keeps a root of its inverse Hessian, and works in the coordinates that this whitens.
    """
    x, roots, heights = starts.copy(), roots.copy(), density(starts)
    slopes, steps = np.zeros((2, *x.shape))
    reach, stalled, lost = np.full(len(x), _FIRST_REACH), np.zeros(len(x)), np.ones(len(x), bool)
    new, pace = np.isfinite(heights), np.full(len(x), 1e3)  # a fading mean of the gains
    top = max((peak.height for peak in known), default=-np.inf)
    for _ in range(_MOST_STEPS):
        for peak in known:
            new &= (peak.distances(x) > _PEAK_RADIUS) | (heights > peak.height + 1)
        new &= heights + _HOPEFUL_STEPS * pace >= max(top, heights.max()) - depth
        if not len(i := np.flatnonzero(new & (stalled < 2))):
            break
        if len(j := i[lost[i]]):
            roots[j] *= _rescaling(density, x[j], heights[j], roots[j])[:, None]
            steps[j], reach[j] = 0, _FIRST_REACH
        rises = density(x[i, None] + _SLOPE_PROBE * roots[i].mT) - heights[i, None]
        slope = np.where(np.isfinite(rises), rises / _SLOPE_PROBE + _SLOPE_PROBE / 2, -1)
        update = _bfgs_update(steps[i], slopes[i] - slope)
        roots[i], slopes[i] = roots[i] @ update, np.vecmat(slope, update)

        length = np.linalg.norm(slopes[i], axis=1)
        step = slopes[i] * np.minimum(1, reach[i] / length)[:, None]
        offered = density(x[i, None] + _STRIDES[:, None] * np.matvec(roots[i], step)[:, None])
        stride, gain = _STRIDES[offered.argmax(axis=1)], np.maximum(offered.max(axis=1) - heights[i], 0)
        steps[i] = np.where(gain[:, None] > 0, step * stride[:, None], 0)
        x[i] += np.matvec(roots[i], steps[i])
        heights[i] += gain
        pace[i] = (pace[i] + gain) / 2
        reach[i] = np.maximum(2 * stride * np.minimum(length, reach[i]), 0.5)
        lost[i] = (gain < _LEAST_GAIN) & (length > 2)  # the slope promised more
        stalled[i] = np.where(gain < _LEAST_GAIN, stalled[i] + 1, 0)
    new &= heights >= max(top, heights.max()) - depth
    return [Peak(x[i].copy(), heights[i], roots[i].copy()) for i in np.argsort(-heights) if new[i]]


def _rescaling(density: LogDensity, x: Floats, heights: Floats, roots: Floats) -> Floats:
    """[climber, axis]: what shortens each axis to one SD, where the density bends more than was thought."""
    probes = _CURVATURE_PROBE * roots.mT
    falls = 2 * heights[:, None] - density(x[:, None] + np.array([probes, -probes])).sum(axis=0)
    return np.where(np.isfinite(falls), np.maximum(np.abs(falls) / _CURVATURE_PROBE**2, 1) ** -0.5, 0.3)


@np.errstate(all="ignore")
def _bfgs_update(step: Floats, fall: Floats) -> Floats:
    """What multiplies the roots, after a `step` along which the slope fell by `fall`. Powell's damping."""
    square, bend = np.vecdot(step, step)[:, None], np.vecdot(step, fall)[:, None]
    trust = np.where(bend < 0.2 * square, 0.8 * square / (square - bend), 1)
    fall, bend = trust * fall + (1 - trust) * step, np.maximum(bend, 0.2 * square)
    change = step[:, :, None] * ((np.sqrt(bend / square) * step - fall) / bend)[:, None]
    return np.eye(step.shape[1]) + np.where(np.isfinite(change), change, 0)


def on_a_slope(density: LogDensity, end: Peak, known: Sequence[Peak]) -> bool:
    """Whether a straight way leads from `end` to one of the nearest higher peaks, with no valley on it."""
    ways = np.array([peak.centre - end.centre for peak in known if peak.height > end.height - 1])
    if not len(ways):
        return False
    ways = ways[np.argsort(np.linalg.norm(np.linalg.solve(end.root, ways.T), axis=0))[:_NEIGHBOURS]]
    heights = density(end.centre + _ON_THE_WAY[:, None, None] * ways)
    return bool((heights.min(axis=0) > end.height - _VALLEY).any())


def measured(density: LogDensity, peak: Peak) -> Peak:
    """With its curvature taken afresh, since a short climb learns that in few directions."""
    axes = _CURVATURE_PROBE * peak.root.T
    i, j = np.triu_indices(len(axes), 1)
    probes = np.concatenate([axes, axes[i] + axes[j]])
    falls = 2 * peak.height - density(peak.centre + np.array([probes, -probes])).sum(axis=0)
    along, across = np.split(falls / _CURVATURE_PROBE**2, [len(axes)])
    curvature = np.diag(along)
    curvature[j, i] = (across - along[i] - along[j]) / 2
    bends, directions = np.linalg.eigh(np.where(np.isfinite(curvature), curvature, np.eye(len(axes))))
    return peak._replace(root=peak.root @ directions / np.sqrt(np.maximum(np.abs(bends), _LEAST_CURVATURE)))
