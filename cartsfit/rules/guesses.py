"""Guesses: any response, at a time that owes nothing to the model.

The time is flat up to a window W. With a tail it then falls as 1/t³, which holds a third of the mass, so that
no slow RT and no lapse needs the model to explain it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes import inline

WINDOW = 5.0  # seconds, where no deadline sets it


class Guesses(NamedTuple):
    responses: int = 0
    tail: bool = False
    deadline: float = math.inf

    @property
    def window(self) -> float:
        return self.deadline if self.deadline < math.inf else WINDOW

    def density(self, rt: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of one response at this time."""
        # A response logged a frame after the deadline was still made inside it.
        windows = np.minimum(rt, self.deadline) / self.window
        height = 2 / 3 / np.maximum(windows, 1) ** 3 if self.tail else windows <= 1
        return height / (self.window * self.responses)

    def survival(self, time: float) -> float:
        windows = time / self.window
        if not self.tail:
            return max(1 - windows, 0.0)
        return 1 - 2 / 3 * windows if windows <= 1 else 1 / (3 * windows**2)


@inline
def draw_guess(guesses: Guesses, rng: np.random.Generator) -> tuple[int, float]:
    """A response and its time, by the inverse of the distribution."""
    windows = rng.random() * (1.5 if guesses.tail else 1.0)
    if windows > 1:
        windows = 1 / math.sqrt(3 - 2 * windows)
    window = guesses.deadline if guesses.deadline < math.inf else WINDOW
    return int(rng.random() * guesses.responses), windows * window
