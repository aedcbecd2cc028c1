"""What a section of the page is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from cartsfit.report.results import Row

MOST_ROWS = 600


@dataclass(frozen=True)
class Plot:
    name: str  # of its files, so never a user's label
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    source: str = ""  # the file that has all of it


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Plot | Table] = field(default_factory=list)


def number(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:#.3g}"
    return str(value)


class Numeric(str):
    """Text that is aligned as a number."""


def interval(row: Row, prefix: str = "") -> Numeric:
    return Numeric(f"{number(row[f'{prefix}hpd_low'])} to {number(row[f'{prefix}hpd_high'])}")


def overlap_text(overlap: float) -> Numeric:
    return Numeric("< 0.001" if overlap < 0.001 else f"{overlap:.3f}")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
