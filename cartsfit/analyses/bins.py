"""The columns by which `predict` breaks trials down, and the bins that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.trials import Person

MAX_BINS = 5000  # of one breakdown, for a person or a group
Outcomes = Mapping[str, np.ndarray]  # each (data sets, trials), with "correct" as floats


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # (trials,), or (data sets, trials) if it follows from the outcomes; -1: none
    levels: Sequence[Any]
    kind: type  # of the levels


def _factor(values: np.ndarray) -> Factor:
    known = values == values  # NaN is not
    levels = np.unique(values[known])
    kind = {"f": float, "U": str, "O": str}.get(values.dtype.kind, int)
    return Factor(np.where(known, np.searchsorted(levels, values), -1), list(map(kind, levels)), kind)


def _flag(values: np.ndarray) -> Factor:
    return Factor(np.nan_to_num(values, nan=-1).astype(np.int8), (0, 1), int)


class Bins:
    """A name is a column of the data, or else one that the model derives from the sequence of trials."""

    def __init__(self, study: Study, breakdowns: Sequence[tuple[str, ...]]) -> None:
        self.study, self.breakdowns = study, list(dict.fromkeys(breakdowns))
        self.names = list(dict.fromkeys(name for breakdown in breakdowns for name in breakdown))
        if "practice" in self.names:
            played = np.unique(np.concatenate([self._segments(person) for person in study.people]))
            # Three stages that lengthen, because practice changes most at the start.
            ends = np.round(len(played) ** np.array([0.5, 0.75])).astype(int)
            stages = [stage for stage in np.split(played, ends) if len(stage)]
            self._stage_ends = [stage[-1] for stage in stages]
            self._stage_labels = ["-".join(f"{n:g}" for n in np.unique(stage[[0, -1]])) for stage in stages]

    def _segments(self, person: Person) -> np.ndarray:
        """The number of each of the person's games or blocks."""
        name = self.study.model.segment or ""
        if name in person.columns and name not in person.levels:
            return person.columns[name][person.starts[:-1]]
        return np.arange(1.0, len(person.starts))

    def factors(self, person: Person, outcomes: Outcomes) -> dict[str, Factor]:
        described = self.study.model.describe(person) if self.names else {}
        return {name: self._find(name, person, described, outcomes) for name in self.names}

    def _find(self, name: str, person: Person, described: Outcomes, outcomes: Outcomes) -> Factor:
        if name == "correct":
            return _flag(outcomes["correct"])
        if name == "post_error":
            # A simulated trial follows the simulated errors, not the person's.
            previous = np.roll(outcomes["correct"], 1, axis=1)
            previous[:, person.starts[:-1]] = np.nan
            return _flag(1 - previous)
        if name in person.columns:
            values = outcomes.get(name, person.columns[name])
            if name in person.levels:
                return Factor(values, person.levels[name], str)
            return _factor(values) if values.dtype.kind == "f" else _flag(values)
        if name in described:
            return _factor(described[name])
        if name == "practice":
            stages = np.searchsorted(self._stage_ends, self._segments(person))
            return Factor(np.repeat(stages, np.diff(person.starts)), self._stage_labels, str)
        derived = [*described, "practice", "correct", "post_error"]
        raise InputError(
            f"--by: the data have no column {name!r}{suggest(name, [*person.columns, *derived])}."
            f" Besides theirs, there are {', '.join(derived)}"
        )


def cross(factors: Mapping[str, Factor], counted: np.ndarray) -> tuple[np.ndarray, list[tuple[Any, ...]]]:
    """Each counted trial's bin (one past the last for the others), and each bin's levels."""
    # Only the combinations that occur are kept of columns that are the same in every data set.
    codes, keys = np.zeros(counted.shape[1], np.int64), [{}]  # type: ignore[var-annotated]
    known = np.ones(counted.shape[1], bool)
    for name, factor in sorted(factors.items(), key=lambda item: item[1].codes.ndim):
        size = len(factor.levels)
        codes, known = codes * size + factor.codes, known & (factor.codes >= 0)
        pairs: Any = product(range(len(keys)), range(size))
        if factor.codes.ndim == 1:
            present = np.unique(codes[known])
            codes, pairs = np.searchsorted(present, codes), (divmod(code, size) for code in present.tolist())
        keys = [{**keys[old], name: factor.levels[level]} for old, level in pairs]
        check_size(len(keys), list(factors))
    return np.where(counted & known, codes, len(keys)), [tuple(key[name] for name in factors) for key in keys]


def check_size(bins: int, names: Sequence[str]) -> None:
    if bins > MAX_BINS:
        raise InputError(
            f"--by {','.join(names)} makes over {MAX_BINS:,} bins, which is the limit:"
            " use columns with fewer values"
        )
