"""The base of regressions: a linear predictor, which is the first parameter with its slopes, and a rule."""

from abc import abstractmethod
from typing import Any

import numpy as np

from cartsfit.models.base import Columns, Flags
from cartsfit.models.encoding import Encoded, distinct_rows, records
from cartsfit.models.sequential import SequentialModel
from cartsfit.rules.draws import Rule
from cartsfit.rules.linear import BERNOULLI, GAUSSIAN, linear_regression, logistic_regression
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person


class LinearModel(SequentialModel):
    """Its `parameters` are `by_trial`: the intercept and, in the linear family, the residual SD."""

    latent = ("linear_predictor",)

    @property
    def rule(self) -> Rule:  # type: ignore[override]
        return GAUSSIAN if self.options.family == "linear" else BERNOULLI

    @property
    def recursion(self) -> Any:
        return linear_regression if self.options.family == "linear" else logistic_regression

    @abstractmethod
    def regressand(self, person: Person) -> Floats:
        """Each trial's outcome, on the scale that is modelled. Only scored trials need one."""

    def predictors(self, person: Person) -> Columns:
        return {}

    def observe(self, person: Person, scored: Flags) -> Columns:
        mean = np.where(scored, self.regressand(person), 0.0)
        return {"count": scored.astype(float), "mean": mean, "scatter": np.zeros(len(scored))}

    def encode(self, person: Person, scored: Flags) -> Encoded:
        """The scored trials of each pattern become one record."""
        each = self._encoded(person, scored)
        used, pattern, count = np.unique(each.patterns[scored], return_inverse=True, return_counts=True)
        outcomes = each.observed["mean"][scored]
        mean = np.bincount(pattern, outcomes) / count
        scatter = np.bincount(pattern, np.square(outcomes - mean[pattern]))
        table = np.column_stack([count, scatter, mean, each.weights[used]])
        if self.options.family == "linear":
            table = _condensed(
                table, np.array([name != self.parameters[0].name for name in self.slopes.parameters], bool)
            )
        observed = records({"count": table[:, 0], "mean": table[:, 2], "scatter": table[:, 1]}, len(table))
        rows, starts = np.arange(len(table), dtype=np.uint32), np.unique([0, len(table)])
        return Encoded(each.trials[rows], observed, rows, starts, table[:, 3:].copy(), each.bounds)


def _condensed(table: Floats, of_sd: Flags) -> Floats:
    """Fewer rows of (count, scatter, mean, *weights) with the same normal likelihood.

    Among trials with one residual SD, it sees only the means and covariances of the outcome and the weights.
    The corners of a simplex can match those, so a million trials cost no more than a few.
    """
    corners = table.shape[1] - 1
    if len(table) <= corners:
        return table
    strata = distinct_rows(table[:, 3:][:, of_sd])[1]
    crowded = np.flatnonzero(np.bincount(strata) > corners)
    simplex = np.linalg.qr(np.ones((corners, 1)), mode="complete").Q[:, 1:]
    parts = [table[~np.isin(strata, crowded)]]
    for stratum in crowded:
        count, scatter, values = np.split(table[strata == stratum], [1, 2], axis=1)
        centre = np.average(values, axis=0, weights=count[:, 0])
        root = np.linalg.qr(np.sqrt(count * corners / count.sum()) * (values - centre), mode="r")
        shares = np.tile([count.sum(), scatter.sum()], (corners, 1)) / corners
        parts.append(np.column_stack([shares, centre + simplex @ root]))
    return np.concatenate(parts)
