"""What the model adds to the results and the report."""

from collections.abc import Sequence
from typing import Any

from cartsfit.models.presentation import Presentation
from cartsfit.models.tasks.labels import CAR_LEVELS, SWITCHING_LEVELS


class RegressionPresentation(Presentation):
    options: Any
    outcome_variables: tuple[str, ...]
    level_labels = {**CAR_LEVELS, **SWITCHING_LEVELS}  # noqa: RUF012

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"the {self.options.family} regression {self.options.formula}"

    def words(self, name: str) -> str:
        if name != "outcome":
            return super().words(name)
        outcome = self.options.formula.partition("~")[0].strip()
        return f"log odds of {outcome}" if self.options.family == "logistic" else outcome

    def outcome_columns(self) -> Sequence[str]:
        return (*super().outcome_columns(), *self.outcome_variables)

    def methods(self) -> Sequence[str]:
        return [f"It was fitted to the trials where {self.options.where}."] if self.options.where else []
