"""Chains whose stationary law and mixing speed are known."""

import numpy as np


def autoregressive(rng, shape, correlation):
    draws = rng.standard_normal(shape)
    for step in range(1, shape[-1]):
        draws[..., step] = correlation * draws[..., step - 1] + np.sqrt(1 - correlation**2) * draws[..., step]
    return draws


def metropolis(rng, shape, thin):
    """Independence Metropolis on skewed targets, with ties: the draws, and each chain's share accepted."""
    parameters, chains, length = shape
    state = rng.gamma(2, size=(parameters, chains))
    draws, accepted = np.empty(shape), np.zeros((parameters, chains))
    for step in range(length * thin):
        proposal = rng.exponential(8, state.shape)
        accept = rng.random(state.shape) < proposal / state * np.exp((state - proposal) * 7 / 8)
        state = np.where(accept, proposal, state)
        accepted += accept
        draws[..., step // thin] = state
    return draws, accepted / (length * thin)
