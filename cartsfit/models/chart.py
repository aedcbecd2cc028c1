"""A chart is a list of steps, each of which changes one coordinate by what the others are then.

Any such list is invertible and has a known Jacobian, so a poor chart can cost speed but not correctness.
Steps on a fixed parameter are skipped.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cartsfit.spec.priors import Floats

Coordinates = dict[str, Floats]
Rule = Callable[[Mapping[str, Floats]], Floats]  # must not read the coordinate that its step changes


@dataclass(frozen=True)
class Shift:
    name: str
    by: Rule

    def forward(self, at: Coordinates) -> Floats | float:
        """Take the step, and give the slope of the new coordinate against the old."""
        at[self.name] = at[self.name] + self.by(at)
        return 1.0

    def back(self, at: Coordinates) -> Floats | float:
        """Undo the step, and give the slope of the old coordinate against the new."""
        at[self.name] = at[self.name] - self.by(at)
        return 1.0


@dataclass(frozen=True)
class Scale:
    name: str
    by: Rule

    def forward(self, at: Coordinates) -> Floats | float:
        slope = self.by(at)
        at[self.name] = at[self.name] * slope
        return slope

    def back(self, at: Coordinates) -> Floats | float:
        slope = 1 / self.by(at)
        at[self.name] = at[self.name] * slope
        return slope


@dataclass(frozen=True)
class Log:
    name: str

    def forward(self, at: Coordinates) -> Floats | float:
        slope = 1 / at[self.name]
        at[self.name] = np.log(at[self.name])
        return slope

    def back(self, at: Coordinates) -> Floats | float:
        at[self.name] = np.exp(at[self.name])
        return at[self.name]


Step = Shift | Scale | Log
