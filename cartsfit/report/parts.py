"""What a section of the page is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from cartsfit.analyses.wording import three_digits

MOST_ROWS = 600


@dataclass(frozen=True)
class Plot:
    name: str  # of its files, so never a user's label
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    caption: str
    cells: pd.DataFrame
    source: str = ""  # the file that has all of it

    @property
    def shown(self) -> list[tuple[object, ...]]:
        return list(self.cells.head(MOST_ROWS).itertuples(index=False, name=None))


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Plot | Table] = field(default_factory=list)


def number(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if isinstance(value, int) else three_digits(value)
    return str(value)


class Numeric(str):
    """Text that is aligned as a number."""


def written(write: Callable[..., str], *columns: pd.Series) -> pd.Series:
    """Numbers as text, which is empty where the first is missing."""
    texts = ["" if pd.isna(values[0]) else write(*values) for values in zip(*columns, strict=True)]
    return pd.Series(list(map(Numeric, texts)), columns[0].index, object)


def intervals(table: pd.DataFrame, prefix: str = "hpd_") -> pd.Series:
    return written(
        lambda low, high: f"{number(low)} to {number(high)}", table[f"{prefix}low"], table[f"{prefix}high"]
    )


def overlap_text(overlap: float) -> str:
    return "< 0.001" if overlap < 0.001 else f"{overlap:.3f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
