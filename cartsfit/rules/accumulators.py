"""When one accumulator of a race arrives. It starts uniformly on (0, A), and its threshold is B + A.

Each kind takes (clock, v, B, A, sv) and gives a Passage.
"""

import math
from typing import NamedTuple

import numpy as np

from cartsfit.lanes import LOG_SQRT_2PI, Lanes, any_lane, by_precision, clip, maximum, splat, sqrt, where
from cartsfit.lanes.compiling import inline, subroutine
from cartsfit.lanes.maths import exp_in_range, mills
from cartsfit.lanes.memory import align_stack
from cartsfit.rules.draws import passage_time
from cartsfit.rules.tally import EARLIEST

_PEAK = math.exp(-LOG_SQRT_2PI)  # of the normal density


class Clock(NamedTuple):
    """A decision time, in the forms that accumulators with the same t0 can share."""

    root: Lanes
    per_root: Lanes
    rate: Lanes  # 1 / time, and 0 until the accumulator starts


@inline
def clock_at(time: Lanes) -> Clock:
    root = sqrt(maximum(time, by_precision(EARLIEST, 1e-8)))
    per_root = 1.0 / root
    return Clock(root, per_root, where(time <= 0, 0.0, per_root * per_root))


class Passage(NamedTuple):
    """With e = exp(exponent), the density is e * factor and the survival base - e * tail."""

    exponent: Lanes
    factor: Lanes
    base: Lanes
    tail: Lanes


@inline
def wald(clock: Clock, v: Lanes, B: Lanes, A: Lanes, sv: Lanes) -> Passage:
    """A diffusion with unit noise from a fixed start. A negative drift counts as 0."""
    bound, travel = B * clock.per_root, maximum(v, 0.0) * clock.root
    z, factor = bound - travel, bound * clock.rate * _PEAK
    return Passage(-0.5 * z * z, factor, where(z > 0, 1.0, 0.0), mills(bound + travel) + _signed_mills(z))


@inline
def started_wald(clock: Clock, v: Lanes, B: Lanes, A: Lanes, sv: Lanes) -> Passage:
    return _started_wald(clock, v, B, A) if any_lane(A > 0) else wald(clock, v, B, A, sv)


@subroutine
def _started_wald(clock: Clock, v: Lanes, B: Lanes, A: Lanes) -> Passage:
    align_stack()
    travel = maximum(v * clock.root, by_precision(2e-8, 1e-3))  # the reflected paths' share is divided by it
    exponent, flux, base, tail, reflected = _over_starts(B * clock.per_root, A * clock.per_root, travel)
    return Passage(exponent, flux * clock.rate, base, tail + reflected)


@subroutine
def ballistic(clock: Clock, v: Lanes, B: Lanes, A: Lanes, sv: Lanes) -> Passage:
    """A straight line, whose slope is normal(v, sv) cut at 0 (Brown & Heathcote 2008)."""
    align_stack()
    per_sv = 1.0 / sv
    travel, scale = v * per_sv, clock.per_root * clock.per_root * per_sv
    exponent, flux, base, tail, _ = _over_starts(B * scale, A * scale, travel)
    cut, cut_exponent = mills(abs(travel)), -0.5 * travel * travel  # the lesser side of a slope of 0
    per_kept = 1.0 / where(travel < 0, cut, 1.0 - cut * _below_one(cut_exponent))
    early = base >= 1.0
    tail += where(early, 0.0, cut * _below_one(cut_exponent - exponent))
    return Passage(
        exponent - where(travel < 0, cut_exponent, 0.0),
        flux * clock.rate * per_kept,
        where(early, 1.0, base * per_kept),
        tail * per_kept,
    )


@inline
def _below_one(exponent: Lanes) -> Lanes:
    return exp_in_range(clip(exponent, by_precision(-200.0, -30.0), 0.0))


@inline
def _signed_mills(z: Lanes) -> Lanes:
    """The normal tail above z is exp(-z^2 / 2) times this, plus 1 unless z > 0."""
    tail = mills(abs(z))
    return where(z > 0, tail, -tail)


@inline
def _over_starts(bound: Lanes, width: Lanes, travel: Lanes) -> tuple[Lanes, ...]:
    """Averages over distances d from bound to bound + width, with z = d - travel. All are in SDs of the path.

    They are (exponent, flux, base, tail, reflected). With e = exp(exponent), d phi(z) averages to e * flux,
    Phi(z) to base - e * tail, and exp(2 d travel) Phi(-d - travel) to e * reflected.
    """
    z = bound + 0.5 * width - travel
    narrow = width * maximum(abs(z), 1.0) < by_precision(
        0.03, 0.4
    )  # where the closed forms lose their digits
    wide = _by_integrals(bound, width, travel)
    if not any_lane(narrow):
        return wide
    near = _by_expansion(bound + 0.5 * width, width * width * (1 / 24), travel)
    return (
        where(narrow, near[0], wide[0]),
        where(narrow, near[1], wide[1]),
        where(narrow, near[2], wide[2]),
        where(narrow, near[3], wide[3]),
        where(narrow, near[4], wide[4]),
    )


@inline
def _by_expansion(middle: Lanes, bend: Lanes, travel: Lanes) -> tuple[Lanes, ...]:
    """Each is its value in the middle, plus `bend` times its second derivative."""
    z = middle - travel
    flux = _PEAK * (middle + bend * (middle * (z * z - 1.0) - 2.0 * z))
    reflected = mills(middle + travel)
    reflected += bend * (4.0 * travel * travel * reflected + _PEAK * (z - 2.0 * travel))
    return -0.5 * z * z, flux, where(z > 0, 1.0, 0.0), _signed_mills(z) + _PEAK * bend * z, reflected


@inline
def _by_integrals(bound: Lanes, width: Lanes, travel: Lanes) -> tuple[Lanes, ...]:
    first, per_width = bound - travel, 1.0 / width
    ahead = clip(-first, 0.0, width)  # from the first z to the one nearest 0
    least = first + ahead
    straddles = where((first <= 0) & (first + width > 0), 1.0, 0.0)
    flux, tail, reflected = travel * straddles, splat(0.0), straddles
    for end in range(2):
        distance, rise = bound + end * width, end * width - ahead
        z, height = first + end * width, (1.0 - 2.0 * end) * _below_one(-rise * (least + 0.5 * rise))
        above = _signed_mills(z)
        # The tail's own integral. Far out, the difference would be all rounding.
        excess = where(abs(z) < by_precision(100.0, 6.0), _PEAK - z * above, _PEAK / (z * z + 3.0))
        flux += height * (excess + distance * above)
        tail += height * excess
        reflected += height * (above - mills(distance + travel))
    base = where(first > 0, 1.0, maximum(first + width, 0.0) * per_width)
    return (
        -0.5 * least * least,
        flux * per_width,
        base,
        tail * per_width,
        reflected * per_width / (2.0 * travel),
    )


@inline
def draw_arrival(rng: np.random.Generator, v: float, B: float, A: float, sv: float) -> float:
    """The decision time of a ballistic accumulator or, where sv is 0, of a Wald."""
    distance = B + A * rng.random() if A != 0 else B
    if sv == 0:
        return distance**2 * passage_time(rng, distance * np.maximum(v, 0.0))
    return distance / (sv * _normal_excess(rng, -v / sv))


@inline
def _normal_excess(rng: np.random.Generator, cut: float) -> float:
    """How far above `cut` a standard normal is, given that it is (Robert 1995)."""
    if not math.isfinite(cut):
        return math.nan
    while cut < 0:
        excess = rng.standard_normal() - cut
        if excess > 0:
            return excess
    best = 2.0 / (cut + math.hypot(cut, 2.0))  # the best exponential proposal has the rate cut + best
    while True:
        excess = rng.standard_exponential() / (cut + best)
        if rng.random() <= math.exp(-0.5 * (excess - best) ** 2):
            return excess
