"""Teaches numba a value type that is an LLVM vector, and its operators.

Plain numbers convert to it wherever the two meet. A comparison gives a mask, for `where` and `any_lane`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
)

# Two registers wide, so that their instructions overlap.
WIDTH = (
    16
    if "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
    else 8
)

# Only numba can check these values. In plain Python the same functions take NumPy arrays.
Lanes: TypeAlias = Any

REALS = ir.VectorType(ir.DoubleType(), WIDTH)
WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ("contract", "nsz")  # fused multiply-add; NaN and infinity keep their meaning
_SCALARS = (types.Float, types.Integer, types.Boolean)


class LanesType(types.Type):
    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.promote if isinstance(other, _SCALARS) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, _SCALARS) else None


class MaskType(types.Type):
    pass


LANES, MASK = LanesType("lanes"), MaskType("mask")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, REALS))
register_model(MaskType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))
)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(scalar.type, WIDTH)(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _widen(context: Any, builder: ir.IRBuilder, source: types.Type, _: types.Type, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, types.float64))


for _scalar in _SCALARS:
    lower_cast(_scalar, LanesType)(_widen)


def define(function: Any, emit: Callable[..., ir.Value], signature: Any, *, scalars: bool = False) -> None:
    """Compile `function` as the instructions that `emit(builder, *arguments)` writes.

    Unless `scalars` is set, a call with plain numbers alone is left to numba.
    """

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[types.Type, ...], keywords: Any) -> Any:
            ours = scalars or LANES in arguments or MASK in arguments
            fits = len(arguments) == len(signature.args) and all(
                given == wanted or (wanted == LANES and isinstance(given, _SCALARS))
                for given, wanted in zip(arguments, signature.args, strict=True)
            )
            return signature if ours and fits else None

    infer_global(function, types.Function(infer(Template)))
    lower_builtin(function, *signature.args)(lambda context, builder, _, values: emit(builder, *values))


def llvm_function(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        kind = ir.FunctionType(REALS, [REALS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{WIDTH}f64"), [x])

    return emit


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=_FLAGS)


def _comparison(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, x, y: builder.fcmp_ordered(symbol, x, y)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (_name, f"i{_name}"):
        define(getattr(operator, _operator), _arithmetic(_instruction), LANES(LANES, LANES))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    define(getattr(operator, _name), _comparison(_symbol), MASK(LANES, LANES))
define(operator.neg, lambda builder, x: builder.fneg(x), LANES(LANES))
define(abs, llvm_function("llvm.fabs"), LANES(LANES))
define(operator.and_, lambda builder, x, y: builder.and_(x, y), MASK(MASK, MASK))
define(operator.or_, lambda builder, x, y: builder.or_(x, y), MASK(MASK, MASK))


def splat(x: float) -> Lanes:
    """The same number in every lane."""
    return np.asarray(x, dtype=float)


def sqrt(x: Lanes) -> Lanes:
    return np.sqrt(x)


def where(condition: Any, then: Lanes, otherwise: Lanes) -> Lanes:
    """Chains may disagree on a condition, so this takes the place of `if`."""
    return np.where(condition, then, otherwise)


define(splat, lambda builder, x: x, LANES(LANES), scalars=True)
define(sqrt, llvm_function("llvm.sqrt"), LANES(LANES), scalars=True)
define(where, lambda builder, mask, x, y: builder.select(mask, x, y), LANES(MASK, LANES, LANES))
define(
    where,
    lambda builder, flag, x, y: builder.select(flag, x, y),
    LANES(types.boolean, LANES, LANES),
    scalars=True,
)


@intrinsic
def any_lane(context: Any, mask: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        bits = builder.bitcast(values[0], ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(MASK), emit


@intrinsic
def splat_each(context: Any, values: Any) -> Any:
    """A tuple of lanes and plain numbers, as one of lanes alone, which a loop can index."""
    return types.UniTuple(LANES, len(values))(types.UniTuple(LANES, len(values))), (
        lambda context, builder, signature, arguments: arguments[0]
    )
