"""Updates of a group's means and SDs, given its people."""

from collections.abc import Sequence

import numpy as np

from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Group, Hyperprior
from cartsfit.sampler.walkers import accepts
from cartsfit.spec.priors import Floats


def update_group(
    x: Floats, group: Group, priors: Sequence[Hyperprior], stream: Stream, recoil: float = 0.0
) -> Group:
    """`stream` has a row for each pooled coordinate.

    With a `recoil` under 1, each value tends to land opposite its old one (Adler's overrelaxation), which
    speeds the slow exchange between a group and its people.
    """
    people, pooled, normals = len(x), x[:, : len(priors)], stream.normal(3)
    average = pooled.mean(axis=0)
    scatter = np.square(pooled - average).sum(axis=0)
    fresh = np.sqrt(1 - recoil**2)

    prior_mean, prior_sd = np.array([prior.mu.arguments for prior in priors]).T[..., None]
    precision = prior_sd**-2 + people / group.sigma**2
    centre = (prior_mean / prior_sd**2 + people * average / group.sigma**2) / precision
    mu = centre - recoil * (group.mu - centre) + fresh * normals[:, 0] / np.sqrt(precision)

    squares = scatter + people * np.square(average - mu)

    def log_density(log_sigma: Floats) -> Floats:
        return (
            log_sigma_prior(log_sigma, priors) - people * log_sigma - 0.5 * squares * np.exp(-2 * log_sigma)
        )

    # First from the normal that the people alone imply, then a random walk, in case the prior rules.
    centre, width, old = (
        0.5 * np.log(squares / people) + 0.5 / people,
        np.sqrt(0.5 / people),
        np.log(group.sigma),
    )
    new = centre - recoil * (old - centre) + fresh * width * normals[:, 1]
    hastings = 0.5 * (np.square(new - centre) - np.square(old - centre)) / width**2
    jumped = accepts(log_density(new) - log_density(old) + hastings, stream)
    old = np.where(jumped, new, old)
    new = old + (2.4 if people < 10 else 0.5) * width * normals[:, 2]
    return Group(mu, np.exp(np.where(accepts(log_density(new) - log_density(old), stream), new, old)))


def log_sigma_prior(log_sigma: Floats, priors: Sequence[Hyperprior]) -> Floats:
    return np.array(
        [prior.log_density_of_log_sigma(row) for prior, row in zip(priors, log_sigma, strict=True)]
    )


def log_hyperprior(group: Group, priors: Sequence[Hyperprior], people: int) -> Floats:
    """For each chain: the log prior of (mu, log sigma), and the people's normalising constants."""
    log_sigma = np.log(group.sigma)
    of_mu = np.array([prior.mu.log_density(row) for prior, row in zip(priors, group.mu, strict=True)])
    return (of_mu + log_sigma_prior(log_sigma, priors) - people * log_sigma).sum(axis=0)
