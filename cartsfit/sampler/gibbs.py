"""Updates of a group's means and SDs, given its people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Group, Hyperprior
from cartsfit.sampler.walkers import accepts
from cartsfit.spec.priors import Floats

_RECOIL = 0.8
_NUDGE = 0.01


class Steering(NamedTuple):
    """How burn-in has taught the updates to aim. The defaults do no harm anywhere."""

    recoil: float = 0.0  # under 1. Each value tends to land opposite its old one: Adler's overrelaxation
    # Near the posterior, each SD's prior acts like so many more people, with this sum of squares.
    people: Floats | float = 0.0
    squares: Floats | float = 0.0

    @classmethod
    def near(cls, sigma: Floats, priors: Sequence[Hyperprior], people: int) -> "Steering":
        """Match the slope and curvature of each log prior at sigma[pooled, 1]."""
        below, level, above = log_sigma_prior(np.log(sigma) + _NUDGE * np.arange(-1, 2), priors).T[..., None]
        slope, bend = (above - below) / (2 * _NUDGE), (2 * level - below - above) / _NUDGE**2
        usable = np.isfinite(bend)
        as_people = np.where(usable, np.maximum(bend / 2 - slope, -people / 2), 0)
        return cls(_RECOIL, as_people, np.where(usable, np.maximum(bend, 0) / 2 * sigma**2, 0))


def update_group(
    x: Floats, group: Group, priors: Sequence[Hyperprior], stream: Stream, steering: Steering, direction: int
) -> Group:
    """`stream` has a row for each pooled coordinate. A `direction` of -1 reverses the order of the steps."""
    if not priors:
        return group
    people, normals, recoil = len(x), stream.normal(3), steering.recoil
    average, scatter = _moments(x, len(priors))
    mu, log_sigma = group.mu, np.log(group.sigma)

    def overrelaxed(old: Floats, centre: Floats, width: Floats, noise: Floats) -> Floats:
        return centre - recoil * (old - centre) + np.sqrt(1 - recoil**2) * width * noise

    def new_means() -> Floats:
        prior_mean, prior_sd = np.array([prior.mu.arguments for prior in priors]).T[..., None]
        of_people = people * np.exp(-2 * log_sigma)
        precision = prior_sd**-2 + of_people
        centre = (prior_mean / prior_sd**2 + of_people * average) / precision
        return overrelaxed(mu, centre, precision**-0.5, normals[:, 0])

    def log_density(at: Floats) -> Floats:
        return log_sigma_prior(at, priors) - people * at - 0.5 * squares * np.exp(-2 * at)

    if direction == 1:
        mu = new_means()
    squares, count = scatter + people * np.square(average - mu), people + steering.people
    centre, width = 0.5 * np.log((squares + steering.squares) / count) + 0.5 / count, np.sqrt(0.5 / count)
    level, stride = log_density(log_sigma), (2.4 if people < 10 else 0.5) * np.sqrt(0.5 / people)
    # A jump within a normal that is close to the conditional; and a random walk, in case it is not.
    for jump in (True, False)[::direction]:
        if jump:
            new = overrelaxed(log_sigma, centre, width, normals[:, 1])
            hastings = 0.5 * (np.square(new - centre) - np.square(log_sigma - centre)) / width**2
        else:
            new, hastings = log_sigma + stride * normals[:, 2], 0
        offered = log_density(new)
        taken = accepts(offered - level + hastings, stream)
        log_sigma, level = np.where(taken, new, log_sigma), np.where(taken, offered, level)
    return Group(mu if direction == 1 else new_means(), np.exp(log_sigma))


@compiled
def _moments(x: Floats, pooled: int) -> tuple[Floats, Floats]:
    """The people's mean, and their sum of squares about it, as [pooled, chain]."""
    people, chains = len(x), x.shape[2]
    average, scatter = np.zeros((pooled, chains)), np.zeros((pooled, chains))
    for person in range(people):  # Welford's recursion
        share = 1 / (person + 1)
        for i in range(pooled):
            for chain in range(chains):
                offset = x[person, i, chain] - average[i, chain]
                average[i, chain] += offset * share
                scatter[i, chain] += offset * offset * (1 - share)
    return average, scatter


def log_sigma_prior(log_sigma: Floats, priors: Sequence[Hyperprior]) -> Floats:
    if len({(prior.spread, prior.on_variance) for prior in priors}) == 1:  # the usual case, in one call
        return priors[0].log_density_of_log_sigma(log_sigma)
    return np.array(
        [prior.log_density_of_log_sigma(row) for prior, row in zip(priors, log_sigma, strict=True)]
    )


def log_hyperprior(group: Group, priors: Sequence[Hyperprior], people: int) -> Floats:
    """For each chain: the log prior of (mu, log sigma), and the people's normalising constants."""
    log_sigma = np.log(group.sigma)
    of_mu = np.array([prior.mu.log_density(row) for prior, row in zip(priors, group.mu, strict=True)])
    return (of_mu + log_sigma_prior(log_sigma, priors) - people * log_sigma).sum(axis=0)
