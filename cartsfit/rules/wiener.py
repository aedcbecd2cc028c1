"""First passage of a Wiener process with unit noise between 0 and `a`, started at `w * a`.

A trial's record has `rt`, `guess`, `status` and `upper`.
"""

import math
from typing import Any

import numpy as np

from cartsfit.lanes import (
    Lanes,
    any_lane,
    by_precision,
    clip,
    exp,
    inline,
    log,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from cartsfit.lanes.compiling import borrowing, subroutine
from cartsfit.lanes.maths import exp_in_range, mills, sin_pi
from cartsfit.lanes.memory import align_stack
from cartsfit.rules.draws import Rule, passage_time
from cartsfit.rules.tally import (
    CENSORED,
    EARLIEST,
    RESPONDED,
    Out,
    begin_trial,
    score_censored,
    score_response,
)

_LATE = 0.4  # in units of a^2: from here on the sine series converges faster than the images
_LATE_SURVIVAL = 0.15  # earlier, because its images cost far more than further sines


@borrowing
def wiener(out: Out, trial: int, drift: Lanes, a: Lanes, w: Lanes, t0: Lanes) -> None:
    """Decide a trial by diffusion. A positive drift, or w over 0.5, favours the upper bound."""
    begin_trial(out, trial, (drift, a, w, t0, 0.0, 0.0, 0.0))
    observed = out.observed[trial]
    time = splat(observed.rt) - t0
    if observed.status == RESPONDED:
        per_time = 1.0 / maximum(time, EARLIEST)
        drift, w = mirrored(splat(drift), splat(w), observed.upper)
        factor, exponent = series(per_time, splat(a), w)
        gap = a * w + drift * maximum(time, EARLIEST)
        score_response(out, trial, time, factor, exponent - 0.5 * gap * gap * per_time)
    elif observed.status == CENSORED:
        score_censored(
            out, trial, where(time <= 0, 0.0, _log_survival(time, splat(drift), splat(a), splat(w)))
        )


@inline
def mirrored(drift: Lanes, w: Lanes, upper: bool) -> tuple[Lanes, Lanes]:
    """The upper bound is the lower bound of the mirror image."""
    side = -1.0 if upper else 1.0
    return drift * side, w * side + upper


@inline
def series(per_time: Lanes, a: Lanes, w: Lanes) -> tuple[Lanes, Lanes]:
    """The density of passage at 0 is factor * exp(exponent - (a w + drift t)^2 / 2t).

    The two series are Feller's (1968).
    """
    per_u = a * a * per_time
    least = by_precision(-60.0, -20.0)  # lower terms add nothing, and their powers would be slow denormals
    below = exp_in_range(maximum(-2.0 * (1.0 + w) * per_u, least))
    above = exp_in_range(clip(-2.0 * (1.0 - w) * per_u, least, 0.0))
    far_images = below * above * ((w + 4.0) * below * below + (w - 4.0) * above * above)
    images = w + (w + 2.0) * below + (w - 2.0) * above + far_images
    factor, exponent = images * a * per_time * sqrt(per_time * (0.5 / math.pi)), splat(0.0)
    late = per_u < 1 / _LATE
    if any_lane(late):
        decay = -0.5 * math.pi**2 / per_u
        sine, cosine = _sine_and_cosine(w)
        q = exp_in_range(maximum(decay, by_precision(-60.0, -10.0)))
        cube = q * q * q
        harmonics = 1.0 + cube * (4.0 * cosine + (12.0 * cosine * cosine - 3.0) * cube * q * q)
        factor = where(late, sine * harmonics * (math.pi / (a * a)), factor)
        exponent = where(late, decay + 0.5 * w * w * per_u, exponent)
    return factor, exponent


@inline
def _sine_and_cosine(w: Lanes) -> tuple[Lanes, Lanes]:
    return sin_pi(minimum(w, 1.0 - w)), sin_pi(0.5 - w)


@subroutine
def _log_survival(time: Lanes, drift: Lanes, a: Lanes, w: Lanes) -> Lanes:
    """log P(no passage yet), on a unit interval with the drift mirrored to point down."""
    align_stack()
    u, pull, w = maximum(time, EARLIEST) / (a * a), -abs(drift) * a, where(drift > 0, 1.0 - w, w)

    sine, cosine = _sine_and_cosine(w)
    previous, harmonics = splat(0.0), splat(0.0)
    for k in range(1, 7):
        wave = (k * math.pi) ** 2
        ends = 1.0 + (1.0 if k % 2 else -1.0) * exp(pull)
        harmonics += k * sine * ends * exp(-0.5 * (wave - math.pi**2) * u) / (pull * pull + wave)
        previous, sine = sine, 2.0 * cosine * sine - previous
    late = log(2 * math.pi * harmonics) - pull * w - 0.5 * (pull * pull + math.pi**2) * u
    if not any_lane(u < _LATE_SURVIVAL):
        return minimum(late, 0.0)

    overshoot = minimum(w + pull * u, 0.0)
    scale = -0.5 * overshoot * overshoot / u
    images = splat(0.0)
    for index in range(10):
        sign = 1.0 if index % 2 else -1.0
        images += sign * _image_mass(sign * w + 2.0 * (index // 2 - 2), u, pull, w, scale)
    return minimum(where(u < _LATE_SURVIVAL, log(images) + scale, late), 0.0)


@inline
def _image_mass(centre: Lanes, u: Lanes, pull: Lanes, w: Lanes, scale: Lanes) -> Any:
    """The part of one Gaussian image that lies between the bounds, over exp(scale)."""
    mean, weight = centre + pull * u, pull * (centre - w) - scale
    mass = where((mean > 0) & (mean <= 1), exp(weight), 0.0)
    for bound in range(2):
        z = (bound - mean) / sqrt(u)
        tail = exp(weight - 0.5 * z * z) * mills(minimum(abs(z), 1e40))
        mass += (1 - 2 * bound) * where(z < 0, -tail, tail)
    return mass


@inline
def draw_wiener(inputs: Any, classes: Any, rng: np.random.Generator) -> tuple[int, float]:
    """The path hops across the widest interval centred on it, whose exit time and side are independent."""
    drift, a, w, time = inputs[0], inputs[1], inputs[2], inputs[3]
    sv, sw, st0 = inputs[4], inputs[5], inputs[6]
    if sv + sw + st0 != 0:
        drift += sv * rng.standard_normal()
        w += min(sw, 2 * w, 2 - 2 * w) * (rng.random() - 0.5)
        time += st0 * rng.random()
    if not math.isfinite(drift + a + w + time):
        return -1, math.nan
    below, above = w * a, (1.0 - w) * a
    while below > 0 and above > 0:
        radius = min(below, above)
        time += radius * radius * _exit_time(rng, abs(drift) * radius)
        hop = radius if rng.random() * (1.0 + math.exp(-2.0 * drift * radius)) < 1.0 else -radius
        below, above = below + hop, above - hop
    return int(above <= 0), time


@inline
def _exit_time(rng: np.random.Generator, drift: float) -> float:
    """The time to leave (-1, 1) from 0: a passage at one end, kept if the path missed the other."""
    while True:
        time = passage_time(rng, drift)
        if time > 40.0:  # kept less than once in 1e18
            continue
        missed, k, term = 0.0, 0, 1.0
        while term > 1e-16:
            missed += -term if k % 2 else term
            k += 1
            term = (2 * k + 1) * math.exp(-2.0 * k * (k + 1) / time)
        if rng.random() < missed:
            return time


WIENER = Rule(7, draw_wiener)
