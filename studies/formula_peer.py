"""Fit models with formulas by cartsfit and by NumPyro's NUTS, on the same data and default priors.

Needs the `peers` and `test` extras; `make peer-check` runs it. The posterior mean and SD of every
effect, SD, correlation and person's value must agree within Monte Carlo error, with 1% of false alarms.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pyarrow as pa
from jax.scipy.ndimage import map_coordinates
from numpyro.diagnostics import effective_sample_size
from scipy import special, stats

from benchmarks.peer_nuts import wiener_log_density
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import Study, load_study
from cartsfit.posterior.diagnostics import diagnose
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from tests.literal import tcm_states

PEOPLE, TRIALS = 12, 60
HELD = {"rho": 0.27, "lambda": 3.4, "kappa": 1.25, "gamma": 1.5, "tau": 0.13, "w": 0.53, "t0": 0.3}
LOG_ALPHAS = np.linspace(-4, 2, 601)


def study_of(data: pd.DataFrame, **keys) -> Study:
    spec = validate(Spec, {"path": Path(), "data": {"path": ""}, **keys}, "")
    return load_study(spec, table=pa.Table.from_pandas(data))


def priors_of(study: Study, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that `check` prints: (mean, sd) of each effect, and (df, scale) of each SD."""
    (own,) = (each for each in study.unit_design.submodels if each.choice.name == name)
    effects = [each.arguments for each in own.effect_priors]
    return np.transpose(effects), np.transpose([each.sigma.arguments for each in own.coefficients])


def half_t(name: str, freedom: float, scale: float):
    return numpyro.sample(name, dist.FoldedDistribution(dist.StudentT(freedom, 0, scale)))


def regression(family: str):
    rng, person = np.random.default_rng(1), np.repeat(np.arange(PEOPLE), TRIALS)
    age, lure = rng.uniform(20, 80, PEOPLE), rng.integers(2, size=person.size)
    own = rng.multivariate_normal([1.5, -3], [[0.5, -0.3], [-0.3, 0.6]], PEOPLE) + np.outer(
        age - 50, [-0.01, 0.02]
    )
    eta = own[person, 0] + own[person, 1] * lure
    y = rng.normal(eta, 0.8) if family == "linear" else (rng.random(eta.size) < special.expit(eta)) * 1.0
    y[(person < 2) & (lure == 1) & (family == "logistic")] = 0  # two people with no false alarm
    data = pd.DataFrame(
        {"participant": [f"s{n:02}" for n in person], "age": age[person], "lure": lure, "y": y}
    )
    study = study_of(data, model="regression", options={"formula": "y ~ age * lure"})
    effects, (freedom, scales) = priors_of(study, "outcome")
    uncentre_lure, uncentre_age = (np.array([[1, -each.mean()], [0, 1]]) for each in (lure, age))

    def model() -> None:
        centred = effects[0] + effects[1] * numpyro.sample("_effects", dist.Normal().expand([4]))
        sds = numpyro.sample("_sds", dist.ImproperUniform(dist.constraints.positive, (), (2,)))
        r = numpyro.sample("_r", dist.Uniform(-1, 1))
        # Huang and Wand's density of the covariance of two coefficients, times the Jacobian.
        log_determinant, nu = 2 * jnp.log(sds).sum() + jnp.log1p(-(r**2)), freedom[0]
        tails = jnp.log(nu / (sds**2 * (1 - r**2)) + scales**-2.0).sum()
        numpyro.factor(
            "_prior", -(nu + 4) / 2 * log_determinant - (nu + 2) / 2 * tails + 2 * jnp.log(sds).sum()
        )
        root = uncentre_lure @ (sds[:, None] * jnp.array([[1, 0], [r, jnp.sqrt(1 - r**2)]]))
        b = uncentre_lure @ centred.reshape(2, 2) @ uncentre_age.T
        people = b @ np.array([age**0, age]) + root @ numpyro.sample("_z", dist.Normal().expand([2, PEOPLE]))
        sd = jnp.sqrt((root**2).sum(1))
        named = dict(zip(("Intercept_mu", "age_mu", "lure_mu", "age:lure_mu"), b.ravel(), strict=True))
        named |= dict(zip(("Intercept_average", "age_average", "lure_average"), centred, strict=False))
        named |= {"Intercept_sigma": sd[0], "lure_sigma": sd[1], "Intercept": people[0], "lure": people[1]}
        for name, value in (named | {"corr(Intercept, lure)": root[0] @ root[1] / sd.prod()}).items():
            numpyro.deterministic(name, value)
        eta = people[0, person] + people[1, person] * lure
        if family == "linear":
            numpyro.sample("y", dist.Normal(eta, pooled_on_log(study, "residual_sd", PEOPLE)[person]), obs=y)
        else:
            numpyro.sample("y", dist.Bernoulli(logits=eta), obs=y)

    return study, model, 10_000


def pooled_on_log(study: Study, name: str, people: int, shift=0.0):
    effects, spreads = priors_of(study, name)
    mu, sigma = (
        numpyro.sample(f"{name}_mu", dist.Normal(*effects[:, 0])),
        half_t(f"{name}_sigma", *spreads[:, 0]),
    )
    scores = numpyro.sample(f"_{name}", dist.Normal().expand([people]))
    return numpyro.deterministic(name, jnp.exp(mu + shift + sigma * scores))


def tcm():
    """Eight of the sample's people and two blocks, with three free parameters."""
    data = pd.read_csv(Path(__file__).parents[1] / "data_samples" / "car.csv")
    ages = {"s01": 19, "s02": 24, "s03": 22, "s04": 31, "s11": 68, "s12": 75, "s13": 64, "s14": 80}
    data = data[data["participant"].isin(ages) & (data["block"] <= 2)].drop(columns="group")
    parameters = {name: {"fixed": value} for name, value in HELD.items()} | {"alpha": {"formula": "age"}}
    options = {"deadline": "none", "contaminant": 0}
    study = study_of(
        data.assign(age=data["participant"].map(ages)), model="tcm", options=options, parameters=parameters
    )
    age, person = np.array(list(ages.values())), data["participant"].factorize()[0]
    old, rt = (data["response"] == "old").to_numpy(), data["rt"].to_numpy()
    scored = rt > study.rt_min
    # Only alpha moves the memory, so a fine table of each trial's drift saves NUTS the recursion.
    blocks = [own.to_dict("records") for _, own in data.groupby(["participant", "block"])]
    drifts = [
        [state["drift"] for block in blocks for state in tcm_states(block, HELD | {"alpha": alpha, "nu": 0})]
        for alpha in np.exp(LOG_ALPHAS)
    ]
    drifts = jnp.asarray(np.transpose(drifts)[scored])
    person, old, elapsed = person[scored], old[scored], rt[scored] - HELD["t0"]

    def model() -> None:
        slope = numpyro.sample("_slope", dist.Normal()) * priors_of(study, "alpha")[0][1, 1]
        shift = numpyro.deterministic("alpha:age_mu", slope) * (age - age.mean())
        free = {
            name: pooled_on_log(study, name, len(age), shift * (name == "alpha"))
            for name in ("alpha", "nu", "a")
        }
        alpha, nu, a = (values[person] for values in free.values())
        place = jnp.interp(jnp.log(alpha), LOG_ALPHAS, np.arange(len(LOG_ALPHAS)))
        drift = map_coordinates(drifts, [np.arange(len(drifts)), place], order=1, mode="nearest") - nu
        mirrored = jnp.where(old, -drift, drift), a, jnp.where(old, 1 - HELD["w"], HELD["w"])
        numpyro.factor("_trials", wiener_log_density(elapsed, *mirrored).sum())

    return study, model, 5000


def with_cartsfit(study: Study) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each parameter's draws and their effective number, [people or 1, …]."""
    run = UnitRun(study)
    while not run.finished:
        run.advance(1)
    result = run.result()
    draws = {**result.draws, **{name: values[None] for name, values in result.group_draws.items()}}
    return {name: (values, diagnose(values, result.populations).ess_bulk) for name, values in draws.items()}


def with_numpyro(model, count: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    nuts = numpyro.infer.NUTS(
        model, target_accept_prob=0.9, init_strategy=numpyro.infer.init_to_uniform(radius=0.5)
    )
    mcmc = numpyro.infer.MCMC(nuts, num_warmup=min(count // 5, 1000), num_samples=count, progress_bar=False)
    mcmc.run(jax.random.key(1))
    draws = {name: np.asarray(values).reshape(count, -1) for name, values in mcmc.get_samples().items()}
    return {
        name: (values.T, effective_sample_size(values[None]))
        for name, values in draws.items()
        if name[0] != "_"
    }


def moments(draws: np.ndarray, ess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and the SDs, and the variances of those estimates."""
    flat = draws.reshape(len(draws), -1)
    # NUTS's antithetic draws help a mean, but not an SD.
    factors = [1 / ess, (stats.kurtosis(flat, 1) + 2) / (4 * np.minimum(ess, flat.shape[1] / 2))]
    return np.array([flat.mean(1), flat.std(1)]), flat.var(1) * factors


def agrees(case: str) -> bool:
    study, model, count = tcm() if case == "tcm" else regression(case)
    ours, theirs = with_cartsfit(study), with_numpyro(model, count)
    in_errors, in_sds = [], []
    for name in theirs:
        (a, a_variance), (b, b_variance) = moments(*ours[name]), moments(*theirs[name])
        in_errors += list(((a - b) / np.sqrt(a_variance + b_variance)).ravel())
        in_sds += list(((a - b) / b[1]).ravel())
    limit = stats.norm.isf(0.01 / 3 / 2 / len(in_errors))
    print(
        f"{case}: {len(in_errors)} means and SDs differ by at most {np.abs(in_sds).max():.3f} posterior SDs,"
        f" and by {np.abs(in_errors).max():.2f} standard errors (limit {limit:.2f};"
        f" RMS {np.std(in_errors):.2f})",
        flush=True,
    )
    return bool(np.abs(in_errors).max() < limit)


if __name__ == "__main__":
    sys.exit(not all([agrees(case) for case in sys.argv[1:] or ("logistic", "linear", "tcm")]))  # noqa: C419
