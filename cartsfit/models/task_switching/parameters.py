"""The task-switching model's parameters. `prior` is the paper's, for a person who is fitted alone."""

import math
from dataclasses import replace

from cartsfit.design.parameters import Parameter
from cartsfit.spec.links import LOG
from cartsfit.spec.priors import Prior, parse_prior


def _positive(name: str, prior: str, typical: float, spread: float, **more: bool) -> Parameter:
    alone = Parameter(name, LOG, prior=parse_prior(prior), natural_normal=True, closed=True)
    return replace(alone, typical=typical, spread=spread, **more)  # type: ignore[arg-type]


def _log_rate(name: str, typical: float, spread: float, mu_sd: float) -> Parameter:
    pooled = Parameter(name, mu=Prior("normal", (typical, mu_sd)), sigma=Prior("half_t", (4, 0.5)))
    return replace(pooled, prior=parse_prior("normal(0, 2)"), typical=typical, spread=spread)


PARAMETERS = (
    _positive("theta_c", "half_normal(5)", 4.6, 0.15, by_trial=True),
    _positive("theta_o", "half_normal(5)", 0.1, 0.5, by_trial=True),
    _positive("gamma_v", "uniform(0, 10)", 1.3, 0.1),
    _positive("tau_u", "uniform(0, 10)", 0.35, 0.2),
    _positive("gamma_u", "uniform(0, 10)", 0.3, 0.2),
    _log_rate("tau_g", -0.1, 0.2, 1),
    _log_rate("gamma_g", 0.4, 0.2, 1),
    _log_rate("tau_h", 0.8, 0.4, 1),
    _log_rate("gamma_h", 1.5, 0.4, 1),
    _log_rate("delta_v", -2.5, 0.5, 1.5),
    _log_rate("delta_u", -2.0, 0.5, 1.5),
    _log_rate("delta_g", -2.0, 0.5, 1.5),
    _log_rate("delta_h", -2.0, 0.5, 1.5),
    _positive("alpha", "half_normal(5)", 2.6, 0.12, closed=False, by_trial=True),
    _positive("sigma", "uniform(0, 2)", 1.0, 0.05, closed=False),
    _positive("t0", "uniform(0, 1)", 0.35, 0.15, by_trial=True),
)


def under_published_priors(parameter: Parameter) -> Parameter:
    """The paper pools nothing, so a group's priors follow the other paper's form."""
    mu = parameter.person_prior
    if parameter.link == LOG:
        mu = Prior("normal", (round(math.log(parameter.typical or 1)), 1))
    return replace(parameter, mu=mu, sigma=parse_prior("inv_gamma(1, 1)"))
