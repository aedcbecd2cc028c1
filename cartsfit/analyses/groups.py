"""Posteriors for every group in every condition, and the contrasts between them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.averages import Average, Estimate
from cartsfit.posterior.overlap import overlap
from cartsfit.spec.links import IDENTITY, Link
from cartsfit.store.identity import digest

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

Pair = tuple[Subgroup, Subgroup]
# Up to so many groups, or conditions, every pair is compared. Pairs grow with the square.
MOST_PAIRED, _MOST_CROSSED = 12, 6


def rng_for(seed: int, *labels: object) -> np.random.Generator:
    """A stream that depends on these labels alone, and so not on who else is in the study."""
    return np.random.default_rng(int(digest([seed, *labels]), 16))


def people_by_subgroup(study: Study) -> dict[Subgroup, list[Person]]:
    members = defaultdict(list)
    for person in study.people:
        members[Subgroup.of(person)].append(person)
    return dict(sorted(members.items()))


def counted_by_subgroup(study: Study) -> dict[Subgroup, list[Person]]:
    """Who counts in averages. A person with no scored trial would only pull them toward the prior."""
    return {
        subgroup: [person for person in people if study.scored(person).any()] or people
        for subgroup, people in people_by_subgroup(study).items()
    }


def converged_by_subgroup(store: Store) -> dict[Subgroup, bool]:
    return {
        each: all(map(store.converged, people)) for each, people in people_by_subgroup(store.study).items()
    }


def group_link(study: Study, people: Sequence[Person], name: str) -> Link:
    """Where people have bounds of their own, the middle one stands for the group. An outcome has no link."""
    if name not in study.names:
        return IDENTITY
    return sorted((study.link(one, name) for one in people), key=lambda link: link.high)[len(people) // 2]


def subgroup_labels(table: pd.DataFrame, side: str = "") -> pd.Series:
    group, condition = f"group{side}", f"condition{side}"
    return table[group] + ", " + table[condition] if condition in table else table[group]


def _pairs(subgroups: Sequence[Subgroup], most: int = MOST_PAIRED) -> list[Pair]:
    return list(
        combinations(subgroups, 2) if len(subgroups) <= most else product(subgroups[:1], subgroups[1:])
    )


def _sharing(subgroups: Iterable[Subgroup], column: str) -> list[list[Subgroup]]:
    found = defaultdict(list)
    for subgroup in subgroups:
        found[subgroup._asdict()[column]].append(subgroup)
    return list(found.values())


def comparable(subgroups: Sequence[Subgroup]) -> list[Pair]:
    """Pairs of groups within a condition, and pairs of conditions within a group."""
    lines = [*_sharing(subgroups, "condition"), *_sharing(subgroups, "group")]
    return sorted(pair for line in lines for pair in _pairs(line))


def contrast_notes(subgroups: Sequence[Subgroup]) -> list[str]:
    return [
        f"With over {MOST_PAIRED} {compared}s, each is contrasted with the first only."
        " derived/group_draws.parquet has the draws for any other contrast."
        for compared, shared in (("group", "condition"), ("condition", "group"))
        if max(map(len, _sharing(subgroups, shared))) > MOST_PAIRED
    ]


def _crossed(subgroups: Sequence[Subgroup]) -> list[tuple[Pair, Pair]]:
    """The same two conditions in each of two groups."""
    by_conditions = defaultdict(dict)  # type: ignore[var-annotated]
    for line in _sharing(subgroups, "group"):
        for a, b in _pairs(line, _MOST_CROSSED):
            by_conditions[a.condition, b.condition][a] = a, b
    return [(own[a], own[b]) for own in by_conditions.values() for a, b in _pairs(list(own), MOST_PAIRED)]


def pair_columns(a: Subgroup, b: Subgroup) -> dict[str, Any]:
    columns: dict[str, Any] = {"group_a": a.group, "group_b": b.group}
    if a.condition is not None:
        columns["condition"] = a.condition if a.condition == b.condition else None
    return columns | a.columns("_a") | b.columns("_b")


@dataclass(frozen=True)
class GroupPosteriors:
    keys: pd.DataFrame  # the columns that name each quantity
    estimates: dict[Subgroup, Estimate]
    people: dict[Subgroup, np.ndarray]  # how many have each quantity
    # For two conditions of a group: the average difference within people, and how many are in both.
    within: dict[Pair, tuple[Estimate, np.ndarray]]
    converged: dict[Subgroup, bool]
    # From the scale on which people are averaged to the one that is reported.
    natural: Callable[[Subgroup, np.ndarray], np.ndarray] = lambda subgroup, draws: draws

    def estimate(self, subgroup: Subgroup) -> Estimate:
        found = self.estimates[subgroup]
        return found._replace(draws=self.natural(subgroup, found.draws))

    def difference(self, a: Subgroup, b: Subgroup) -> tuple[Estimate, np.ndarray]:
        """a − b, and in how many pairs of a person's own values it was taken."""
        apart = self.estimate(a).minus(self.estimate(b))
        if (a, b) not in self.within:
            return apart, np.zeros(len(self.keys), int)
        change, pairs = self.within[a, b]
        # One person in both conditions does not make a paired design of two separate samples.
        paired = (pairs > 1) | ((pairs == 1) & ~apart.has_interval)
        middle = (self.estimates[a].draws + self.estimates[b].draws) / 2
        draws = self.natural(a, middle + change.draws / 2) - self.natural(a, middle - change.draws / 2)
        return Estimate(
            np.where(paired[:, None], draws, apart.draws),
            np.where(paired, change.has_interval, apart.has_interval),
        ), pairs * paired

    def table(self) -> pd.DataFrame:
        tables = []
        for subgroup, converged in self.converged.items():
            columns = {**subgroup.columns(), **self.keys, "people": self.people[subgroup]}
            tables.append(
                pd.DataFrame({**columns, **self.estimate(subgroup).describe(), "converged": converged})
            )
        return pd.concat(tables).dropna(subset="median")

    def contrasts(self) -> pd.DataFrame:
        subgroups = list(self.estimates)
        if pairs := comparable(subgroups):
            return pd.concat([self._contrast(*pair) for pair in pairs]).dropna(subset="diff_median")
        # The columns without rows, so that the file is always there for Make.
        return self._contrast(subgroups[0], subgroups[0])[:0]

    def _contrast(self, a: Subgroup, b: Subgroup) -> pd.DataFrame:
        difference, pairs = self.difference(a, b)
        first, second = self.estimate(a), self.estimate(b)
        shared = np.where(
            first.has_interval & second.has_interval, overlap(first.draws, second.draws), np.nan
        )
        pairing = {} if a.condition is None else {"paired": pairs > 0, "pairs": pairs}
        return self._differences({**pair_columns(a, b), **pairing, "overlap": shared}, difference, (a, b))

    def interactions(self) -> pd.DataFrame | None:
        """(condition a − condition b in group a) − (the same in group b), if there are two of each."""
        tables = []
        for first, second in _crossed(list(self.estimates)):
            (change_a, pairs_a), (change_b, pairs_b) = self.difference(*first), self.difference(*second)
            columns = first[0].columns("_a") | Subgroup(second[0].group, first[1].condition).columns("_b")
            counts = {"pairs_a": pairs_a, "pairs_b": pairs_b}
            tables.append(self._differences(columns | counts, change_a.minus(change_b), first + second))
        return pd.concat(tables).dropna(subset="diff_median") if tables else None

    def _differences(
        self, columns: dict[str, Any], found: Estimate, sides: Sequence[Subgroup]
    ) -> pd.DataFrame:
        statistics = {f"diff_{name}": values for name, values in found.describe().items() if name != "sd"}
        converged = all(self.converged[side] for side in sides)
        return pd.DataFrame({**self.keys, **columns, **statistics, "converged": converged})

    def tables(self, name: str) -> dict[str, pd.DataFrame]:
        found = {name: self.table(), f"{name}_contrasts": self.contrasts()}
        interactions = self.interactions()
        return found if interactions is None else {**found, f"{name}_interactions": interactions}


def average_people(
    store: Store, keys: pd.DataFrame, draws: int, values: Iterable[tuple[Person, np.ndarray]]
) -> GroupPosteriors:
    """`values` has each person's [quantity, draw], NaN in what they lack, in the study's order."""
    members, seed = counted_by_subgroup(store.study), store.study.spec.sampler.seed
    counted = {person for people in members.values() for person in people}
    averages = {subgroup: Average(len(keys), draws) for subgroup in members}
    changes = {(a, b): Average(len(keys), draws) for a, b in comparable(list(members)) if a.group == b.group}
    earlier: list[tuple[Person, np.ndarray]] = []
    for person, own in values:
        if person not in counted:
            continue
        averages[Subgroup.of(person)].add(own)
        earlier = [(other, theirs) for other, theirs in earlier if other.participant == person.participant]
        for other, theirs in earlier:
            if change := changes.get((Subgroup.of(other), Subgroup.of(person))):
                change.add(theirs - own)
        earlier.append((person, own))
    return GroupPosteriors(
        keys,
        {subgroup: own.estimate(rng_for(seed, "t", subgroup)) for subgroup, own in averages.items()},
        {subgroup: own.people for subgroup, own in averages.items()},
        {pair: (own.estimate(rng_for(seed, "t", pair)), own.people) for pair, own in changes.items()},
        converged_by_subgroup(store),
    )
