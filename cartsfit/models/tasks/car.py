"""The continuous associative recognition (CAR) task: its sequences, and what each trial in one is."""

from bisect import bisect
from collections import Counter
from itertools import accumulate, pairwise, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.models.tasks.base import Codes, Task
from cartsfit.models.tasks.labels import CAR_LEVELS
from cartsfit.trials import Column, Person, Source

ITEMS = (Column("item_a", pool="item"), Column("item_b", pool="item"))
RESPONSES = ("new", "old")
RT_MIN = 0.35  # seconds; the lab's own, for every model of these trials
STRENGTHS = ("weak", "medium", "strong")
PAIRS_PER_STRENGTH = 4
SHOWINGS = 4
ITEMS_PER_BLOCK = 2 * PAIRS_PER_STRENGTH * len(STRENGTHS)
TRIALS_PER_BLOCK = SHOWINGS * PAIRS_PER_STRENGTH * len(STRENGTHS)
# How much likelier a repeat is to come next than a first showing: this gives the task's lags.
REPEAT_WEIGHT = 2.5
DESCRIBED = (
    *("pair_type", "strength", "strength_level", "repetition"),
    *("new", "recombined", "intact", "intact2", "after_recombination"),
)
DERANGEMENTS = tuple(
    order
    for order in permutations(range(PAIRS_PER_STRENGTH))
    if all(place != pair for place, pair in enumerate(order))
)


class CarTask(Task):
    columns = ITEMS
    segment = "block"
    rt_min = RT_MIN
    cells = (("strength", "pair_type"),)
    level_labels = CAR_LEVELS

    @staticmethod
    def fits(source: Source) -> bool:
        if not all(source.has(column.name) for column in ITEMS):
            return False
        if not source.has("response"):
            return not source.has("correct")
        return any(label.casefold() in RESPONSES for label in source.distinct("response"))

    def __init__(self, source: Source, responses: tuple[str, ...] | None, planned: bool) -> None:
        self.responses = tuple(label.casefold() for label in responses or RESPONSES)
        if sorted(self.responses) != sorted(RESPONSES):
            raise InputError("options.responses: those of CAR trials are new and old")

    def calls(self, person: Person) -> dict[str, Codes]:
        return {
            "matches": np.array([self.responses.index(each) for each in RESPONSES])[
                describe(person)["intact"]
            ]
        }

    def describe(self, person: Person) -> dict[str, NDArray[Any]]:
        return describe(person)


def draw_design(rng: np.random.Generator, blocks: int) -> dict[str, NDArray[Any]]:
    """One person's trials, with fresh items in every block."""
    items = np.concatenate([_draw_block(rng) + block * ITEMS_PER_BLOCK for block in range(blocks)])
    names = np.array([f"item{number + 1:03d}" for number in range(blocks * ITEMS_PER_BLOCK)])
    return {
        "block": np.repeat(np.arange(1, blocks + 1), TRIALS_PER_BLOCK),
        "trial": np.tile(np.arange(1, TRIALS_PER_BLOCK + 1), blocks),
        "item_a": names[items[:, 0]],
        "item_b": names[items[:, 1]],
    }


def _draw_block(rng: np.random.Generator) -> NDArray[np.int64]:
    """Interleave the showings at random, each after both of its items' earlier ones."""
    waiting = []
    for strength in range(len(STRENGTHS)):
        left = range(2 * PAIRS_PER_STRENGTH * strength, 2 * PAIRS_PER_STRENGTH * (strength + 1), 2)
        partners = DERANGEMENTS[rng.integers(len(DERANGEMENTS))]
        for showing in range(SHOWINGS):
            order = partners if showing == strength + 1 else range(PAIRS_PER_STRENGTH)
            waiting += [(showing, a, left[pair] + 1) for a, pair in zip(left, order, strict=True)]
    shown = [0] * ITEMS_PER_BLOCK
    trials = []
    while waiting:
        due = [(showing, a, b) for showing, a, b in waiting if shown[a] == shown[b] == showing]
        odds = list(accumulate(REPEAT_WEIGHT if showing else 1 for showing, _, _ in due))
        showing, a, b = due[bisect(odds, rng.random() * odds[-1])]
        waiting.remove((showing, a, b))
        shown[a] += 1
        shown[b] += 1
        trials.append((a, b))
    return np.array(trials)


def describe(person: Person) -> dict[str, NDArray[Any]]:
    """The design columns of any sequence of pairs. Sides do not matter, and each block starts afresh."""
    pairs = list(zip(person.columns["item_a"].tolist(), person.columns["item_b"].tolist(), strict=True))
    rows = [row for start, stop in pairwise(person.starts) for row in _describe_block(pairs[start:stop])]
    repetition, recombined, after_recombination, level = np.array(rows, dtype=np.int64).reshape(-1, 4).T
    intact = (repetition > 0).astype(np.int64)
    repeated = np.char.add("intact", repetition.astype("U9"))
    return {
        "pair_type": np.where(intact, repeated, np.where(recombined, "recombined", "new")),
        "strength": np.array(STRENGTHS)[level],
        "strength_level": level,
        "repetition": repetition,
        "new": 1 - intact - recombined,
        "recombined": recombined,
        "intact": intact,
        "intact2": (repetition == 2).astype(np.int64),
        "after_recombination": after_recombination,
    }


def accuracy(person: Person, response: NDArray[Any]) -> NDArray[np.float64]:
    """`old` (code 1) is correct for an intact pair, and `new` for any other."""
    return np.where(response < 0, np.nan, response == describe(person)["intact"])


def _describe_block(pairs: list[tuple[int, int]]) -> list[tuple[int, bool, bool, int]]:
    """For each trial: repetition, whether it is recombined, whether it follows a recombination, strength."""
    showings: Counter[frozenset[int]] = Counter()
    seen: set[int] = set()
    ever_recombined: set[int] = set()
    # An item's strength is the number of its intact showings before it is first recombined.
    strength: Counter[int] = Counter()
    rows = []
    for pair in map(frozenset, pairs):
        repetition = showings[pair]
        recombined = repetition == 0 and pair <= seen
        rows.append((repetition, recombined, not pair.isdisjoint(ever_recombined)))
        if recombined:
            ever_recombined |= pair
        elif repetition:
            strength.update(pair - ever_recombined)
        showings[pair] += 1
        seen |= pair
    strongest = len(STRENGTHS) - 1
    return [(*row, min(strength[a], strength[b], strongest)) for row, (a, b) in zip(rows, pairs, strict=True)]
