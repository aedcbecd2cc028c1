"""A regression's parameters. Only the data can say what scale their priors and typical values have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cartsfit.design.parameters import Parameter, two_digits
from cartsfit.design.products import Predictors
from cartsfit.spec.links import LOG
from cartsfit.spec.priors import Floats, Prior
from cartsfit.trials.records import Mask, Rows

OUTCOME = Parameter("outcome", by_trial=True, outcome=True)
RESIDUAL_SD = Parameter("residual_sd", LOG, by_trial=True)
_WIDTH = 2.5  # the prior SD of the intercept, in SDs of the outcome or in log odds
_MOST_ROWS, _NEWTON_STEPS = 20_000, 8


def parameters_of(
    formula: str,
    predictors: Predictors,
    outcome: Floats,
    kept: Mask,
    starts: Rows,
    family: str,
    published: bool,
) -> Sequence[Parameter]:
    """Typical values come from one fit to everyone, and people differ by a third of the noise."""
    rows = np.flatnonzero(kept)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    x = np.column_stack(
        [np.ones(len(rows)) * predictors.on(each, rows) for each in predictors.columns.values()]
    )
    y, linear = outcome[rows], family == "linear"
    coefficients = np.linalg.lstsq(x, y)[0] if linear else _logistic_fit(x, y)
    scale = (float(outcome[kept].std()) or 1.0) if linear else 1.0
    noise = (
        _noise(y - x @ coefficients, np.searchsorted(starts, rows, side="right")) or scale if linear else 1.0
    )
    typical = tuple(zip(predictors.columns, coefficients.tolist(), strict=True))
    mean = replace(OUTCOME, formula=formula, typical_effects=typical, spread=noise / 3)
    residual = replace(RESIDUAL_SD, typical=noise)
    if not published:
        width, step = two_digits(_WIDTH * scale), 10 ** np.floor(np.log10(scale))
        centre = float(f"{step * round(outcome[kept].mean() / step):.12g}") + 0.0 if linear else 0.0
        spread = Prior("half_t", (4.0, two_digits(scale)))
        mean = replace(mean, mu=Prior("normal", (centre, width)), sigma=spread, lone_sd=width, from_data=True)
        residual = replace(
            residual, mu=Prior("normal", (round(float(np.log(noise)), 1) + 0.0, 1.0)), from_data=True
        )
    return [mean, residual] if linear else [mean]


def _noise(residuals: Floats, person: Rows) -> float:
    """Within people, where they have enough trials to tell."""
    counts = np.bincount(person)
    freedom = len(residuals) - np.count_nonzero(counts)
    if freedom < len(residuals) / 4:
        return float(residuals.std())
    means = np.bincount(person, residuals) / np.maximum(counts, 1)
    return float(np.sqrt(np.square(residuals - means[person]).sum() / freedom))


def _logistic_fit(x: Floats, y: Floats) -> Floats:
    """Under a standard normal prior, which keeps it finite where the outcome never varies."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        p = (1 + np.tanh(x @ coefficients / 2)) / 2
        curvature = (x.T * p * (1 - p)) @ x + np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, x.T @ (y - p) - coefficients)
    return coefficients
