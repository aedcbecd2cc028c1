"""A manageable number of a person's stored draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cartsfit.lanes import WIDTH
from cartsfit.posterior.summaries import spread_evenly

if TYPE_CHECKING:
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

_TRIALS_AT_ONCE = 2**17


def thinned_draws(store: Store, person: Person, count: int) -> dict[str, np.ndarray]:
    """`count` of the person's draws; the same ones for everyone in a unit, who are fitted jointly."""
    return {name: spread_evenly(draws.ravel(), count) for name, draws in store.person_draws(person).items()}


def thinned_values(store: Store, person: Person, count: int) -> np.ndarray:
    """(count, parameters), as a study's methods take them."""
    draws = thinned_draws(store, person, count)
    return np.column_stack([draws[name] for name in store.study.names])


def in_chunks(person: Person, draws: np.ndarray) -> list[np.ndarray]:
    """The draws to run on all of a person's trials in one go: whole packs of lanes, in little memory."""
    step = WIDTH * max(1, _TRIALS_AT_ONCE // (WIDTH * len(person.wanted)))
    return [draws[start : start + step] for start in range(0, len(draws), step)]
