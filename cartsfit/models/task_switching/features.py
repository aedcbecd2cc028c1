"""Quantities in which a person's log likelihood is nearly quadratic.

The trials see a practice curve only through its level in their game. So a few averages of it, from the early
games to the late ones, say all that the data can, wherever on their ridge its three parameters lie.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from cartsfit.models.task_switching.kernel import practised
from cartsfit.spec.priors import Floats

_DELTAS = np.linspace(-11, 2.5, 128)
_NEGLIGIBLE = 0.01  # of an average's weight


def features(p: Mapping[str, Any], games: Floats) -> list[Any]:
    count = int(np.clip(round(np.log(len(games)) + 0.8), 3, 6))
    remaining = _remaining(tuple(games))

    def averages(curve: str, windows: Floats) -> list[Any]:
        start, end, delta = p.get(f"tau_{curve}", 1.0), p[f"gamma_{curve}"], p[f"delta_{curve}"]
        return [
            end + (start - end) * np.interp(delta, _DELTAS, each) for each in _normalised(windows) @ remaining
        ]

    def left(curve: str, count: int) -> list[Any]:
        """The share of an activation that a trial leaves. It is far from linear, so it is averaged last."""
        stretches = _stretches(games, 2 * count)
        shares = [np.exp(-np.exp(each)) for each in averages(curve, stretches)]
        weights = _normalised(_windows(games, count) @ stretches.T)
        return [sum(own[k] * shares[k] for k in np.flatnonzero(own > _NEGLIGIBLE)) for own in weights]

    v, u = (averages(curve, _windows(games, count)) for curve in "vu")
    drift, other, threshold = (p[name] / p["sigma"] for name in ("theta_c", "theta_o", "alpha"))
    return [
        *(drift * each for each in v + u),
        *(each for curve in "gh" for each in left(curve, max(count - 1, 3))),
        other * v[-2],
        np.log(threshold),
        p["t0"],
        p.get("contaminant", 0.0) ** (1 / 3),  # in which a Poisson count's log likelihood is nearly quadratic
    ]


@cache
def _remaining(games: tuple[float, ...]) -> Floats:
    """[game, delta]: the share of a curve's change that is still to come."""
    return practised(1.0, 0.0, _DELTAS, np.array(games)[:, None])


def _along(games: Floats) -> Floats:
    """From just over 0 to just under 1, on a log scale, since curves bend most at first."""
    logs = np.log(games - games.min() + 2)
    return (logs - logs.min() + 0.01) / (np.ptp(logs) + 0.02)


def _windows(games: Floats, count: int) -> Floats:
    """[window, game]: Bernstein's polynomials, which overlap smoothly."""
    along, powers = _along(games), np.arange(count)[:, None]
    return along**powers * (1 - along) ** powers[::-1]


def _stretches(games: Floats, most: int) -> Floats:
    """[stretch, game]: 1 where the game is in it."""
    stretch = np.floor(most * _along(games))
    return (stretch == np.unique(stretch)[:, None]).astype(float)


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
