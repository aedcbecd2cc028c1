"""Kernel density estimates on a grid, for drawing."""

import numpy as np

from cartsfit.spec.priors import Floats


def _smoother(draws: Floats, bins: int, power: float) -> tuple[Floats, Floats]:
    """Bin edges that span all but the farthest draws, and the matrix that smooths counts in them."""
    low, lower, upper, high = np.quantile(draws, [0.002, 0.25, 0.75, 0.998])
    spread = upper - lower or high - low or max(abs(low), 1) * 1e-3
    low, high = max(low, lower - 6 * spread), min(high, upper + 6 * spread)
    bandwidth = 0.9 * spread * len(draws) ** power
    edges = np.linspace(low - 2 * bandwidth, high + 2 * bandwidth, bins + 1)
    kernel = np.exp(-0.5 * np.square((edges[1:, None] - edges[1:]) / bandwidth))
    return edges, kernel / kernel[bins // 2].sum()


def _centres(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def density(draws: Floats) -> tuple[Floats, Floats]:
    edges, kernel = _smoother(draws, 160, -1 / 5)
    grid = _centres(edges)
    height = kernel @ np.histogram(draws, edges)[0] / (len(draws) * (edges[1] - edges[0]))
    if draws.min() < 0 or grid[0] > 0:
        return grid, height
    # What the smoothing spills below 0, as for an SD, is folded back.
    return grid[grid > 0], (height + np.interp(-grid, grid, height, left=0))[grid > 0]


def enclosed_mass(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Two grids and, at each [y, x], the share of the mass that lies where the density is higher."""
    (x_edges, x_kernel), (y_edges, y_kernel) = (_smoother(draws, 40, -1 / 7) for draws in (x, y))
    mass = (y_kernel @ np.histogram2d(y, x, (y_edges, x_edges))[0] @ x_kernel).ravel()
    order, enclosed = np.argsort(-mass), np.empty_like(mass)
    enclosed[order] = np.cumsum(mass[order]) / mass.sum()
    return _centres(x_edges), _centres(y_edges), enclosed.reshape(40, 40)
