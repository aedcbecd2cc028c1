"""An exact Gibbs sampler for the linear mixed model with a known residual SD. It shares no code with ours."""

import numpy as np
from scipy import stats


def normal(rng, precision, pull):
    root = np.linalg.cholesky(precision)
    noise = np.linalg.solve(root.mT, rng.normal(size=(*pull.shape, 1)))
    return (np.linalg.solve(precision, pull[..., None]) + noise)[..., 0]


def wishart(rng, freedom, scale):
    rows = rng.normal(size=(len(scale), freedom, scale.shape[-1])) @ np.linalg.cholesky(scale).mT
    return rows.mT @ rows


def sample(z, x, y, noise, prior_mean, prior_sd, freedom, scales, chains=100, kept=300, seed=0):
    """y[i] = z[i] θ_i + noise, θ_i ~ N(B x[i], Σ). B is flattened as [within part, between part].

    Gives draws of B and Σ, and B's conditional mean and covariance with the people integrated out.
    """
    rng, people, parts = np.random.default_rng(seed), len(x), z[0].shape[1]
    gram = np.array([each.T @ each for each in z]) / noise**2
    pull = np.array([each.T @ own for each, own in zip(z, y, strict=True)]) / noise**2
    lift = np.array([np.kron(np.eye(parts), row) for row in x])  # B x[i] = lift[i] @ B
    inverse, found = np.tile(np.diag(1 / np.square(scales)), (chains, 1, 1)), []
    for _ in range(100 + kept):
        shrink = inverse[:, None] @ np.linalg.inv(inverse[:, None] + gram)
        precision = np.diag(1 / np.square(prior_sd)) + (lift.mT @ shrink @ gram @ lift).sum(1)
        total = prior_mean / np.square(prior_sd) + np.matvec(lift.mT @ shrink, pull).sum(1)
        effects = normal(rng, precision, total)
        covariance = np.linalg.inv(precision)
        found.append((effects, np.linalg.inv(inverse), np.matvec(covariance, total), covariance))
        means = np.matvec(lift, effects[:, None])
        deviations = normal(rng, inverse[:, None] + gram, pull + np.matvec(inverse[:, None], means)) - means
        rates = freedom * np.diagonal(inverse, axis1=1, axis2=2) + 1 / np.square(scales)
        auxiliary = rng.gamma((freedom + parts) / 2, 1 / rates)
        scatter = 2 * freedom * auxiliary[..., None] * np.eye(parts) + deviations.mT @ deviations
        inverse = wishart(rng, freedom + parts - 1 + people, np.linalg.inv(scatter))
    return [np.concatenate(each) for each in zip(*found[100:], strict=True)]


def bayes_factor(weights, prior_mean, prior_sd, means, covariances):
    prior = stats.norm.pdf(0, weights @ prior_mean, np.linalg.norm(weights * prior_sd))
    return prior / stats.norm.pdf(0, means @ weights, np.sqrt(weights @ covariances @ weights)).mean()
