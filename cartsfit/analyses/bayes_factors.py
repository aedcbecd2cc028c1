"""Savage–Dickey Bayes factors: an effect's prior density at 0 over its posterior density there."""

import numpy as np
from scipy.special import ndtr

from cartsfit.spec.priors import Floats

_LEAST_DRAWS = 40  # that share the posterior density, counted by Kish's formula: an error of about 15%
_UNSEEN_DRAWS = 10  # the mass that a tail may hold although no draw fell in it
_STEPS = 50


def savage_dickey(
    prior_mean: float, prior_variance: float, means: Floats, variances: Floats
) -> tuple[float, bool]:
    """The factor for the effect, and whether it is only a lower bound.

    The posterior is the mixture of the draws' conditional normals. Far in its tail a few draws make up the
    whole density, and it can only be bounded. If it rises from 0 to a point nearer the bulk, it is at most
    the density there, and at most the mass short of that point over the distance.
    """
    points = np.linspace(0, np.median(means), _STEPS)
    prior = _normal(0.0, np.array(prior_mean), np.array(prior_variance))
    highest = np.inf
    for point in points:
        densities = _normal(point, means, variances)
        if densities.sum() ** 2 > _LEAST_DRAWS * np.square(densities).sum() > 0:
            if point == 0:
                return float(prior / densities.mean()), False
            highest = densities.mean()
            break
    for point in points[1:]:
        short = ndtr(np.sign(point) * (point - means) / np.sqrt(variances)).sum()
        highest = min(highest, (short + _UNSEEN_DRAWS) / len(means) / abs(point))
    return float(prior / highest), True


def _normal(x: float, means: Floats, variances: Floats) -> Floats:
    return np.exp(-0.5 * (x - means) ** 2 / variances) / np.sqrt(2 * np.pi * variances)
