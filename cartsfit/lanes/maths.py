"""Elementary functions on lanes, since numba ships no vector maths. Most also run on NumPy arrays.

Relative errors are under 1e-10 on exact lanes, and under 1e-4 on rough ones.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from cartsfit.lanes.compiling import INLINE_OPTIONS, inline
from cartsfit.lanes.polynomials import (
    exp_near_zero,
    log_series,
    mills_denominator,
    mills_numerator,
    sine_series,
)
from cartsfit.lanes.precision import ROUGH, LanesType, by_precision, lanes_type
from cartsfit.lanes.vector import Lanes, primitive, splat, where

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
_LN2 = math.log(2)


def words(value: int, lanes: LanesType) -> ir.Constant:
    return lanes.words([value] * lanes.width)


def bits_of(value: float, lanes: LanesType) -> int:
    return int(lanes.real(value).view(f"i{lanes.bits // 8}"))


def _emit_scale(builder: ir.IRBuilder, x: ir.Value, rounded: ir.Value) -> ir.Value:
    lanes = lanes_type()
    shifted = builder.shl(builder.bitcast(rounded, lanes.words), words(np.finfo(lanes.real).nmant, lanes))
    return builder.bitcast(builder.add(builder.bitcast(x, lanes.words), shifted), lanes.reals)


def _emit_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    lanes = lanes_type()
    places, bias = np.finfo(lanes.real).nmant, np.finfo(lanes.real).maxexp
    offset = words((bias << places) - bits_of(math.sqrt(0.5), lanes), lanes)
    biased = builder.lshr(builder.add(builder.bitcast(x, lanes.words), offset), words(places, lanes))
    return builder.bitcast(builder.add(biased, words(bits_of(1.5 * 2**places, lanes) - bias, lanes)), x.type)


def _emit_mantissa(builder: ir.IRBuilder, x: ir.Value, rounded: ir.Value) -> ir.Value:
    return _emit_scale(builder, x, builder.neg(builder.bitcast(rounded, lanes_type().words)))


@inline
def _rounder() -> float:
    """Adding it leaves the nearest integer in a float's low bits. AVX2 has no such conversion for doubles."""
    return by_precision(1.5 * 2**52, 1.5 * 2**23)


# The powers here are integers plus the rounder. x over 2 to its own power lies between sqrt(1/2) and sqrt(2).
_power_of = primitive(_emit_exponent)
_times_power_of_two, _over_power_of_two = primitive(_emit_scale, 2), primitive(_emit_mantissa, 2)


@inline
def maximum(x: Lanes, low: Lanes) -> Lanes:
    """A NaN in the first argument stays NaN, here and in `minimum`."""
    return where(splat(x) < low, low, x)


@inline
def minimum(x: Lanes, high: Lanes) -> Lanes:
    return where(splat(x) > high, high, x)


@inline
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return minimum(maximum(x, low), high)


@inline
def exp_in_range(x: Lanes) -> Lanes:
    """exp(x) for a caller who knows that |x| <= 700, or 86 on rough lanes."""
    rounded = x * (1 / _LN2) + _rounder()
    return _times_power_of_two(exp_near_zero(x - (rounded - _rounder()) * _LN2), rounded)


def exp(x: Lanes) -> Lanes:
    """Exact lanes saturate at exp(-700) and exp(700). Rough ones show an overflow, as 0 or infinity."""
    return np.exp(x)


def log(x: Lanes) -> Lanes:
    """On exact lanes anything under 1e-307 counts as that, so that rounding cannot make a density NaN.

    Rough lanes give minus infinity under 1e-37.
    """
    return np.log(x)


@overload(exp, jit_options=INLINE_OPTIONS, strict=False)
def _exp(x: Any) -> Any:
    def rough(x: Lanes) -> Lanes:
        x = splat(x)
        return where(abs(x) <= 86.0, exp_in_range(x), maximum(x, 0.0) * 1e38)

    return rough if lanes_type() == ROUGH else lambda x: exp_in_range(clip(x, -700.0, 700.0))


@inline
def _log_in_range(x: Lanes) -> Lanes:
    power = _power_of(x)
    mantissa = _over_power_of_two(x, power)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return where(x < math.inf, (power - _rounder()) * _LN2 + ratio * log_series(ratio * ratio), x)


@overload(log, jit_options=INLINE_OPTIONS, strict=False)
def _log(x: Any) -> Any:
    if lanes_type() == ROUGH:
        return lambda x: where(splat(x) < 1e-37, -math.inf, _log_in_range(splat(x)))
    return lambda x: _log_in_range(maximum(x, 1e-307))


@overload(operator.pow, jit_options=INLINE_OPTIONS, strict=False)
def _power(base: Any, power: Any) -> Any:
    def repeated(base: Lanes, power: int) -> Lanes:
        product = splat(1.0)
        for _ in range(abs(power)):
            product *= base
        return product if power >= 0 else 1.0 / product

    if lanes_type() not in (base, power):
        return None
    return repeated if isinstance(power, types.Integer) else lambda base, power: exp(power * log(base))


@inline
def within_bounds(x: Lanes, low: float, high: float) -> Lanes:
    """The inverse of the log link above `low`, or of the logit link if `high` is finite too."""
    return low + (exp(x) if high == math.inf else (high - low) / (1.0 + exp(-x)))


@inline
def sin_pi(x: Lanes) -> Lanes:
    """sin(pi x) for |x| <= 1/2."""
    return x * sine_series(x * x)


@inline
def mills(x: Lanes) -> Lanes:
    """The normal tail without its exponential, exp(x^2 / 2) (1 - Phi(x)), for 0 <= x <= 1e40."""
    return mills_numerator(x) / mills_denominator(x)
