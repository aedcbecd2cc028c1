"""What each column of a group's draws is."""

from dataclasses import dataclass
from typing import Literal

INTERCEPT = "Intercept"
Role = Literal["mean", "average", "sd", "average_sd", "correlation"]


@dataclass(frozen=True)
class GroupParameter:
    """On the link scale.

    `mean` and `sd` are in the formula's own coding. `average` and `average_sd` are taken at the sample's
    other predictors, and have a column only where that makes a difference.
    """

    name: str  # the column
    parameter: str
    term: str
    role: Role
    value: str | None = None  # the value of each person that this is the group's centre or spread of
    leading: bool = True  # False for a mean or SD that has an average, which is the one to show
    other: tuple[str, str] | None = None  # a correlation's second parameter and term

    @property
    def is_location(self) -> bool:
        return self.role in ("mean", "average")

    @property
    def is_spread(self) -> bool:
        return self.role in ("sd", "average_sd")
