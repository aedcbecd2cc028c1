"""Posteriors with several modes, whose weights are known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from cartsfit.posterior.verdict import judge
from cartsfit.sampler.adaptive import Adaptive
from cartsfit.sampler.climbing import climb, measured
from cartsfit.spec.population import PopulationPrior, Spread
from cartsfit.spec.priors import parse_prior
from tests.sampler.running import run, stacked
from tests.sampler.targets import PRIOR_SD, Hierarchy, Known, Mixture, correlated_normal


def pair(weight, sd, other_sd, seed):
    """In 16 dimensions, at places that are drawn from the prior. `weight` is the second mode's."""
    means = np.random.default_rng(seed).normal(0, PRIOR_SD / 2, (2, 16))
    return Mixture([1 - weight, weight], means, [np.eye(16) * sd**2, np.eye(16) * other_sd**2])


def share_in_second(target, kind=Adaptive, **settings):
    x = stacked(run(kind, target, **settings)[1])[0][0].T
    return (target.parts[1].logpdf(x) > target.parts[0].logpdf(x)).mean()


@pytest.mark.parametrize("seed", range(2))
def test_a_narrow_mode_with_half_of_the_mass_is_found(seed):
    share = share_in_second(pair(0.5, 0.3, 0.2, seed), burn_in=150, iterations=300)
    assert share == pytest.approx(0.5, abs=0.05)


def test_a_broad_mode_keeps_its_weight_through_burn_in():
    """Its log density is 27 lower, so its chains look like stragglers."""
    target = pair(0.2, 0.25, 1.25, 0)

    class FromExactDraws(Adaptive):
        def _start(self, target, annealing):
            x = annealing.particles.x
            x[:] = np.split(target.exact(np.random.default_rng(1), x[:, 0].size)[0][0], len(x), axis=1)
            super()._start(target, annealing)

    assert share_in_second(target, FromExactDraws, iterations=700) == pytest.approx(0.2, abs=0.03)


def test_a_climb_measures_a_normal():
    (normal,) = correlated_normal().parts
    starts, roots = np.full((1, 10), 4.0), np.eye(10)[None]

    def density(x):
        return np.reshape(normal.logpdf(x), x.shape[:-1])

    peak = measured(density, climb(density, starts, roots, [], np.inf)[0])
    assert peak.log_mass == pytest.approx(-5 * np.log(2 * np.pi), abs=0.3)
    np.testing.assert_allclose(peak.root @ peak.root.T, normal.cov, rtol=0.01)


class Mirrored(Hierarchy):
    """The first person's first coordinate is seen without its sign, and sharply."""

    def evaluate(self, people, x, wanted):
        log_prior, log_likelihood = super().evaluate(people, x, wanted)
        usual = -0.5 * np.square((x[:, 0] - self.observed[people, :1]) / self.noise[0])
        mirrored = -0.5 * np.square((np.abs(x[:, 0] - 0.5) - 1) / 0.03)
        return log_prior, log_likelihood + np.where(people[:, None] == 0, mirrored - usual, 0)


def test_a_person_in_a_group_has_their_modes_weighed_by_the_population():
    chains, draws = run(Adaptive, Mirrored(12), burn_in=300, iterations=900)
    x, population = stacked(draws)
    upper, lower = (
        np.exp(-0.5 * np.square((at - population.effects[0]) / population.sds[0])) for at in (1.5, -0.5)
    )
    assert (x[0, 0] > 0.5).mean() == pytest.approx((upper / (upper + lower)).mean(), abs=0.04)
    assert 0.1 < (x[0, 0] > 0.5).mean() < 0.9
    assert [len(own) for own in chains.modes] == [2] + 11 * [0]


class Distant(Known):
    """Fifty people far from their mean's N(0, 1) prior: the mean goes to them, or the SD reaches them."""

    people, dimensions, noise = 50, 1, 0.2
    population_prior = PopulationPrior(
        np.ones((50, 1)),
        np.zeros((1, 2), int),
        np.zeros(1),
        np.eye(1),
        [Spread(parse_prior("inv_gamma(1, 1)"))],
    )

    def __init__(self, place):
        self.observed = place + stats.norm.ppf((np.arange(50) + 0.5) / 50)

    def evaluate(self, people, x, wanted):
        return 0 * x[:, 0], -0.5 * np.square((x[:, 0] - self.observed[people, None]) / self.noise)

    def draw_unpooled(self, person, rng, count):
        return np.empty((0, count))

    def mean_by_quadrature(self):
        mean, sd = np.linspace(-3, self.observed.max(), 400)[:, None], np.geomspace(0.3, 100, 300)
        logs = sum(stats.norm.logpdf(each, mean, np.hypot(sd, self.noise)) for each in self.observed)
        return (mean * softmax(logs - mean**2 / 2 - np.log(sd) - 1 / sd)).sum()


@pytest.mark.parametrize("place", [13, 15.5, 17, 20])
def test_a_population_with_two_modes_comes_out_right(place):
    """The mass passes from one mode to the other near 16.6. At 17 the lesser one holds 1%."""
    target = Distant(place)
    chains, draws = run(Adaptive, target, burn_in=300, iterations=600)
    means = np.stack([draw.population.effects[0] for draw in draws], axis=-1)
    assert judge({"mean": means}, chains.ensembles, {}).converged
    assert means.mean() == pytest.approx(target.mean_by_quadrature(), abs=0.1)
