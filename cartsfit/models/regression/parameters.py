"""A regression's parameters. Only the data can say which values `simulate` should take as typical."""

import numpy as np

from cartsfit.design.parameters import Parameter
from cartsfit.models.regression.table import DesignMatrix
from cartsfit.spec.links import LOG
from cartsfit.spec.priors import Floats

RESIDUAL_SD = "residual_sd"
_MOST_ROWS, _NEWTON_STEPS = 20_000, 8


def parameters_of(matrix: DesignMatrix, family: str) -> list[Parameter]:
    """Typical values come from one fit to everyone; each term moves people by a third of the noise."""
    rows = np.random.default_rng(0).permutation(len(matrix.outcome))[:_MOST_ROWS]
    x, y = matrix.predictors[rows], matrix.outcome[rows]
    if family == "linear":
        coefficients = np.linalg.lstsq(x, y)[0]
        noise = float(np.std(y - x @ coefficients)) or 1.0
    else:
        coefficients, noise = _logistic_fit(x, y), 1.0
    spreads = noise / 3 / np.maximum(np.abs(x).max(axis=0), 1)
    return [
        Parameter(term, typical=float(typical), spread=float(spread))
        for term, typical, spread in zip(matrix.terms, coefficients, spreads, strict=True)
    ] + [Parameter(RESIDUAL_SD, LOG, typical=noise)] * (family == "linear")


def _logistic_fit(x: Floats, y: Floats) -> Floats:
    """Under a standard normal prior, which keeps it finite where the outcome never varies."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        p = (1 + np.tanh(x @ coefficients / 2)) / 2
        curvature = (x.T * p * (1 - p)) @ x + np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, x.T @ (y - p) - coefficients)
    return coefficients
