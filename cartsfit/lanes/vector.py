"""The operators of lanes, which are LLVM vectors.

Plain numbers convert to lanes wherever the two meet. A comparison gives a mask, for `where` and `any_lane`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast

from cartsfit.lanes.compiling import inline
from cartsfit.lanes.precision import EXACT, ROUGH, SCALARS, LanesType, lanes_type

# Only numba can check these values. In plain Python the same functions take NumPy arrays.
type Lanes = Any

_FLAGS = ("contract", "nsz")  # fused multiply-add; NaN and infinity keep their meaning


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(scalar.type, width)(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, width)(None))


def _widen(context: Any, builder: ir.IRBuilder, source: types.Type, lanes: LanesType, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, lanes.scalar), lanes.width)


for _scalar in SCALARS:
    lower_cast(_scalar, LanesType)(_widen)


def define(function: Any, emit: Callable[..., ir.Value], shape: str, *, scalars: bool = False) -> None:
    """Compile `function` as the instructions that `emit(builder, *arguments)` writes.

    `shape` is the signature, as in "lanes lanes -> mask". Unless `scalars` is set, a call with plain numbers
    alone is left to numba.
    """

    def signature_on(lanes: LanesType) -> Any:
        kinds = {"lanes": lanes, "mask": lanes.mask, "bool": types.boolean}
        *arguments, result = (kinds[word] for word in shape.replace("->", "").split())
        return result(*arguments)

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[types.Type, ...], keywords: Any) -> Any:
            lanes = lanes_type()
            signature = signature_on(lanes)
            ours = scalars or lanes in arguments or lanes.mask in arguments
            fits = len(arguments) == len(signature.args) and all(
                given == wanted or (wanted == lanes and isinstance(given, SCALARS))
                for given, wanted in zip(arguments, signature.args, strict=True)
            )
            return signature if ours and fits else None

    infer_global(function, types.Function(infer(Template)))
    for lanes in (EXACT, ROUGH):
        lower_builtin(function, *signature_on(lanes).args)(
            lambda _, builder, __, values: emit(builder, *values)
        )


def primitive(emit: Callable[..., ir.Value], arity: int = 1) -> Any:
    """A function of lanes that exists only in compiled code."""

    def function(*arguments: Lanes) -> Lanes:
        raise NotImplementedError

    define(function, emit, "lanes " * arity + "-> lanes", scalars=True)
    return function


def llvm_function(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        symbol = f"{name}.v{x.type.count}{x.type.element.intrinsic_name}"
        declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(x.type, [x.type]), symbol)
        return builder.call(declared, [x])

    return emit


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=_FLAGS)


def _comparison(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, x, y: builder.fcmp_ordered(symbol, x, y)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (_name, f"i{_name}"):
        define(getattr(operator, _operator), _arithmetic(_instruction), "lanes lanes -> lanes")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    define(getattr(operator, _name), _comparison(_symbol), "lanes lanes -> mask")
define(operator.neg, lambda builder, x: builder.fneg(x), "lanes -> lanes")
define(abs, llvm_function("llvm.fabs"), "lanes -> lanes")
define(operator.and_, lambda builder, x, y: builder.and_(x, y), "mask mask -> mask")
define(operator.or_, lambda builder, x, y: builder.or_(x, y), "mask mask -> mask")


def splat(x: float) -> Lanes:
    """The same number in every lane."""
    return np.asarray(x, dtype=float)


def sqrt(x: Lanes) -> Lanes:
    return np.sqrt(x)


def where(condition: Any, then: Lanes, otherwise: Lanes) -> Lanes:
    """Chains may disagree on a condition, so this takes the place of `if`."""
    return np.where(condition, then, otherwise)


def any_lane(mask: Any) -> bool:
    return bool(np.any(mask))


def _emit_any(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


define(splat, lambda builder, x: x, "lanes -> lanes", scalars=True)
define(sqrt, llvm_function("llvm.sqrt"), "lanes -> lanes", scalars=True)
define(where, ir.IRBuilder.select, "mask lanes lanes -> lanes")
define(where, ir.IRBuilder.select, "bool lanes lanes -> lanes", scalars=True)
define(any_lane, _emit_any, "mask -> bool")


@intrinsic
def _convert_each(context: Any, values: Any, lanes: Any) -> Any:
    uniform = types.UniTuple(lanes, len(values))
    return uniform(uniform, lanes), lambda context, builder, signature, arguments: arguments[0]


@inline
def splat_each(values: Any) -> Any:
    """A tuple of lanes and plain numbers, as one of lanes alone, which a loop can index."""
    return _convert_each(values, splat(0.0))
