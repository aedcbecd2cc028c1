"""The `rt` column: its unit, and values that cannot be response times."""

import numpy as np

from cartsfit.spec.priors import Floats
from cartsfit.trials.ordering import Sequenced
from cartsfit.trials.source import Source

# Nobody's usual response takes over 50 seconds, or under 50 milliseconds.
SLOWEST_USUAL = 50


def in_seconds(source: Source, rt: Floats, found: Sequenced) -> None:
    """Convert `rt` in place."""
    if (rt <= 0).any():
        if source.has("response"):
            # Task programs log a timeout's RT as 0 or -1.
            rt[(rt <= 0) & source.cells("response").empty()[found.rows]] = np.nan
        if (rt < 0).any():
            _drop_signs(source, rt, found)
    _check_unit(source, rt, found)
    if source.data.rt_unit == "ms":
        rt /= 1000


def _drop_signs(source: Source, rt: Floats, found: Sequenced) -> None:
    """HDDM and others mark one of two responses by a negative RT. A sign that says no more can go."""
    negative, positive = rt < 0, rt > 0
    is_code = len(np.unique(rt[negative])) == 1
    for name in () if is_code else filter(source.has, ("response", "correct")):
        codes = source.cells(name).distinct.index[found.rows]
        if len(marked := np.unique(codes[negative])) == 1 and marked[0] not in codes[positive]:
            np.abs(rt, out=rt)
            source.notes.append(f"RTs are read without their signs, which only repeat {name!r}.")
            return
    value = f"{rt[negative][0]:g}"
    advice = (
        "If the sign codes the response, save RTs without it, and the response in a column of its own."
        " Save an anticipation's RT as 0, which leaves it unscored"
    )
    if is_code and rt[negative][0].is_integer():
        advice = f"If it means no RT, write {{empty: [{value}]}} in data.values.rt"
        if source.has("response"):
            advice += (
                ". Its response then needs to be empty too, for a timeout, or else unscored by"
                " data.score_where: missing(response) or not missing(rt)"
            )
    raise source.error(int(found.rows[negative.argmax()]), "rt", f"{value} is negative. {advice}")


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
