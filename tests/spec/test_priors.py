"""Priors and Jacobians, with their constants, against SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats

from cartsfit.design.marginals import Marginal
from cartsfit.design.parameters import Parameter
from cartsfit.spec.links import IDENTITY, LOG, Link
from cartsfit.spec.priors import FAMILIES, parse_prior

PEERS = {
    "normal(0.4, 1.3)": stats.norm(0.4, 1.3),
    "half_normal(0.7)": stats.halfnorm(scale=0.7),
    "half_t(3, 0.6)": abs(0.6 * stats.make_distribution(stats.t)(df=3)),
    "log_normal(-0.5, 0.8)": stats.lognorm(0.8, scale=np.exp(-0.5)),
    "uniform(0.1, 2.5)": stats.uniform(0.1, 2.4),
    "gamma(2.5, 3)": stats.gamma(2.5, scale=1 / 3),
    "inv_gamma(1.5, 0.7)": stats.invgamma(1.5, scale=0.7),
    "beta(2, 3.5)": stats.beta(2, 3.5),
}
LINKS = [IDENTITY, LOG, Link(0.2, 0.9)]


def test_every_family_has_a_peer():
    assert {parse_prior(text).family for text in PEERS} == set(FAMILIES)


@pytest.mark.parametrize("text", PEERS)
def test_densities_and_distributions_are_scipys(text):
    prior, x = parse_prior(text), np.linspace(0.15, 0.95, 7)
    assert prior.log_density(x) == pytest.approx(PEERS[text].logpdf(x))
    assert [prior.share_under(each) for each in x] == pytest.approx(PEERS[text].cdf(x))


@pytest.mark.parametrize("link", LINKS)
def test_a_links_slope_is_its_derivative(link):
    linked = np.linspace(-3, 3, 7)
    slope = (link.natural(linked + 1e-6) - link.natural(linked - 1e-6)) / 2e-6
    assert np.exp(link.log_slope(linked)) == pytest.approx(slope)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("text", PEERS)
def test_a_persons_prior_sums_to_one_on_both_scales(text, link):
    marginal = Marginal.of(Parameter("x", link, prior=parse_prior(text), pooled=False), link)
    linked = np.linspace(-25, 25, 5001)
    natural = marginal.link.natural(linked)
    assert np.trapezoid(np.exp(marginal.log_density_linked(linked, natural)), linked) == pytest.approx(1)
    bounds = marginal.link.low, marginal.link.high
    total, _ = integrate.quad(lambda x: np.exp(marginal.log_density_natural(np.array(x))), *bounds)
    assert total == pytest.approx(1)
