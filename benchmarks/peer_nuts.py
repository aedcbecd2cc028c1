"""Both published models for NumPyro's NUTS, with every advantage that a careful user could give it.

It starts inside the posterior. For task switching it learns a dense metric, and for the TCM it is handed
the posterior's own scales.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy import special
from numpyro.infer import MCMC, NUTS, init_to_value

from benchmarks.measuring import arrays_of

numpyro.enable_x64()


def switching_model(games, switch, congruent, chosen, rt, played):
    """Arrays are [trial, game], padded; `chosen` has the class of the response last."""
    p = {name: numpyro.sample(name, dist.HalfNormal(5.0)) for name in ("theta_c", "theta_o", "alpha")}
    for name, high in (("gamma_v", 10), ("tau_u", 10), ("gamma_u", 10), ("sigma", 2), ("t0", 1)):
        p[name] = numpyro.sample(name, dist.Uniform(0.0, high))
    for name in ("tau_g", "gamma_g", "tau_h", "gamma_h", "delta_v", "delta_u", "delta_g", "delta_h"):
        p[name] = numpyro.sample(name, dist.Normal(0.0, 2.0))

    def curve(x):
        return p[f"gamma_{x}"] + (p.get(f"tau_{x}", 1.0) - p[f"gamma_{x}"]) * jnp.exp(
            -jnp.exp(p[f"delta_{x}"]) * games
        )

    goal = jnp.stack([curve("v"), curve("u")])
    rate = -jnp.expm1(-jnp.exp(jnp.stack([curve("g"), curve("h")])))

    def advance(activation, switched):
        activation = jnp.where(switched, activation[::-1], activation)
        activation += (goal - activation) * rate
        return activation, activation

    cued, uncued = jax.lax.scan(advance, goal, switch)[1].transpose(1, 0, 2)
    high, low = p["theta_c"], p["theta_o"]
    rest = (cued + uncued) * low
    target = cued * high + uncued * jnp.where(congruent, high, low)
    drift = jnp.stack([target, jnp.where(congruent, rest, cued * low + uncued * high), rest]) / p["sigma"]
    threshold, elapsed = p["alpha"] / p["sigma"], jnp.maximum(rt - p["t0"], 1e-4)
    root = jnp.sqrt(elapsed)
    short = threshold / root - drift * root
    density = threshold / (elapsed * root) * jax.scipy.stats.norm.pdf(short)
    mirrored = jnp.exp(2 * drift * threshold + special.log_ndtr(-threshold / root - drift * root))
    (f0, f1, f2), (s0, s1, s2) = density, special.ndtr(short) - mirrored
    race = s2 * jnp.select([chosen == 0, chosen == 1], [f0 * s1 * s2, s0 * f1 * s2], s0 * s1 * f2)
    numpyro.factor("trials", jnp.where(played, jnp.log(0.95 * race + 0.0025), 0).sum())


def sample_switching(study, start, warm_up=500, draws=1000):
    """[parameter, draw] of one chain with a dense metric, in the order of `study.names`."""
    trials, observed, starts = arrays_of(study, study.people[0])
    place = starts[:-1] + np.arange(np.diff(starts).max())[:, None]
    played, place = place < starts[1:], np.minimum(place, len(trials) - 1)
    columns = trials["switch"], trials["congruent"], observed["chosen"].argmax(axis=1), observed["rt"]
    kernel = NUTS(switching_model, dense_mass=True, init_strategy=init_to_value(values=start))
    mcmc = MCMC(kernel, num_warmup=warm_up, num_samples=draws, progress_bar=False)
    mcmc.run(jax.random.key(1), trials["practice"][starts[:-1]], *(each[place] for each in columns), played)
    return np.array([mcmc.get_samples()[name] for name in study.names])


def wiener_log_density(elapsed, drift, a, w):
    u, images, waves = elapsed / a**2, jnp.arange(-2, 3)[:, None], jnp.arange(1, 4)[:, None]
    early, late = jnp.minimum(u, 0.5), jnp.maximum(u, 0.5)
    reflected = (w + 2 * images) * jnp.exp(-2 * images * (w + images) / early)
    small = jnp.log(reflected.sum(0) / jnp.sqrt(2 * jnp.pi * early**3)) - w**2 / (2 * early)
    sines = waves * jnp.sin(waves * jnp.pi * w) * jnp.exp((1 - waves**2) * jnp.pi**2 * late / 2)
    large = jnp.log(jnp.pi * sines.sum(0)) - jnp.pi**2 * late / 2
    return jnp.where(u < 0.5, small, large) - 2 * jnp.log(a) - drift * (a * w + drift * elapsed / 2)


def block_log_likelihood(values, left, right, old, rt, scored, size=25):
    rho, lambda_, alpha, kappa, gamma, tau, nu, a, w, t0 = values

    def trial(state, pair):
        memory, context = state
        shown, (one, other) = jax.nn.one_hot(pair, size).sum(0), memory[pair]
        readout, distance = shown @ context, jnp.sqrt(jnp.square(one - other).sum() + 1e-20)
        drift = -lambda_ * jnp.expm1(-readout / tau) + one @ other - gamma * distance - nu
        error = shown - jnp.clip(memory @ context, 0, 1)
        memory += alpha * jnp.outer(jnp.where(shown > 0, error, kappa * error), context)
        rate = rho * jnp.exp(-readout)
        context = (1 - rate) * context + rate * shown / jnp.sqrt(2)
        return (memory, context / jnp.linalg.norm(context)), drift

    empty = jnp.zeros((size, size)), jax.nn.one_hot(0, size)
    drift = jax.lax.scan(trial, empty, jnp.stack([left, right], axis=1))[1]
    elapsed = jnp.where(scored, rt - t0, 1.0)
    return (
        scored * wiener_log_density(elapsed, jnp.where(old, -drift, drift), a, jnp.where(old, 1 - w, w))
    ).sum()


def tcm_model(data, t0_max):
    """Centred, which suits people with this many trials."""
    on_logit = jnp.array([1, 0, 0, 0, 0, 0, 0, 0, 1], dtype=bool)
    mu = numpyro.sample("mu", dist.Normal(jnp.where(on_logit, 0.0, 1.0), 1.0))
    variance = numpyro.sample("variance", dist.InverseGamma(1.0, 1.0).expand([9]))
    linked = numpyro.sample("linked", dist.Normal(mu, jnp.sqrt(variance)).expand([len(t0_max), 9]))
    t0 = t0_max * jax.nn.sigmoid(numpyro.sample("t0", dist.Normal(0.0, 1.4).expand([len(t0_max)])))
    values = jnp.column_stack([jnp.where(on_logit, jax.nn.sigmoid(linked), jnp.exp(linked)), t0])
    by_block = jax.vmap(block_log_likelihood, (None, 0, 0, 0, 0, 0))
    numpyro.factor("trials", jax.vmap(by_block)(values, *data).sum())


def tcm_seconds_per_iteration(study, linked, mu, sigma, tuning=50, timed=4):
    """An iteration's CPU seconds and leapfrog steps, from posterior draws linked[person, parameter, draw]."""
    trials, observed, _ = map(
        np.array, zip(*(arrays_of(study, person) for person in study.people), strict=True)
    )
    columns = (
        trials["a"].astype(int),
        trials["b"].astype(int),
        observed["upper"],
        observed["rt"],
        observed["status"] > 0,
    )
    data = [column.reshape(len(trials), -1, 48) for column in columns]
    t0_max = np.array([study.link(person, "t0").high for person in study.people])
    free = {"mu": mu, "variance": 2 * np.log(sigma), "linked": linked[:, :9], "t0": linked[:, 9]}
    start = {name: draws[..., -1] for name, draws in free.items()} | {"variance": sigma[:, -1] ** 2}
    scales = {(name,): jnp.array(draws.var(axis=-1).ravel()) for name, draws in free.items()}
    kernel = NUTS(
        tcm_model,
        step_size=0.01,
        max_tree_depth=(3, 10),  # short paths are enough to tune the step size
        inverse_mass_matrix=scales,
        adapt_mass_matrix=False,
        init_strategy=init_to_value(values=start),
    )
    state = kernel.init(jax.random.key(1), tuning, model_args=(data, t0_max))
    iterate = jax.jit(lambda state: kernel.sample(state, (data, t0_max), {}))
    for _ in range(tuning):
        state = jax.block_until_ready(iterate(state))
    began, steps = time.process_time(), []
    for _ in range(timed):
        state = iterate(state)
        steps.append(int(state.num_steps))
    return (time.process_time() - began) / timed, float(np.mean(steps))
