"""Savage–Dickey Bayes factors: an effect's prior density at 0 over its posterior density there."""

import numpy as np

from cartsfit.spec.priors import Floats

_LEAST_DRAWS = 40  # that share the posterior density, counted by Kish's formula: an error of about 15%
_STEPS = 50


def savage_dickey(
    prior_mean: float, prior_variance: float, means: Floats, variances: Floats
) -> tuple[float, bool]:
    """The factor for the effect, and whether it is only a lower bound.

    The posterior is the mixture of the draws' conditional normals. Far in its tail a few draws make up the
    whole density. The nearest point where enough do then stands in for 0: the density there is no lower.
    """
    for point in np.linspace(0, np.median(means), _STEPS):
        logs = _log_normal(point, means, variances)
        weights = np.exp(logs - logs.max())
        if weights.sum() ** 2 >= _LEAST_DRAWS * np.square(weights).sum():
            log_posterior = logs.max() + np.log(weights.mean())
            log_prior = _log_normal(0.0, np.array(prior_mean), np.array(prior_variance))
            return float(np.exp(min(log_prior - log_posterior, 690.0))), bool(point != 0)
    return np.nan, False


def _log_normal(x: float, means: Floats, variances: Floats) -> Floats:
    return -0.5 * ((x - means) ** 2 / variances + np.log(2 * np.pi * variances))
