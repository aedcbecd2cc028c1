"""Coordinates in which one person's posterior is nearly round.

Evidence and threshold become ratios to the noise, and each practice curve becomes its mean over the
person's games and an amplitude, which the data determine whatever its rate is.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.models.chart import Log, Scale, Shift, Step
from cartsfit.models.task_switching.kernel import practised
from cartsfit.spec.priors import Floats

Values = Mapping[str, Floats]

# A curve's change is seen only where it varies over the games by more than this share of its prior's width.
# The shares are for 3,400 trials, and shrink with the root of their number.
_RESOLUTION = {"v": 0.001, "u": 0.002, "g": 0.05, "h": 0.2}
_LEAST_DELTA, _DELTA_STEP = -12.0, 0.1
_DELTAS = _LEAST_DELTA + _DELTA_STEP * np.arange(181)


@compiled
def _look_up(table: Floats, deltas: Floats) -> Floats:
    """Linear between the table's values at `_DELTAS`, and level beyond them."""
    found = np.empty(deltas.shape)
    for index in np.ndindex(deltas.shape):
        place = np.fmin(np.fmax((deltas[index] - _LEAST_DELTA) / _DELTA_STEP, 0), len(table) - 1)
        below = min(int(place), len(table) - 2)
        found[index] = table[below] + (place - below) * (table[below + 1] - table[below])
    return found


def steps(games: Floats, trials: int, practice: bool) -> list[Step]:
    """`games` are counted from the first. People with like records get the same steps, and move together."""
    return list(_steps(tuple(games), 3400 * 2.0 ** round(np.log2(trials / 3400)), practice))


@cache
def _steps(games: tuple[float, ...], trials: float, practice: bool) -> list[Step]:
    by_noise: list[Step] = [
        Scale(name, lambda at: 1 / at["sigma"]) for name in ("theta_c", "theta_o", "alpha")
    ]
    logs: list[Step] = [Log("theta_c"), Log("alpha"), Log("sigma")]
    if not practice:
        return by_noise + logs
    remaining = practised(1.0, 0.0, _DELTAS[:, None], np.array(games))
    learned, variation = 1 - remaining.mean(axis=1), remaining.std(axis=1)

    def done(at: Values, curve: str) -> Floats:
        return _look_up(learned, at[f"delta_{curve}"])

    def amplitude(curve: str) -> Step:
        visible = np.hypot(variation, min(_RESOLUTION[curve] * np.sqrt(3400 / trials), 1.0))
        return Scale(f"gamma_{curve}", lambda at: _look_up(visible, at[f"delta_{curve}"]))

    def centred(curve: str) -> list[Step]:
        start, end = f"tau_{curve}", f"gamma_{curve}"
        return [
            Shift(end, lambda at: -at[start]),
            Shift(start, lambda at: at[end] * done(at, curve)),
            amplitude(curve),
        ]

    def mean_v(at: Values) -> Floats:
        return np.abs(1 + (at["gamma_v"] - 1) * done(at, "v"))

    return [
        *by_noise,
        *centred("u"),
        *centred("g"),
        *centred("h"),
        *(Scale(name, mean_v) for name in ("theta_c", "theta_o")),
        *(Scale(name, lambda at: 1 / mean_v(at)) for name in ("tau_u", "gamma_u")),
        Shift("gamma_v", lambda at: -np.ones(1)),
        amplitude("v"),
        *logs,
    ]
