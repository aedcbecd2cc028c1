"""What the task-switching parameters imply over practice, and within a run of one task."""

from collections.abc import Mapping

import numpy as np

from cartsfit.models.task_switching.model import TaskSwitching
from cartsfit.spec.priors import Floats

OVER_PRACTICE = ("v", "u", "g", "h", "slope_cued", "slope_uncued", "drift", "drift_scaled")
WITHIN_RUN = ("w_cued", "w_uncued")
POSITIONS = np.arange(1, 11)


def over_practice(model: TaskSwitching, values: Mapping[str, Floats], games: Floats) -> dict[str, Floats]:
    """Each [game, draw], after so many games of practice."""
    v, u, log_g, log_h = (np.ascontiguousarray(model.curve(name, values, games).T) for name in "vugh")
    g, h = np.exp(log_g), np.exp(log_h)
    # The correct response's, once the activations have settled, with half of the trials congruent.
    drift = v * values["theta_c"] + u * (values["theta_c"] + values["theta_o"]) / 2
    slopes = g * (v - u) * np.exp(-g / 2), -h * (v - u) * np.exp(-h / 2)
    return dict(zip(OVER_PRACTICE, (v, u, g, h, *slopes, drift, drift / values["sigma"]), strict=True))


def within_run(curves: Mapping[str, Floats]) -> dict[str, Floats]:
    """Each [game, position, draw]: the activations in a run that follows a long run of the other task."""
    v, u, g, h = (curves[name][:, None] for name in "vugh")
    steps = POSITIONS[:, None]
    activations = v + (u - v) * np.exp(-g * steps), u + (v - u) * np.exp(-h * steps)
    return dict(zip(WITHIN_RUN, activations, strict=True))
