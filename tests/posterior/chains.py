"""Chains whose stationary law and mixing speed are known."""

import numpy as np


def autoregressive(rng, shape, correlation):
    draws = rng.standard_normal(shape)
    for step in range(1, shape[-1]):
        draws[..., step] = correlation * draws[..., step - 1] + np.sqrt(1 - correlation**2) * draws[..., step]
    return draws
