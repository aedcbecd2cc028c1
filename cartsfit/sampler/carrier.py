"""Fits the normal surrogate by which the non-centred move carries a person.

A sample's covariance will not do: its errors add up over people, and near an SD of 0 the population hides
the likelihood in it. So the likelihood's gradients are regressed on the points. By Stein's identity, the mean
curvature is the regression's slope plus the covariance of its residuals.
"""

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.learning import scattered
from cartsfit.sampler.surrogate import Surrogate
from cartsfit.sampler.target import Flags, Target
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_LEAST_POINTS, _POINTS_PER_COORDINATE = 128, 4
_NUDGE = 0.1  # of the finite differences, in SDs of the sample


def fit_carrier(target: Target, walkers: Walkers, sample: Floats) -> Surrogate:
    """One component for each of these walkers' rows, from sample[row, coordinate, point]."""
    rows, dimensions, size = sample.shape
    count = padded(max(_LEAST_POINTS, _POINTS_PER_COORDINATE * dimensions))
    sample = np.ascontiguousarray(sample)
    centre = sample.mean(axis=-1, keepdims=True)
    covariance = (sample - centre) @ (sample - centre).mT / size
    root = np.linalg.cholesky(covariance + np.eye(dimensions) * (1e-6 * covariance + 1e-200))
    points, whiten = sample[..., np.resize(scattered(size, count), count)], np.linalg.inv(root)
    gradients, usable = _gradients(target, walkers, points, root)
    slope, curvature = _regress(gradients, whiten @ (points - centre), usable)
    parts = np.zeros(rows), centre[..., 0], np.matvec(whiten.mT, slope), whiten.mT @ curvature @ whiten
    return Surrogate(*(np.ascontiguousarray(part[:, None]) for part in parts))


def _gradients(target: Target, walkers: Walkers, points: Floats, axes: Floats) -> tuple[Floats, Flags]:
    """Forward differences along the columns of `axes`, as [row, axis, point]; and where they are finite."""
    rows, dimensions, count = points.shape
    nudges = np.concatenate([np.zeros((rows, dimensions, 1)), _NUDGE * axes], axis=-1)
    x = np.ascontiguousarray((points[:, :, None] + nudges[..., None]).reshape(rows, dimensions, -1))
    probes = Walkers.at(target, walkers.people, walkers.keys, x, x.shape[-1])
    walkers.evaluations += probes.evaluations
    levels = (probes.log_prior + probes.log_likelihood).reshape(rows, dimensions + 1, count)
    usable = np.asarray(np.isfinite(levels).all(axis=1, keepdims=True))
    return np.where(usable, levels[:, 1:] - levels[:, :1], 0) / _NUDGE, usable


def _regress(gradients: Floats, points: Floats, usable: Flags) -> tuple[Floats, Floats]:
    """The slope at 0, and the mean curvature."""
    _, dimensions, count = points.shape
    predictors = np.concatenate([usable, points * usable], axis=1, dtype=np.float64)
    gram = predictors @ predictors.mT + 1e-6 * np.eye(dimensions + 1)
    fitted = gradients @ predictors.mT @ np.linalg.inv(gram)
    hessian, residuals = fitted[..., 1:], gradients - fitted @ predictors
    # A forward difference is the gradient half a nudge further on.
    slope = fitted[..., 0] - 0.5 * _NUDGE * np.diagonal(hessian, axis1=1, axis2=2)
    # Each mixed derivative is estimated twice, and the gradient with the smaller residuals knows it better.
    noise, axes = np.linalg.eigh(residuals @ residuals.mT / count)
    trust = 1 / np.maximum(noise, 1e-9)[..., None]
    weighted = -axes.mT @ hessian @ axes * trust
    bends, turn = np.linalg.eigh((weighted + weighted.mT) / (trust + trust.mT) + np.eye(dimensions) / trust)
    return slope, axes @ turn * np.maximum(bends, 1e-4)[:, None] @ (axes @ turn).mT
