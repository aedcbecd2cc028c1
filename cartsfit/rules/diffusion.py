"""The diffusion with variability between trials: a normal drift, and a uniform start and non-decision time.

The drift integrates in closed form. The other two take Gauss-Legendre panels, whose widths each lane sets
from its own integrand's slope and curvature, so that no chain's result depends on the others in its pack.
Densities are pairs that stand for factor * exp(exponent), which cannot underflow.
"""

import math
from typing import NamedTuple

from numpy.polynomial.legendre import leggauss

from cartsfit.lanes import Lanes, any_lane, by_precision, clip, log, maximum, minimum, splat, sqrt, where
from cartsfit.lanes.compiling import borrowing, inline, subroutine
from cartsfit.lanes.maths import exp_in_range
from cartsfit.lanes.memory import align_stack
from cartsfit.rules.tally import (
    CENSORED,
    EARLIEST,
    RESPONDED,
    Out,
    begin_trial,
    score_censored,
    score_response,
)
from cartsfit.rules.wiener import mirrored, series, wiener


class Panel(NamedTuple):
    points: tuple[tuple[float, float], ...]  # on (0, 1), with their weights
    reach: float  # the change in the integrand's log that they can follow


def _panel(order: int, reach: float) -> Panel:
    points = zip(*leggauss(order), strict=True)
    return Panel(tuple((float(node + 1) / 2, float(weight) / 2) for node, weight in points), reach)


_STARTS, _ROUGH_STARTS = _panel(5, 7.0), _panel(3, 6.0)
_TIMES, _ROUGH_TIMES = _panel(6, 8.5), _panel(4, 9.0)
_MOST_PANELS = 64


class Process(NamedTuple):
    """On its way to the lower bound."""

    drift: Lanes
    variance: Lanes  # of the drift
    a: Lanes
    lowest: Lanes  # the start, as a share of a
    width: Lanes  # of the starts


@borrowing
def diffusion(
    out: Out, trial: int, v: Lanes, a: Lanes, w: Lanes, t0: Lanes, sv: Lanes, sw: Lanes, st0: Lanes
) -> None:
    """`wiener` with a drift of SD sv, a start within w ± sw / 2, and a non-decision time up to t0 + st0.

    Starts that would pass a bound are narrowed, about w, until they touch it.
    """
    if not any_lane(splat(sv) + sw + st0 > 0):
        wiener(out, trial, v, a, w, t0)
        return
    begin_trial(out, trial, (v, a, w, t0, sv, sw, st0))
    observed = out.observed[trial]
    time = splat(observed.rt) - t0
    # A range too short for a float to resolve counts as one that is just long enough.
    latest = maximum(time, 2 * EARLIEST)
    lag = maximum(st0, by_precision(1e-8, 1e-3) * latest)
    if observed.status == RESPONDED:
        process = _toward(observed.upper, v, a, w, sv, sw)
        if any_lane(splat(st0) > 0):
            factor, exponent = _over_times(process, latest - lag, latest, False)
            factor /= lag
        else:
            factor, exponent = _over_starts(process, latest)
        score_response(out, trial, time, factor, exponent)
    elif observed.status == CENSORED:
        # A decision is late for some non-decision times from latest - lag on, and for all after latest.
        survival = splat(0.0), splat(-math.inf)
        for upper in (False, True):
            process = _toward(upper, v, a, w, sv, sw)
            survival = _sum(survival, _over_times(process, latest - lag, latest, True))
            survival = _sum(survival, _over_times(process, latest, splat(math.inf), False))
        score_censored(out, trial, where(time <= 0, 0.0, minimum(log(survival[0]) + survival[1], 0.0)))


@inline
def _toward(upper: bool, v: Lanes, a: Lanes, w: Lanes, sv: Lanes, sw: Lanes) -> Process:
    drift, w = mirrored(splat(v), splat(w), upper)
    width = minimum(sw, 2.0 * minimum(w, 1.0 - w))
    return Process(drift, splat(sv) * sv, splat(a), w - 0.5 * width, width)


@inline
def _floored_exp(exponent: Lanes) -> Lanes:
    return exp_in_range(maximum(exponent, by_precision(-200.0, -30.0)))


@inline
def _sum(one: tuple[Lanes, Lanes], other: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    ratio, leads = _floored_exp(-abs(one[1] - other[1])), one[1] > other[1]
    return where(leads, one[0] + ratio * other[0], ratio * one[0] + other[0]), maximum(one[1], other[1])


@subroutine
def _over_starts(process: Process, time: Lanes) -> tuple[Lanes, Lanes]:
    """The density of a decision time, averaged over drifts and starts."""
    align_stack()
    drift, variance, a, lowest, width = process
    per_time = 1.0 / time
    per_sd = sqrt(per_time / (1.0 + variance * time))  # of the path's position, were there no bounds
    thinning = per_sd * sqrt(time)
    first = (a * lowest + drift * time) * per_sd
    if not any_lane(width > 0):
        factor, exponent = series(per_time, a, lowest)
        return factor * thinning, exponent - 0.5 * first * first

    # The integrand is nearly exp(-z^2 / 2), where z = first + span * share. Far from its peak it is dropped.
    span = maximum(a * width * per_sd, 1e-15)
    per_span = 1.0 / span
    peak = clip(-first * per_span, 0.0, 1.0)
    least = first + span * peak
    reach = per_span * (sqrt(least * least + by_precision(40.0, 22.0)) - abs(least))
    share, end = maximum(peak - reach, 0.0), minimum(peak + reach, 1.0)
    per_u = a * a * per_time
    near_other_bound = where((1.0 - lowest - width) * per_u < by_precision(8.0, 4.0), 2.0 * per_u, 0.0)
    panel = by_precision(_STARTS, _ROUGH_STARTS)
    widest = panel.reach / (span * (abs(least) + 2.0) + width * maximum(near_other_bound, math.pi))
    widest = maximum(widest, (end - share) * (1 / _MOST_PANELS))

    total, scale = splat(0.0), where(per_u < 1.0, -0.5 * math.pi**2 / per_u, 0.0)
    for _ in range(_MOST_PANELS):
        step = minimum(end - share, widest)
        for node, weight in panel.points:
            at = share + step * node
            factor, exponent = series(per_time, a, lowest + width * at)
            rise = span * (at - peak)
            total += weight * step * factor * _floored_exp(exponent - scale - rise * (least + 0.5 * rise))
        share = minimum(share + widest, end)
        if not any_lane(share < end):
            break
    return total * thinning, scale - 0.5 * least * least


@subroutine
def _over_times(process: Process, first: Lanes, last: Lanes, ramp: bool) -> tuple[Lanes, Lanes]:
    """The density's integral from first to last. With `ramp`, its weight rises from 0 to 1 between them.

    Panels in log time go outward from near the peak, until the integrand has died away.
    """
    align_stack()
    drift, _, a, lowest, width = process
    panel, earliest = by_precision(_TIMES, _ROUGH_TIMES), maximum(first, EARLIEST)
    mode = maximum(a * a * (lowest + 0.5 * width) / sqrt(a * a * drift * drift + math.pi**2), EARLIEST)
    origin = where(earliest > 0.4 * mode, earliest, where(last < 1.5 * mode, last, mode))
    total = splat(0.0), splat(by_precision(-1e300, -1e38))
    for side in (-1.0, 1.0):
        left, edge = log(last / origin if side > 0 else origin / earliest), origin
        for _ in range(_MOST_PANELS):
            if not any_lane(left > 0):
                break
            step, factor, exponent = minimum(left, panel.reach / _roughness(process, edge)), left, left
            for node, weight in panel.points:
                time = edge * exp_in_range(side * node * step)
                factor, exponent = _over_starts(process, time)
                factor *= time * ((time - first) / (last - first) if ramp else splat(1.0))
                total = _sum(total, (weight * step * factor, where(step > 0, exponent, total[1])))
            matters = factor * _floored_exp(exponent - total[1]) > by_precision(3e-6, 3e-4) * total[0]
            left, edge = where(matters, left - step, 0.0), edge * exp_in_range(side * step)
    return total


@inline
def _roughness(process: Process, time: Lanes) -> Lanes:
    """How fast the density's log changes with log time, by its slope and its curvature."""
    drift, variance, a, lowest, width = process
    distance = clip(-drift * time, a * lowest, a * (lowest + width))
    gap, per_time, kept = distance + drift * time, 1.0 / time, 1.0 / (1.0 + variance * time)
    decay = 0.5 * math.pi**2 * time / (a * a)
    slope = gap * kept * (gap * per_time * (1.0 - 0.5 * kept) - drift) - decay
    curvature = 0.5 * kept * (distance * distance * per_time + drift * drift * time * kept) + decay
    return abs(slope) + 2.0 * sqrt(curvature) + 1.5
