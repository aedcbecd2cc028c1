"""The standard models' densities and survivals, read slowly from their definitions."""

import mpmath as mp
import numpy as np
from hddm_wfpt import wfpt


def _gauss(panels, order=10):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return ((np.arange(panels)[:, None] + (nodes + 1) / 2) / panels).ravel(), np.tile(
        weights / 2, panels
    ) / panels


def diffusion_density(upper, rt, v, a, w, t0, sv, sw, st0):
    """hddm-wfpt's density, which has sv, summed over a fine grid of starts and non-decision times."""
    sw, latest = min(sw, 2 * w, 2 - 2 * w), rt - t0
    if latest <= 0:
        return 0.0
    times, by_time = np.array([latest]), np.ones(1)
    if st0:
        shares, weights = _gauss(14)
        span = np.log(latest / max(latest - st0, 1e-11))
        times = latest * np.exp(-span * shares**3)
        by_time = weights * times * 3 * span * shares**2 / st0
    shares, weights = _gauss(8) if sw else (np.ones(1), np.ones(1))
    signed = times if upper else -times
    return sum(
        weight * by_time @ wfpt.pdf_array(signed, v, sv, a, w + sw * (share - 0.5), 0, 0, 0, err=1e-40)
        for share, weight in zip(shares, weights, strict=True)
    )


def wald(time, v, B, A):
    """The density and the survival, with starts averaged by quadrature."""
    root = mp.sqrt(time)

    def density(d):
        return d / root**3 * mp.npdf((d - v * time) / root)

    def survival(d):
        return mp.ncdf((d - v * time) / root) - mp.exp(2 * v * d) * mp.ncdf(-(d + v * time) / root)

    return _over_starts(density, B, A), _over_starts(survival, B, A)


def ballistic(time, v, sv, B, A):
    def density(d):
        return d / time**2 * mp.npdf(d / time, v, sv) / mp.ncdf(v / sv)

    def survival(d):
        sign = 1 if v > 0 else -1  # the smaller tails keep their digits
        return sign * (mp.ncdf(sign * (d / time - v) / sv) - mp.ncdf(-sign * v / sv)) / mp.ncdf(v / sv)

    return _over_starts(density, B, A), _over_starts(survival, B, A)


def _over_starts(function, B, A):
    if not A:
        return function(mp.mpf(B))
    shares, weights = _gauss(4, 12)
    shares, weights = (1 - np.cos(np.pi * shares)) / 2, weights * np.pi / 2 * np.sin(np.pi * shares)
    return mp.fsum(
        weight * function(mp.mpf(B + A * share)) for share, weight in zip(shares, weights, strict=True)
    )
