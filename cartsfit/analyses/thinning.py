"""People's stored draws, in manageable numbers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from cartsfit.execution.cores import usable_cores
from cartsfit.lanes import WIDTH
from cartsfit.posterior.summaries import spread_evenly

if TYPE_CHECKING:
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

_TRIALS_AT_ONCE, _PEOPLE_AT_ONCE = 2**19, 32


def thinned_draws(
    store: Store, person: Person, count: int, names: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    """`count` of the person's draws; the same ones for everyone in a unit, who are fitted jointly."""
    return {
        name: spread_evenly(draws.ravel(), count) for name, draws in store.person_draws(person, names).items()
    }


def thinned_values(store: Store, person: Person, count: int) -> np.ndarray:
    """(count, parameters), as a study's methods take them."""
    return np.column_stack(list(thinned_draws(store, person, count, store.study.names).values()))


def in_chunks(person: Person, draws: np.ndarray) -> list[np.ndarray]:
    """The draws to run on all of a person's trials in one go: whole packs of lanes, in little memory."""
    step = WIDTH * max(1, _TRIALS_AT_ONCE // (WIDTH * len(person.wanted)))
    return [draws[start : start + step] for start in range(0, len(draws), step)]


def for_everyone[Result](
    work: Callable[[Person], Result], people: Sequence[Person], jobs: int | None
) -> Iterator[tuple[Person, Result]]:
    """In order, a few people at a time. On threads, so that `work` may be any function of a model's."""
    with ThreadPoolExecutor(min(jobs or usable_cores(), 8)) as pool:
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            some = people[start : start + _PEOPLE_AT_ONCE]
            yield from zip(some, pool.map(work, some), strict=True)
