"""Posteriors whose exact draws are known."""

from copy import copy
from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from cartsfit.sampler.tape import Tapes
from cartsfit.spec.population import PopulationDraws, PopulationPrior, Spread
from cartsfit.spec.priors import parse_prior

PRIOR_SD = 6.0


class Known:
    """Its approximations are itself."""

    features = None
    costs = property(lambda self: np.ones(self.people))
    jumps = SimpleNamespace(unimodal=False, offered=lambda person: [])

    @property
    def rough(self):
        return self

    def height(self, people, x, wanted):
        return sum(self.evaluate(people, x, wanted))

    def thinned(self, stride):
        return self


class Mixture(Known):
    """One person whose posterior is a mixture of normals, under a wide normal prior."""

    people = 1
    population_prior = PopulationPrior(
        np.ones((1, 1)), np.empty((0, 2), int), np.empty(0), np.empty((0, 0)), ()
    )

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
        return draws[which, np.arange(count)].T[None].copy(), PopulationDraws(*np.empty((3, 0, count)))

    def statistics(self, x, population):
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

    noise = np.array([0.3, 2.0, 1.0])

    def __init__(self, people=5):
        self.people, self.dimensions = people, len(self.noise)
        self.population_prior = self.prior_of(people)
        self.observed = np.random.default_rng(0).normal(0.5, 1.2, (people, self.dimensions))

    @staticmethod
    def prior_of(people):
        spreads = [Spread(parse_prior("inv_gamma(3, 2)"), True), Spread(parse_prior("half_normal(1)"))]
        effects = np.array([(0, 0), (1, 0)])
        return PopulationPrior(
            np.ones((people, 1)), effects, np.array([2.0, -1]), np.diag([4, 0.25]), spreads
        )

    def evaluate(self, people, x, wanted):
        misses = (x - self.observed[people][..., None]) / self.noise[:, None]
        return -0.5 * np.square(x[:, -1]), -0.5 * np.square(misses).sum(axis=1)

    def draw_unpooled(self, person, rng, count):
        return rng.normal(size=(1, count))

    def exact(self, rng, count):
        x, population = _exact_pool(Correlated if isinstance(self, Correlated) else type(self), self.people)
        chosen = rng.permutation(x.shape[-1])[:count]
        return x[..., chosen].copy(), PopulationDraws(*(part[:, chosen].copy() for part in population))

    def statistics(self, x, population):
        standard = (x[:, :-1] - self.population_prior.means(population.effects)) / population.sds
        products = np.einsum("pic,pjc->ijc", standard, standard)[np.triu_indices(len(population.sds))]
        return np.vstack([*population, x[0], standard.mean(axis=0), products])


class Correlated(Hierarchy):
    """A covariate, effects that are correlated a priori, and a block of three around two lone coordinates."""

    noise = np.array([0.7, 1.0, 1.5, 2.0, 1.0, 1.0])

    def __init__(self, people=4):
        super().__init__(people)

    @staticmethod
    def prior_of(people):
        texts = ["half_t(3, 1)", "gamma(4, 5)", "half_t(3, 0.7)", "half_t(2, 0.5)", "half_t(3, 1.2)"]
        effects = np.array([(0, 0), (1, 0), (3, 0), (3, 1), (4, 0), (0, 1)])
        precision = np.diag([2.0, 1, 2, 3, 1, 4])
        precision[2, 3] = precision[3, 2] = 1.5
        covariates, spreads = (
            np.c_[np.ones(people), np.arange(people)],
            [Spread(parse_prior(text)) for text in texts],
        )
        return PopulationPrior(covariates, effects, np.linspace(0.5, 0, 6), precision, spreads, [(4, 0, 2)])


class Featured(Correlated):
    """Its features are bent, so that an emulator is somewhat wrong."""

    def __init__(self, people=4):
        super().__init__(people)
        self.features = Tapes.of([lambda x: [self.formula(x)]] * people, self.dimensions)

    @staticmethod
    def formula(x):
        return [
            np.exp(0.05 * x[0]),
            np.interp(x[1], [-20, 0, 20], [-22, 0, 20]),
            x[2] + 0.02 * x[3] * x[4],
            *x[3:],
        ]


@cache
def _exact_pool(kind, people, size=32_000, batch=20_000):
    """Σ by rejection from its prior, with the rest integrated out; then the rest from their conditionals."""
    target, rng, kept = kind(people), np.random.default_rng(4), []
    prior, noise, seen = target.population_prior, np.diag(target.noise[:-1] ** 2), target.observed[:, :-1]
    design, bound = prior.means(np.eye(len(prior.mean))), None  # [person, pooled, effect]
    products, sums = np.einsum("pie,pjf->ijef", design, design), np.einsum("pie,pj->ije", design, seen)
    while sum(len(part[0]) for part in kept) < size:
        _, sds, correlations = prior.draw(rng, batch)
        covariance = prior.correlation_matrices(correlations) * sds.T[:, None] * sds.T[..., None]
        inverse = np.linalg.inv(covariance + noise)
        precision = prior.precision + np.tensordot(inverse, products)
        pull = prior.precision @ prior.mean + np.tensordot(inverse, sums)
        centre = np.linalg.solve(precision, pull[..., None])[..., 0]
        volume = people * np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(precision)[1]
        log_weight = 0.5 * (volume + np.vecdot(centre, pull) - np.tensordot(inverse, seen.T @ seen))
        bound = bound or log_weight.max()
        taken = np.log(rng.random(batch)) < log_weight - bound
        kept.append([part[taken] for part in (sds.T, correlations.T, covariance, inverse, centre, precision)])
    sds, correlations, covariance, inverse, centre, precision = map(np.concatenate, zip(*kept, strict=True))
    effects = centre + np.matvec(np.linalg.cholesky(np.linalg.inv(precision)), rng.normal(size=centre.shape))
    means, gain = np.einsum("pie,de->pdi", design, effects), covariance @ inverse
    x = means + np.matvec(gain, seen[:, None] - means)
    x += np.matvec(np.linalg.cholesky(gain @ noise), rng.normal(size=x.shape))
    unpooled = rng.normal(target.observed[:, -1:, None] / 2, np.sqrt(0.5), (people, 1, len(sds)))
    return np.concatenate([x.mT, unpooled], axis=1), PopulationDraws(effects.T, sds.T, correlations.T)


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


def agreement(first, second):
    """The least p-value, corrected for their number, of tests that each row has the same distribution."""
    return stats.ks_2samp(first, second, axis=1, method="asymp").pvalue.min() * len(first)
