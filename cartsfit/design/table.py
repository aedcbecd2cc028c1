"""Everyone's trials as one table, so that levels and center() mean the same for all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.trials import Person
from cartsfit.trials.records import Mask, Rows, is_empty, some_of
from cartsfit.trials.source import IDENTIFIERS

Describe = Callable[[Person], Mapping[str, NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class Table:
    """Labels are codes, and everything else floats with NaN for an empty cell."""

    people: Sequence[Person]
    starts: Rows  # each person's first trial, with the length last
    columns: dict[str, NDArray[Any]]
    levels: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, people: Sequence[Person], names: Iterable[str], describe: Describe) -> Table:
        """A file's own column comes before one that the model describes."""
        lengths = [len(person.rows) for person in people]
        table = cls(people, np.cumsum([0, *lengths]), {}, dict(people[0].levels))
        names = list(dict.fromkeys(names))
        derived = [name for name in names if name not in (*people[0].columns, *IDENTIFIERS)]
        described = [
            {name: own[name] for name in derived} for own in map(describe, people if derived else ())
        ]
        for name in names:
            if name in derived:
                table._add(name, np.concatenate([own.pop(name) for own in described]))
            elif name in people[0].columns:
                table._add(name, np.concatenate([person.columns[name] for person in people]))
            else:
                table._add(name, np.array([getattr(person, name) or "" for person in people]))
                table.columns[name] = np.repeat(table.columns[name], lengths)
        return table

    def _add(self, name: str, values: NDArray[Any]) -> None:
        if values.dtype.kind == "U":
            labels, values = np.unique(values, return_inverse=True)
            self.levels[name] = tuple(labels.tolist())
        elif name not in self.levels:
            values = np.where(values < 0, np.nan, values) if values.dtype == np.int8 else values.astype(float)
        self.columns[name] = values

    def filled(self, names: Iterable[str]) -> Mask:
        filled = np.ones(self.starts[-1], bool)
        for name in names:
            filled &= ~is_empty(self.columns[name])
        return filled

    def error(self, trial: int, column: str, problem: str) -> InputError:
        index = int(np.searchsorted(self.starts, trial, side="right")) - 1
        return self.people[index].error(trial - self.starts[index], column, problem)

    def refuse_missing_covariate(self, name: str, wanted: Mask) -> None:
        """A covariate is a column that no one has two values in."""
        values = np.where(wanted & self.filled([name]), self.columns[name], np.nan)
        low, high = (extreme.reduceat(values, self.starts[:-1]) for extreme in (np.fmin, np.fmax))
        lacking = np.isnan(low) & np.logical_or.reduceat(wanted, self.starts[:-1])
        if lacking.any() and not (low < high).any():
            who = list(
                dict.fromkeys(
                    repr(self.people[each].participant) for each in np.flatnonzero(lacking).tolist()
                )
            )
            raise InputError(
                f"{name!r} is missing for participant {some_of(who)}. Fill it in, or use data.exclude"
            )
