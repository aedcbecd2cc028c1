"""Links between a parameter's natural range and the whole real line."""

import math
from dataclasses import dataclass

import numpy as np

from cartsfit.spec.priors import Floats


@dataclass(frozen=True)
class Link:
    """The identity on an unbounded range, the log above a lower bound, the logit between two bounds."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high or (self.low == -math.inf and self.high < math.inf):
            raise ValueError("a link needs low < high, and a finite low where high is finite")

    @property
    def name(self) -> str:
        return "logit" if self.high < math.inf else "log" if self.low > -math.inf else "identity"

    def natural(self, linked: Floats) -> Floats:
        offset, span = self.placement
        return offset + span * self.standard(linked)

    @property
    def placement(self) -> tuple[float, float]:
        """The offset and span that take `standard` values to natural ones."""
        span = self.high - self.low if self.name == "logit" else 1.0
        return 0.0 if self.name == "identity" else self.low, span

    def standard(self, linked: Floats) -> Floats:
        """The natural value, were the bounds 0 and 1."""
        if self.name == "identity":
            return linked
        with np.errstate(over="ignore"):
            return np.exp(linked) if self.name == "log" else 1 / (1 + np.exp(-linked))

    def linked(self, natural: Floats) -> Floats:
        if self.name == "identity":
            return natural
        with np.errstate(divide="ignore"):
            above = np.log(natural - self.low)
            return above if self.name == "log" else above - np.log(self.high - natural)

    def log_slope(self, linked: Floats) -> Floats:
        """log(d natural / d linked)."""
        if self.name == "logit":
            return math.log(self.high - self.low) - np.abs(linked) - 2 * np.log1p(np.exp(-np.abs(linked)))
        return linked if self.name == "log" else np.zeros_like(linked)


IDENTITY, LOG, LOGIT = Link(), Link(0.0), Link(0.0, 1.0)
