"""A person's trials as the compiled kernel takes them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartsfit.rules.kernel import Data
from cartsfit.spec.priors import Floats

Indices = NDArray[np.int64]
Records = NDArray[np.void]


class Encoded(NamedTuple):
    """Everything that the likelihood sees of one person."""

    trials: Records  # what the recursion reads
    observed: Records  # what the rule scores
    patterns: NDArray[np.uint32]  # each trial's row of `weights`
    starts: Indices  # of the segments, with the length last
    weights: Floats  # [pattern, slope]
    bounds: Floats  # [parameter with slopes, (low, high)]

    def take(self, rows: Indices, starts: Indices) -> Encoded:
        """These trials, in these segments. Empty segments drop out."""
        chosen = self.trials[rows], self.observed[rows], self.patterns[rows]
        return Encoded(*chosen, np.unique(starts), self.weights, self.bounds)

    def without(self, skipped: NDArray[np.bool_]) -> tuple[Indices, Indices]:
        """The rows and the starts that are left."""
        rows = np.flatnonzero(~skipped)
        return rows, np.searchsorted(rows, self.starts)


def records(fields: Mapping[str, Any], count: int) -> Records:
    arrays = {name: np.asarray(values) for name, values in fields.items()}
    layout: list[Any] = [(name, values.dtype, values.shape[1:]) for name, values in arrays.items()]
    packed = np.zeros(count, np.dtype(layout or [("unused", "u1")], align=True))
    for name, values in arrays.items():
        packed[name] = values
    return packed


def distinct_rows(table: NDArray[Any]) -> tuple[Indices, Indices]:
    """In sorted order the first place of each, and which each row is. np.unique takes ten times as long."""
    order = np.lexsort(table.T[::-1]) if table.shape[1] else np.arange(len(table))
    ordered, which = table[order], np.empty(len(table), np.int64)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    which[order] = np.cumsum(is_new) - 1
    return order[is_new], which


def patterns_of(weights: Floats) -> tuple[Floats, NDArray[np.uint32]]:
    """The distinct rows of weights[trial, slope], and each trial's."""
    rows, patterns = distinct_rows(weights)
    return np.ascontiguousarray(weights[rows], float), patterns.astype(np.uint32)


def joined(people: Sequence[Encoded], **layout: Any) -> Data:
    def offsets(counts: Any) -> Indices:
        return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)

    trials, observed, patterns, starts, weights, bounds = zip(*people, strict=True)
    return Data(
        trials=np.concatenate(trials) if len(people) > 1 else trials[0],  # a simulation writes to them
        observed=np.concatenate(observed),
        patterns=np.concatenate(patterns),
        starts=offsets(np.concatenate([np.diff(each) for each in starts])),
        first_segments=offsets([len(each) - 1 for each in starts]),
        weights=np.concatenate(weights),
        first_patterns=offsets([len(each) for each in weights]),
        bounds=np.array(bounds),
        **layout,
    )
