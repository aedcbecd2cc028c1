"""Elementary functions on lanes. numba ships no vector maths, so these are minimax approximations.

Relative errors are under 1e-10. Each function also runs on NumPy arrays in plain Python.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from cartsfit.lanes.compiling import INLINE_OPTIONS, inline
from cartsfit.lanes.vector import LANES, REALS, WIDTH, WORDS, Lanes, define, splat, where

TINY = 1e-300
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_FRACTION_BITS = 52
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


def words(value: int) -> ir.Constant:
    return WORDS([value] * WIDTH)


def _primitive(emit: Callable[..., ir.Value], arity: int = 1) -> Any:
    """A function that exists only in compiled code."""

    def function(*arguments: Lanes) -> Lanes:
        raise NotImplementedError

    define(function, emit, LANES(*[LANES] * arity), scalars=True)
    return function


def _polynomial(*coefficients: float) -> Any:
    """Horner's rule, for coefficients that start with the constant."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        total = REALS([coefficients[-1]] * WIDTH)
        for coefficient in reversed(coefficients[:-1]):
            product = builder.fmul(total, x, flags=("contract",))
            total = builder.fadd(product, REALS([coefficient] * WIDTH), flags=("contract",))
        return total

    return _primitive(emit)


def _emit_scale(builder: ir.IRBuilder, x: ir.Value, rounded: ir.Value) -> ir.Value:
    shifted = builder.shl(builder.bitcast(rounded, WORDS), words(_FRACTION_BITS))
    return builder.bitcast(builder.add(builder.bitcast(x, WORDS), shifted), REALS)


def _biased_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    from_root_half = builder.sub(builder.bitcast(x, WORDS), words(_SQRT_HALF_BITS - (1024 << _FRACTION_BITS)))
    return builder.lshr(from_root_half, words(_FRACTION_BITS))


def _emit_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    # AVX2 cannot convert 64-bit integers, so the rounding trick runs backwards.
    shifted = builder.bitcast(builder.add(_biased_exponent(builder, x), words(_ROUNDER_BITS)), REALS)
    return builder.fsub(shifted, REALS([_ROUNDER + 1024] * WIDTH))


def _emit_mantissa(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    power = builder.shl(builder.sub(_biased_exponent(builder, x), words(1024)), words(_FRACTION_BITS))
    return builder.bitcast(builder.sub(builder.bitcast(x, WORDS), power), REALS)


_times_power_of_two = _primitive(_emit_scale, 2)
# A positive x is mantissa(x) * 2 ** exponent(x), with the mantissa between sqrt(1/2) and sqrt(2).
_exponent, _mantissa = _primitive(_emit_exponent), _primitive(_emit_mantissa)

# fmt: off
_exp_near_zero = _polynomial(
    1.0, 1.0, 0.5, 0.16666666718997508, 0.041666666718980845, 0.008333298483754886,
    0.001388885404961482, 0.0001989927395864936, 2.4859578222625295e-05,
)
_log_series = _polynomial(
    1.9999999999999472, 0.6666666667957926, 0.3999999489183238, 0.28572166145875727,
    0.2217424991007749, 0.19608095639753054,
)
_sine_series = _polynomial(
    3.141592653589635, -5.167712779987959, 2.550164035906745, -0.5992644339357286,
    0.08214479467064854, -0.007364005472115722, 0.0004474920849077101,
)
_mills_numerator = _polynomial(
    0.5, 0.618663879599759, 0.37145611284712354, 0.1345682890227486, 0.030844476965581295,
    0.004275195506019446, 0.0002885917374930022,
)
_mills_denominator = _polynomial(
    1.0, 2.0352123219506493, 1.8667766755172814, 1.0069645059210228, 0.348029201754446,
    0.07803902740830562, 0.01071632594915532, 0.0007233922090248468,
)
# fmt: on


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
    """exp(x) for a caller who knows that |x| <= 700."""
    rounded = x * (1 / _LN2) + _ROUNDER
    return _times_power_of_two(_exp_near_zero(x - (rounded - _ROUNDER) * _LN2), rounded)


def exp(x: Lanes) -> Lanes:
    """On lanes it saturates at exp(-700) and exp(700)."""
    return np.exp(x)


def log(x: Lanes) -> Lanes:
    """On lanes, anything under 1e-307 counts as that, so that rounding cannot make a density NaN."""
    return np.log(x)


@overload(exp, jit_options=INLINE_OPTIONS, strict=False)
def _exp(x: Any) -> Any:
    return lambda x: exp_in_range(clip(x, -700.0, 700.0))


@overload(log, jit_options=INLINE_OPTIONS, strict=False)
def _log(x: Any) -> Any:
    def implementation(x: Lanes) -> Lanes:
        x = maximum(x, 1e-307)
        ratio = (_mantissa(x) - 1.0) / (_mantissa(x) + 1.0)
        return where(x < math.inf, _exponent(x) * _LN2 + ratio * _log_series(ratio * ratio), x)

    return implementation


@overload(operator.pow, jit_options=INLINE_OPTIONS, strict=False)
def _power(base: Any, power: Any) -> Any:
    def repeated(base: Lanes, power: int) -> Lanes:
        product = splat(1.0)
        for _ in range(abs(power)):
            product *= base
        return product if power >= 0 else 1.0 / product

    if LANES not in (base, power):
        return None
    return repeated if isinstance(power, types.Integer) else lambda base, power: exp(power * log(base))


@inline
def sin_pi(x: Lanes) -> Lanes:
    """sin(pi x) for |x| <= 1/2."""
    return x * _sine_series(x * x)


@inline
def mills(x: Lanes) -> Lanes:
    """The normal tail without its exponential, exp(x^2 / 2) (1 - Phi(x)), for 0 <= x <= 1e40."""
    return _mills_numerator(x) / _mills_denominator(x)
