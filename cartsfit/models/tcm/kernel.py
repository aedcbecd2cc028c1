"""The temporal context model's recursion.

Learning adds a multiple of the context to every row of M, which done literally costs items^2 a trial. But
between showings a context unit only decays, by a factor common to all. So the context is kept as
`scale * context`, and M as

    M[row, unit] = learned[row] * context[unit] - owed[unit, row]

where `learned` sums each row's steps times the scale, and `owed` takes back what a unit's increase would
otherwise add to earlier learning. A trial then touches two rows and two columns. `predicted` is M t.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cartsfit.lanes import Lanes, any_lane, by_precision, clip, inline, maximum, splat, sqrt, where, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.maths import exp_in_range
from cartsfit.rules.kernel import Recursion
from cartsfit.rules.tally import Out, on_trial, record
from cartsfit.rules.wiener import wiener

# The difference above loses digits as the scale shrinks, so below this it is folded back in.
_LEAST_SCALE, _LEAST_ROUGH_SCALE = 1e-4, 1e-3
_LEAST_KEPT, _LEAST_ROUGH_KEPT = 1e-8, 1e-3
# Every so many trials, lanes that are near that fold too, since together they cost no more than one.
_FOLD_EVERY, _NEAR = 16, 30.0


@inline
def prediction_error(p: Any, shown: float, predicted: Lanes) -> Lanes:
    error = shown - clip(predicted, 0.0, 1.0)
    return error * (p.alpha if shown else p.alpha * p.kappa)  # only an item not shown can be over-predicted


def recursion_with(learning: Callable[[Any, float, Lanes], Lanes]) -> Recursion:
    """The recursion in which each item's row of M gains learning(p, f[item], (M t)[item]) times t."""

    def recursion(p: Any, trials: Any, out: Out) -> None:
        size, rows = np.int64(trials[-1].units), np.int64(trials[0].rows)
        context, owed, learned, predicted = zeros(size), zeros(size, rows), zeros(rows), zeros(rows)
        context[0], scale, per_tau = 1.0, splat(1.0), 1.0 / p.tau
        # An item has a row only from its first showing to its last. The rows in use are live[:living].
        row_of, live, living, units = np.empty(size, np.uint16), np.arange(rows).astype(np.uint16), 0, 1
        least_scale = by_precision(_LEAST_SCALE, _LEAST_ROUGH_SCALE)
        least_kept = by_precision(_LEAST_KEPT, _LEAST_ROUGH_KEPT)

        for i in range(len(trials)):
            trial, now = trials[i], on_trial(p, out, i)
            for item in range(units, trial.units):
                row_of[item] = live[living]
                _clear(live[living], units, owed, learned, predicted)
                living += 1
            a, b = trial.a, trial.b
            row_a, row_b = row_of[a], row_of[b]
            both = context[a] + context[b]
            readout = scale * both
            familiarity = now.lambda_ * (1.0 - exp_in_range(maximum(-readout * per_tau, -60.0)))
            match, distance = splat(0.0), splat(0.0)
            for unit in range(units if min(a, b) < units else 0):
                of_a = learned[row_a] * context[unit] - owed[unit, row_a]
                of_b = learned[row_b] * context[unit] - owed[unit, row_b]
                match += of_a * of_b
                distance += (of_a - of_b) * (of_a - of_b)
            mismatch = now.gamma * sqrt(distance)
            drift = familiarity + match - mismatch - now.nu
            wiener(out, i, drift, now.a, now.w, now.t0)
            record(out, i, (drift, familiarity, match, mismatch))

            units = trial.units
            for row, last in ((row_a, trial.last_a), (row_b, trial.last_b)):
                if last:
                    living = _release(live, living, row)

            rate = p.rho * exp_in_range(-readout)
            kept, entering = maximum(1.0 - rate, least_kept), rate * (0.5 if a == b else math.sqrt(0.5))
            length = sqrt(kept * kept + rate * rate + 2.0 * kept * entering * readout)
            due = scale * kept < least_scale * (1.0 if i % _FOLD_EVERY else _NEAR)
            if any_lane(due):
                _fold(due, scale, context[:units], owed, learned, live[:living])
                scale, both = where(due, 1.0, scale), where(due, readout, both)
            shared = 1.0 / (length * scale * kept)
            increase, per_length = entering * length * shared, scale * kept * shared
            kept, entering = kept * per_length, entering * per_length

            for place in range(living):
                row = live[place]
                step = learning(p, (row == row_a) + (row == row_b), predicted[row])
                total = learned[row] + step * scale
                to_pair = total * both - owed[a, row] - owed[b, row]
                learned[row], predicted[row] = total, kept * (predicted[row] + step) + entering * to_pair
                owed[a, row] += increase * total
                owed[b, row] += increase * total
            context[a] += increase
            context[b] += increase
            scale *= kept

    return recursion


@borrowing
def _clear(row: int, units: int, owed: Any, learned: Any, predicted: Any) -> None:
    learned[row], predicted[row] = 0.0, 0.0
    for unit in range(units):
        owed[unit, row] = 0.0


@borrowing
def _release(live: Any, living: int, row: int) -> int:
    last = live[living - 1]
    for place in range(living):
        live[place] = last if live[place] == row else live[place]
    live[living - 1] = row
    return living - 1


@borrowing
def _fold(due: Any, scale: Lanes, context: Any, owed: Any, learned: Any, rows: Any) -> None:
    """Only the lanes that are due, so that no chain's rounding depends on its neighbours."""
    for unit in range(len(context)):
        folded = where(due, context[unit], 0.0)
        for row in rows:
            owed[unit, row] -= learned[row] * folded
        context[unit] *= where(due, scale, 1.0)
    for row in rows:
        learned[row] = where(due, 0.0, learned[row])
