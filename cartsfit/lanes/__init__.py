"""A number that holds one value per chain, so that arithmetic on it runs as SIMD instructions."""

from cartsfit.lanes.compiling import compiled, inline
from cartsfit.lanes.maths import LOG_SQRT_2PI, clip, exp, log, maximum, minimum
from cartsfit.lanes.memory import as_lanes, padded, zeros
from cartsfit.lanes.precision import WIDTH, by_precision
from cartsfit.lanes.vector import Lanes, any_lane, splat, sqrt, where

__all__ = [
    "LOG_SQRT_2PI",
    "WIDTH",
    "Lanes",
    "any_lane",
    "as_lanes",
    "by_precision",
    "clip",
    "compiled",
    "exp",
    "inline",
    "log",
    "maximum",
    "minimum",
    "padded",
    "splat",
    "sqrt",
    "where",
    "zeros",
]
