"""The `rt` column: its unit, and values that cannot be response times."""

import numpy as np

from cartsfit.spec.priors import Floats
from cartsfit.trials.cells import how_to_map
from cartsfit.trials.ordering import Sequenced
from cartsfit.trials.source import Source

# Nobody's usual response takes over 50 seconds, or under 50 milliseconds.
SLOWEST_USUAL = 50


def in_seconds(source: Source, rt: Floats, found: Sequenced) -> None:
    """Convert `rt` in place."""
    _check_unit(source, rt, found)
    if (rt <= 0).any():
        if source.has("response"):
            # Task programs log a timeout's RT as 0 or -1.
            rt[(rt <= 0) & source.cells("response").empty()[found.rows]] = np.nan
        if (negative := np.flatnonzero(rt < 0)).size:
            value = f"{rt[negative[0]]:g}"
            fix = how_to_map("rt", value)
            raise source.error(int(found.rows[negative[0]]), "rt", f"{value} is negative. {fix}")
    if source.data.rt_unit == "ms":
        rt /= 1000


def _check_unit(source: Source, rt: Floats, found: Sequenced) -> None:
    """Person by person, because files from two versions of a task may differ. Screening finds odd blocks."""
    in_ms = source.data.rt_unit == "ms"
    timed = rt > 0
    odd = timed & ((rt > SLOWEST_USUAL) != in_ms)
    odds, all_timed = (
        np.add.reduceat(each, found.person_starts[:-1], dtype=np.int64) for each in (odd, timed)
    )
    if not (wrong := odds > 0.9 * all_timed).any():
        return
    start = found.person_starts[np.argmax(wrong)]
    index = start + np.argmax(odd[start:])
    unit, key = ("seconds", "s") if in_ms else ("milliseconds", "ms")
    problem = (
        f"RTs such as {rt[index]:g} are plainly in {unit}: set data.rt_unit to {key}"
        if wrong[all_timed > 0].all()
        else f"this person's RTs, such as {rt[index]:g}, are plainly in {unit} and others' are not."
        " data.rt_unit holds for everyone: convert them, or exclude the person"
    )
    raise source.error(int(found.rows[index]), "rt", problem)
