"""The base of regressions: a linear predictor, which is the first parameter with its slopes, and a rule."""

from abc import abstractmethod
from typing import Any

import numpy as np

from cartsfit.models.base import Columns, Flags
from cartsfit.models.encoding import Encoded, records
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
        fields = {"count": count.astype(float), "mean": mean, "scatter": scatter.astype(float)}
        rows, starts = np.arange(len(used), dtype=np.uint32), np.unique([0, len(used)])
        observed = records(fields, len(used))
        return Encoded(each.trials[rows], observed, rows, starts, each.weights[used], each.bounds)
