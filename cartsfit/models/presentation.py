"""What a model adds to the results and the report. Every part is optional."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from cartsfit.design.identifiers import ONE_GROUP

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from cartsfit.spec.priors import Floats
    from cartsfit.trials import Person

    Values = Mapping[str, Floats]  # a person's draws of each parameter, on the natural scale
    # Named quantities, each with the draws along its last axis, and NaN where the person has none.
    Quantities = Callable[[Person, Values], Mapping[str, Floats]]
    Members = Mapping["Subgroup", Sequence[Person]]

# What models have in common.
_WORDS = {
    "t0": "non-decision time t0",
    "contaminant": "share of guesses",
    "residual_sd": "residual SD",
    "rt": "RT",
    "post_error": "previous outcome",
}
_UNITS = {"t0": "s", "rt": "s"}
_LEVELS = {
    "post_error": {0: "after correct", 1: "after error"},
    "correct": {0: "errors", 1: "correct responses"},
}


class Subgroup(NamedTuple):
    """A group in one condition."""

    group: str
    condition: str | None

    @classmethod
    def of(cls, person: Person) -> Subgroup:
        return cls(person.group, person.condition)

    @property
    def label(self) -> str:
        if self.condition is None:
            return self.group
        return self.condition if self.group == ONE_GROUP else f"{self.group}, {self.condition}"

    @classmethod
    def labels(cls, table: pd.DataFrame, side: str = "") -> list[str]:
        """Of each row; empty where it has no group."""
        places = table.reindex(columns=[name + side for name in cls._fields]).astype("string").fillna("")
        return [cls(group, condition or None).label for group, condition in places.to_numpy()]

    def columns(self, side: str = "") -> dict[str, str]:
        """The columns that say where rows belong. `side` is "_a" or "_b" in a table of pairs."""
        return {name + side: label for name, label in self._asdict().items() if label is not None}

    def rows(self, table: pd.DataFrame, side: str = "") -> pd.DataFrame:
        for name, label in self.columns(side).items():
            table = table[table[name] == label]
        return table


class Fitted(Protocol):
    """The posterior, as `Presentation.tables` gets it."""

    members: Members  # those who count in each subgroup's averages

    def draws(self, person: Person) -> Values: ...

    def averages(
        self, name: str, quantities: Quantities, *, logs: Sequence[str] = (), **axes: Iterable[Any]
    ) -> dict[str, pd.DataFrame]:
        """Tables of the groups' averages, their contrasts, and each person's own values.

        Each quantity is [*axes, draw]. Those in `logs` are averaged as logs.
        """

    def shares_ahead(self, quantities: Quantities, axis: str, points: Mapping[Subgroup, Any]) -> pd.DataFrame:
        """For two groups, each at each of its points, the share of pairs of people in which a's is higher.

        Each quantity is [point of the person's subgroup, draw].
        """


class Report(Protocol):
    """The report, as `Presentation.figures` gets it."""

    subgroups: Sequence[Subgroup]  # those that figures have room for, in the user's order
    members: Members
    people: pd.DataFrame  # the summary's rows of people

    def table(self, name: str) -> pd.DataFrame:
        """One of the model's own tables; empty if it made none of that name."""

    def panels(
        self, count: int, columns: int = 3, *, legend: bool | Mapping[str, Any] = True, **sizes: float
    ) -> tuple[Figure, list[Axes]]:
        """A grid in the report's style, under a legend of the subgroups' colours or of the given ones.

        `sizes` are inches: a panel's `height` and `widest`, and its margins `left`, `right` and `below`.
        """

    def by_subgroup(self, rows: int, legend: Mapping[str, Any]) -> tuple[Figure, list[list[Axes]]]:
        """Panels [row][subgroup], which share each row's vertical axis."""

    def colours(self, keys: Sequence[Any]) -> dict[Any, Any]: ...

    def name_ticks(self, panel: Axes, labels: Sequence[object]) -> None:
        """Name the places 0, 1, 2 … on the x axis."""

    def curves(self, panel: Axes, name: str, along: str, **equal: object) -> None:
        """Each subgroup's median and 95% HPD along a column, from some rows of a table of `averages`."""

    def short(self, label: str) -> str:
        """A user's label, cut to fit an axis."""


class Presentation:
    title = ""  # in the methods: "We fitted <title>"
    references: Sequence[str] = ()  # what the title and the methods cite
    labels: Mapping[str, str] = {}  # words for a parameter, a quantity or a column
    units: Mapping[str, str] = {}
    level_labels: Mapping[str, Mapping[Any, str]] = {}  # by column, in the order to draw them
    always_averaged: tuple[str, ...] = ()  # parameters that have a `_mean` row even where they are pooled
    outcome_scale = ""  # where the likelihood is not a density of the outcome columns as they stand

    def words(self, name: str) -> str:
        return self.labels.get(name) or _WORDS.get(name, name)

    def label(self, name: str) -> str:
        unit = self.units.get(name) or _UNITS.get(name)
        return f"{self.words(name)} ({unit})" if unit else self.words(name)

    def level(self, column: str, level: Any, *, alone: bool = False) -> str:
        """To be read `alone`, it names its column too, unless it has words of its own."""
        plain = level if isinstance(level, str) else f"{level:g}"
        words = {**_LEVELS, **self.level_labels}.get(column, {}).get(level, plain)
        return f"{self.words(column)}: {words}" if alone and words == plain else words

    def outcome_columns(self) -> Sequence[str]:
        """What two fits must agree on to be compared."""
        return ("response", "correct", "rt")

    def methods(self) -> Iterable[str]:
        """Sentences for the methods paragraph."""
        return ()

    def likelihood_methods(self) -> Iterable[str]:
        """Those that a base class adds for all of its models."""
        return ()

    def comparable_ratios(self, members: Members) -> Quantities | None:
        """The ratios for groups' averages, where people's own would differ just because their designs do."""
        return None

    def tables(self, fit: Fitted) -> Mapping[str, pd.DataFrame]:
        """Each is written to derived/<name>.parquet."""
        return {}

    def figures(self, report: Report) -> Iterable[tuple[str, str, Figure]]:
        """Each figure's file name, its caption, and the figure. The caption's first sentence is its title."""
        return ()

    def worth_drawing(self, checks: pd.DataFrame) -> pd.DataFrame:
        """The rows of one breakdown of the predictions that the report draws."""
        return checks
