"""Posteriors whose exact draws are known."""

from copy import copy

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from cartsfit.sampler.target import Group, Hyperprior
from cartsfit.spec.priors import parse_prior

PRIOR_SD = 6.0


class Known:
    """Its likenesses are itself."""

    @property
    def rough(self):
        return self

    def thinned(self, stride):
        return self


class Mixture(Known):
    """One person whose posterior is a mixture of normals, under a wide normal prior."""

    people, hyperpriors = 1, ()

    def __init__(self, weights, means, covariances):
        self.weights = np.array(weights)
        self.parts = [stats.multivariate_normal(*each) for each in zip(means, covariances, strict=True)]
        self.dimensions = len(means[0])

    def evaluate(self, people, x, wanted):
        points = x.transpose(0, 2, 1)
        terms = [np.log(w) + part.logpdf(points) for w, part in zip(self.weights, self.parts, strict=True)]
        log_prior = -0.5 * np.square(x / PRIOR_SD).sum(axis=1)
        return log_prior, logsumexp(terms, axis=0).reshape(log_prior.shape) - log_prior

    def draw_unpooled(self, person, rng, count):
        return rng.normal(0, PRIOR_SD, (self.dimensions, count))

    def exact(self, rng, count):
        which = rng.choice(len(self.parts), count, p=self.weights)
        draws = np.array([part.rvs(count, random_state=rng) for part in self.parts])
        return draws[which, np.arange(count)].T[None].copy(), Group(*np.empty((2, 0, count)))

    def statistics(self, x, group):
        """Values that together pin the distribution down: each coordinate, and the log density."""
        return np.vstack([x[0], sum(self.evaluate(None, x, None))])


def correlated_normal():
    scales = np.geomspace(0.05, 2, 10)
    correlation = 0.9 ** np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    return Mixture([1.0], [np.linspace(-2, 3, 10)], [correlation * np.outer(scales, scales)])


def two_modes():
    return Mixture([0.8, 0.2], [[-3, -3, 0], [4, 3, 1]], [np.diag([0.3, 0.1, 1]), np.diag([0.05, 0.4, 0.2])])


class Hierarchy(Known):
    """Normal observations of a well-informed and a weak pooled coordinate, and of an unpooled one."""

    dimensions = 3
    hyperpriors = (
        Hyperprior(parse_prior("normal(2, 0.5)"), parse_prior("inv_gamma(3, 2)"), on_variance=True),
        Hyperprior(parse_prior("normal(-1, 2)"), parse_prior("half_normal(1)")),
    )
    noise = np.array([0.3, 2.0, 1.0])
    spread_laws = (stats.invgamma(3, scale=2), stats.halfnorm())

    def __init__(self, people=5):
        self.people = people
        self.observed = np.random.default_rng(0).normal([0.5, 1, 0], 1.2, (people, 3))

    def evaluate(self, people, x, wanted):
        misses = (x - self.observed[people][..., None]) / self.noise[:, None]
        return -0.5 * np.square(x[:, 2]), -0.5 * np.square(misses).sum(axis=1)

    def draw_unpooled(self, person, rng, count):
        return rng.normal(size=(1, count))

    def exact(self, rng, count):
        """Each SD from its marginal on a fine grid, then the rest from their normal conditionals."""
        mu, sigma = np.zeros((3, count)), np.ones((3, count))
        for index, (prior, law) in enumerate(zip(self.hyperpriors, self.spread_laws, strict=True)):
            (mean, sd), seen = prior.mu.arguments, self.observed[:, index]
            grid = law.ppf(np.linspace(0, 1, 200_001)[1::2]) ** (0.5 if prior.on_variance else 1)
            variance = grid**2 + self.noise[index] ** 2
            weight = variance ** (-(self.people - 1) / 2) * np.exp(-0.5 * self.people * seen.var() / variance)
            weight *= stats.norm.pdf(seen.mean(), mean, np.sqrt(sd**2 + variance / self.people))
            chosen = rng.choice(len(grid), count, p=weight / weight.sum())
            sigma[index] = grid[chosen]
            mu[index] = _posterior_draw(rng, mean, sd**2, seen.mean(), variance[chosen] / self.people)
        x = _posterior_draw(rng, mu, sigma**2, self.observed[..., None], self.noise[:, None] ** 2)
        return x, Group(mu[:2].copy(), sigma[:2].copy())

    def statistics(self, x, group):
        standard = (x[:, :2] - group.mu) / group.sigma
        return np.vstack([*group, x[0], standard.mean(axis=0), np.square(standard).sum(axis=0)])


class Misjudged:
    """A target whose rough likelihood is wrong by `error(x)`."""

    def __init__(self, target, error):
        self.target, self.rough = target, copy(target)

        def evaluate(people, x, wanted):
            log_prior, log_likelihood = target.evaluate(people, x, wanted)
            return log_prior, log_likelihood + error(x)

        self.rough.evaluate = evaluate

    def __getattr__(self, name):
        return getattr(self.target, name)


def _posterior_draw(rng, mean, variance, seen, noise_variance):
    precision = 1 / variance + 1 / noise_variance
    return rng.normal((mean / variance + seen / noise_variance) / precision, precision**-0.5)


def agreement(first, second):
    """The least p-value, corrected for their number, of tests that each row has the same distribution."""
    return stats.ks_2samp(first, second, axis=1, method="asymp").pvalue.min() * len(first)
