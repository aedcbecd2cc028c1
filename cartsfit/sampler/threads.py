"""Shares rows among threads. Rows have their own random streams, so the split changes no result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from typing import Self, TypeVar

Result = TypeVar("Result")
_LEAST_ROWS = 4  # under this, a thread's Python overhead outweighs its work


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self.pool = ThreadPoolExecutor(max(count - 1, 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown()

    def share(self, work: Callable[[slice], Result], rows: int, most: int = 128) -> list[Result]:
        """Call `work` on consecutive slices of at most `most` rows, and give the results in order."""
        threads = max(min(self.count, rows // _LEAST_ROWS), 1)
        each = -(-rows // (threads * most))
        edges = [rows * part // (threads * each) for part in range(threads * each + 1)]
        slices = [slice(*pair) for pair in pairwise(edges)]

        def run(thread: int) -> list[Result]:
            return [work(part) for part in slices[thread * each : (thread + 1) * each]]

        # The copied context carries NumPy's floating-point error settings.
        others = [self.pool.submit(copy_context().run, run, thread) for thread in range(1, threads)]
        return run(0) + [result for other in others for result in other.result()]
