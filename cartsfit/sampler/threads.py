"""Shares work among threads. Rows have their own random streams, so the split changes no result.

Python runs in one thread at a time, so only a few threads share out rows and make their moves. Each of those
has its part of the remaining threads as `spare`, for long compiled calls such as the likelihood.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from copy import copy
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np

from cartsfit.spec.priors import Floats

Part = TypeVar("Part")
Result = TypeVar("Result")
_LEAST_ROWS = 4  # under this, a thread's Python overhead outweighs its work
_MOST_MOVERS = 4


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self.pool = ThreadPoolExecutor(count - 1) if count > 1 else None

    def __enter__(self) -> Self:
        self._outer = _SPARE.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _SPARE.reset(self._outer)
        if self.pool:
            self.pool.shutdown()

    def share(self, work: Callable[[slice], Result], rows: int | Floats, most: int = 128) -> list[Result]:
        """Call `work` on consecutive slices of about equal cost, and give the results in order.

        `rows` is their number, or each one's cost. The average slice has at most `most` of them.
        """
        costs = np.ones(rows) if isinstance(rows, int) else rows
        if len(costs) == 1:  # a lone person's every move comes here
            return [work(slice(0, 1))]
        possible = range(max(min(self.count, len(costs) // _LEAST_ROWS, _MOST_MOVERS), 1), 0, -1)
        movers = min(possible, key=lambda movers: self.count % movers // 2)  # at most one thread is left idle
        count, ends = movers * -(-len(costs) // (movers * most)), costs.cumsum()
        edges = np.searchsorted(ends - costs / 2, np.arange(1, count) * (ends[-1] / count)).tolist()
        return self.map(work, [slice(*pair) for pair in pairwise(sorted({0, *edges, len(costs)}))], movers)

    def map(self, work: Callable[[Part], Result], parts: Sequence[Part], most: int = 64) -> list[Result]:
        """The parts' results, in order. Each of at most `most` threads takes the next part that is left."""
        threads = min(self.count, len(parts), most)
        if not self.pool or threads < 2:
            return list(map(work, parts))
        own, waiting, results = copy(self), iter(list(enumerate(parts))), {}
        own.count //= threads

        def run() -> None:
            _SPARE.set(own)
            for place, part in waiting:
                results[place] = work(part)

        # The copied context carries NumPy's floating-point error settings.
        others = [self.pool.submit(copy_context().run, run) for _ in range(threads - 1)]
        copy_context().run(run)
        for other in others:
            other.result()
        return [results[place] for place in range(len(parts))]


_SPARE, _ALONE = ContextVar[Threads]("spare"), Threads(1)


def spare() -> Threads:
    """The threads that the caller may use, itself among them."""
    return _SPARE.get(_ALONE)
