"""Fits a mixture of normals to each row's sample, by expectation-maximisation."""

from typing import Any, NamedTuple

import numpy as np

from cartsfit.sampler.streams import Stream
from cartsfit.spec.priors import Floats

_RIDGE, _WHITE_RIDGE = 1e-6, 1e-4
_ROUNDS = 12
# Chains repeat themselves, so each covariance leans toward the average one by this share of all points.
_LEAN = 0.03


class Normals(NamedTuple):
    weight: Floats  # [row, component]
    mean: Floats  # [row, component, coordinate]
    covariance: Floats


def one_normal(sample: Floats) -> Normals:
    centre = sample.mean(axis=-1, keepdims=True)
    covariance = (sample - centre) @ (sample - centre).mT / sample.shape[-1]
    covariance += np.eye(sample.shape[1]) * (_RIDGE * covariance + 1e-200)
    return Normals(np.ones((len(sample), 1)), centre.mT, covariance[:, None])


def fit_normals(sample: Floats, components: int, stream: Stream) -> Normals:
    (rows, dimensions, count), overall = sample.shape, one_normal(sample)
    if components == 1:
        return overall

    # A normal's log density is linear in these features, so both steps are one matrix product. The sample is
    # whitened first, so that single precision is enough.
    root = np.linalg.cholesky(overall.covariance[:, 0])
    z = (np.linalg.inv(root) @ (sample - overall.mean.mT)).astype(np.float32)
    i, j = np.triu_indices(dimensions)
    products = (z[:, first, None] * z[:, first:] for first in range(dimensions))
    features = np.concatenate([np.ones((rows, 1, count), np.float32), z, *products], axis=1)
    pair = np.empty((dimensions, dimensions), np.int64)
    pair[i, j] = pair[j, i] = 1 + dimensions + np.arange(len(i))

    def maximise(shares: Floats) -> Normals:
        sums = (shares @ features.mT).astype(float)
        points = sums[..., :1] + 1e-9
        mean = sums[..., 1 : 1 + dimensions] / points
        scatter = sums[..., pair] - points[..., None] * mean[..., None] * mean[..., None, :]
        within = scatter.sum(axis=1, keepdims=True) / count
        covariance = (scatter + _LEAN * count * within) / (points[..., None] + _LEAN * count)
        return Normals(
            (points[..., 0] + 1) / (count + components), mean, covariance + _WHITE_RIDGE * np.eye(dimensions)
        )

    def expect(normals: Normals) -> Floats:
        precision = np.linalg.inv(normals.covariance)
        linear = np.matvec(precision, normals.mean)
        volume = np.linalg.slogdet(normals.covariance).logabsdet
        constant = np.log(normals.weight) - 0.5 * (volume + np.vecdot(linear, normals.mean))
        square = precision[..., i, j] * np.where(i == j, -0.5, -1.0)
        scores = np.concatenate([constant[..., None], linear, square], axis=-1, dtype=np.float32) @ features
        shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        return shares / shares.sum(axis=1, keepdims=True)

    seeds = (stream.uniform(components)[..., :1] * count).astype(np.int64)
    start: Any = np.take_along_axis(z.mT, seeds, axis=1)
    white = np.tile(np.eye(dimensions), (rows, components, 1, 1))
    normals = Normals(np.ones((rows, components)), start, white)
    for _ in range(_ROUNDS):
        normals = maximise(expect(normals))
    covariance = root[:, None] @ normals.covariance @ root.mT[:, None]
    return Normals(normals.weight, overall.mean + normals.mean @ root.mT, covariance)
