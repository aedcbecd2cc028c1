"""Random numbers that depend on the seed, a label and the step, so that no generator has a state to save."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes.random import fill_gammas, fill_random
from cartsfit.spec.priors import Floats

Keys = NDArray[np.uint64]
_CALLS_PER_STEP = 128


def keys_of(labels: Iterable[object]) -> Keys:
    digests = b"".join(hashlib.sha256(repr(label).encode()).digest()[:8] for label in labels)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def generator(key: np.uint64, *path: int) -> np.random.Generator:
    return np.random.default_rng([int(key), *path])


class Stream:
    """One step's random numbers for some rows, as [row, slot, chain]."""

    def __init__(self, keys: Keys, step: int, width: int) -> None:
        self.keys, self.step, self.width = keys, step, width
        self.calls = iter(range(step * _CALLS_PER_STEP, (step + 1) * _CALLS_PER_STEP))

    def apart(self, rows: NDArray[np.int64]) -> Stream:
        """Other numbers, for some of the rows."""
        return Stream(self.keys[rows] + 2, self.step, self.width)

    def uniform(self, slots: int) -> Floats:
        return self._draw(slots, normal=False)

    def normal(self, slots: int) -> Floats:
        return self._draw(slots, normal=True)

    def gamma(self, shapes: Floats) -> Floats:
        """With rate 1, and a slot for each shape."""
        values = np.empty((len(self.keys), len(shapes), self.width))
        fill_gammas(self.keys, next(self.calls), shapes, values)
        return values

    def _draw(self, slots: int, normal: bool) -> Floats:
        values = np.empty((len(self.keys), slots, self.width))
        fill_random(self.keys, next(self.calls), normal, values)
        return values
