"""Stretches of one person's RTs that are in another unit than the rest."""

from itertools import pairwise

import numpy as np

from cartsfit.trials.records import Mask, Person, some_of
from cartsfit.trials.response_times import SLOWEST_USUAL

FASTEST_USUAL = 0.02  # seconds; a key that is held down repeats no faster
LEAST_RUN = 6  # of odd RTs in a row, where they fill no block


def other_unit(person: Person, segment: str | None) -> str | None:
    """A change of unit covers a stretch of trials. A lone 60 s is a pause, which a guess explains."""
    rt = person.columns["rt"]
    timed = person.wanted & (rt > 0)
    for odd, how in ((rt > SLOWEST_USUAL, "long"), (rt < FASTEST_USUAL, "short")):
        odd = odd & timed
        # Short runs of very fast RTs are key bounces.
        least_run = LEAST_RUN if how == "long" else 3 * LEAST_RUN
        if odd.sum() > 1 and (
            where := _blocks(person, odd, timed, segment) or _runs(person, odd, timed, least_run)
        ):
            return f"has RTs in another unit in {where} ({np.median(rt[odd]):.3g} s is far too {how})"
    return None


def _blocks(person: Person, odd: Mask, timed: Mask, segment: str | None) -> str:
    odds, totals = (np.add.reduceat(each, person.starts[:-1], dtype=np.int64) for each in (odd, timed))
    filled = np.flatnonzero((2 * odds > totals) & (odds > 1))
    if not filled.size:
        return ""
    if not person.segment_labels:
        return _runs(person, odd, timed, LEAST_RUN) or "most trials"
    return f"{segment} {some_of([person.segment_labels[index] for index in filled.tolist()])}"


def _runs(person: Person, odd: Mask, timed: Mask, least: int) -> str:
    rows, odd = person.rows[timed], odd[timed]
    edges = [0, *(np.flatnonzero(np.diff(odd)) + 1), len(odd)]
    return some_of(
        [
            f"{stop - start:,} trials from {person.origins.place(rows[start])}"
            for start, stop in pairwise(edges)
            if odd[start] and stop - start >= least
        ],
        most=3,
    )
