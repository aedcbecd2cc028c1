"""Units, which are what is fitted on its own, and their division into shards."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.trials import Person


@dataclass(frozen=True, eq=False)
class Unit:
    """A group under `pooling: group`, a person under `pooling: none`; in one condition."""

    name: str  # the group or the participant
    people: tuple[Person, ...]
    cost: float  # rough seconds for one evaluation of one chain

    @property
    def group(self) -> str:
        return self.people[0].group

    @property
    def condition(self) -> str | None:
        return self.people[0].condition

    @property
    def label(self) -> str:
        """The unit's name in messages."""
        return self.name if self.condition is None else f"{self.name} ({self.condition})"


def members_of(people: Sequence[Person], pooling: str) -> list[tuple[str, list[Person]]]:
    """Each unit's name and people, sorted by name and condition."""
    members: dict[tuple[str, str], list[Person]] = {}
    for person in people:
        name = person.group if pooling == "group" else person.participant
        members.setdefault((name, person.condition or ""), []).append(person)
    return [(name, own) for (name, _), own in sorted(members.items())]


def units_of(study: Study) -> list[Unit]:
    return [
        Unit(name, tuple(people), sum(study.cost(person) for person in people))
        for name, people in members_of(study.people, study.pooling)
    ]


def costliest_first(units: Sequence[Unit]) -> list[Unit]:
    return sorted(units, key=lambda unit: -unit.cost)


def shards_of(units: Sequence[Unit], count: int) -> dict[int, list[Unit]]:
    """Split units into `count` shares of about equal cost. Empty shares are left out."""
    shards: dict[int, list[Unit]] = {}
    loads = [(0.0, index) for index in range(min(count, len(units)))]
    for unit in costliest_first(units):
        load, index = loads[0]
        shards.setdefault(index, []).append(unit)
        heapq.heapreplace(loads, (load + unit.cost, index))
    return shards


@dataclass(frozen=True)
class Shard:
    """Share number `index`, from 0, of `count`."""

    index: int
    count: int

    def select(self, units: Sequence[Unit]) -> list[Unit]:
        return shards_of(units, self.count).get(self.index, [])


def count_units(count: int) -> str:
    return f"{count:,} unit" + "s" * (count != 1)


def name_units(units: Sequence[Unit], most: int = 10) -> str:
    """A list of units for a message."""
    names = ", ".join(repr(unit.label) for unit in units[:most])
    return names if len(units) <= most else f"{names} and {len(units) - most:,} more"
