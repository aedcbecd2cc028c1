"""Fit both regression families with cartsfit and with NumPyro's NUTS, on the same data and priors.

Needs the `peers` extra. The posterior mean and SD of every parameter, the people's included, must agree
within Monte Carlo error, with 1% of false alarms over all of them.
"""

import sys
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pyarrow as pa
from numpyro.diagnostics import effective_sample_size
from scipy import special, stats

from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import load_study
from cartsfit.posterior.diagnostics import diagnose
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate

PEOPLE, TRIALS = 10, 60
PERSON = np.repeat(np.arange(PEOPLE), TRIALS)
TERMS = ("Intercept", "lure", "level")


def simulate(family: str, rng: np.random.Generator) -> dict[str, np.ndarray]:
    lure, level = rng.integers(2, size=PERSON.size), rng.integers(3, size=PERSON.size)
    intercept, lure_effect, slope = rng.normal([1.5, -3, 0.3], 0.5, (PEOPLE, 3))[PERSON].T
    eta = intercept + lure_effect * lure + slope * level
    if family == "linear":
        return {"lure": lure, "level": level, "y": rng.normal(eta, 0.8)}
    old = rng.random(PERSON.size) < special.expit(eta)
    old[(PERSON < 2) & (lure == 1)] = False  # two people with no false alarm
    return {"lure": lure, "level": level, "y": old.astype(float)}


def with_cartsfit(family: str, data: dict[str, np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each parameter's draws and their effective number, [people or 1, …]."""
    options = {"formula": "y ~ lure + level", "family": family}
    spec = validate(
        Spec, {"path": Path(), "model": "regression", "data": {"path": ""}, "options": options}, ""
    )
    run = UnitRun(load_study(spec, table=pa.table({"participant": [f"s{n}" for n in PERSON], **data})))
    while not run.finished:
        run.advance(1)
    result = run.result()
    draws = {**result.draws, **{name: values[None] for name, values in result.group_draws.items()}}
    return {name: (values, diagnose(values, result.populations).ess_bulk) for name, values in draws.items()}


def with_numpyro(family: str, data: dict[str, np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    def pooled(name: str, link=lambda linked: linked):
        mu = numpyro.sample(f"{name}_mu", dist.Normal(0, 1))
        sigma = numpyro.sample(f"{name}_sigma", dist.InverseGamma(1, 1))
        linked = numpyro.sample(f"_{name}", dist.Normal(mu, sigma).expand([PEOPLE]))
        return numpyro.deterministic(name, link(linked))[PERSON]

    def model() -> None:
        intercept, lure, level = map(pooled, TERMS)
        eta = intercept + lure * data["lure"] + level * data["level"]
        is_linear = family == "linear"
        law = (
            dist.Normal(eta, pooled("residual_sd", jax.numpy.exp))
            if is_linear
            else dist.Bernoulli(logits=eta)
        )
        numpyro.sample("y", law, obs=data["y"])

    nuts = numpyro.infer.NUTS(model, target_accept_prob=0.9)
    mcmc = numpyro.infer.MCMC(nuts, num_warmup=1000, num_samples=10_000, progress_bar=False)
    mcmc.run(jax.random.key(1))
    draws = {name: np.asarray(values).reshape(10_000, -1) for name, values in mcmc.get_samples().items()}
    return {
        name: (values.T, effective_sample_size(values[None]))
        for name, values in draws.items()
        if not name.startswith("_")
    }


def moments(draws: np.ndarray, ess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and the SDs, and the variances of those estimates."""
    flat = draws.reshape(len(draws), -1)
    # NUTS's antithetic draws help a mean, but not an SD.
    factors = [1 / ess, (stats.kurtosis(flat, 1) + 2) / (4 * np.minimum(ess, flat.shape[1] / 2))]
    return np.array([flat.mean(1), flat.std(1)]), flat.var(1) * factors


def agrees(family: str) -> bool:
    data = simulate(family, np.random.default_rng(1))
    ours, theirs = with_cartsfit(family, data), with_numpyro(family, data)
    in_errors, in_sds = [], []
    for name in theirs:
        (a, a_variance), (b, b_variance) = moments(*ours[name]), moments(*theirs[name])
        in_errors += list(((a - b) / np.sqrt(a_variance + b_variance)).ravel())
        in_sds += list(((a - b) / b[1]).ravel())
    limit = stats.norm.isf(0.005 / 2 / len(in_errors))
    print(
        f"{family}: {len(in_errors)} means and SDs differ by at most {np.abs(in_sds).max():.3f} posterior"
        " SDs,"
        f" and by {np.abs(in_errors).max():.2f} standard errors (limit {limit:.2f}; RMS"
        f" {np.std(in_errors):.2f})"
    )
    return bool(np.abs(in_errors).max() < limit)


if __name__ == "__main__":
    numpyro.enable_x64()
    sys.exit(not all([agrees("logistic"), agrees("linear")]))
