"""Arrays whose elements are lanes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from cartsfit.lanes.compiling import inline
from cartsfit.lanes.precision import BYTES, WIDTH, by_precision
from cartsfit.lanes.vector import splat

_CACHE_LINE = 64
_WIDEST = 16  # exact lanes, on any CPU


def padded(chains: int) -> int:
    """The least multiple of every CPU's width of lanes that holds this many chains, so checkpoints travel."""
    return -(-chains // _WIDEST) * _WIDEST


@intrinsic
def _view(context: Any, array: Any, shape: Any, lanes: Any) -> Any:
    result = types.Array(lanes, len(shape), "C", aligned=False)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        source = context.make_array(array)(context, builder, values[0])
        extents = cgutils.unpack_tuple(builder, values[1])
        strides = [cgutils.intp_t(BYTES)]
        for extent in reversed(extents[1:]):
            strides.insert(0, builder.mul(strides[0], extent))
        view = context.make_array(result)(context, builder)
        data = builder.bitcast(source.data, lanes.reals.as_pointer())
        populate_array(view, data, extents, strides, cgutils.intp_t(BYTES), source.meminfo)
        context.nrt.incref(builder, array, values[0])
        return view._getvalue()

    if array.layout == "C" and array.dtype in (lanes.scalar, types.uint8):
        return result(array, types.UniTuple(types.intp, len(shape)), lanes), emit
    return None


@inline
def as_lanes(array: Any) -> Any:
    """View a float array whose last axis is padded chains: that axis then counts packs of lanes."""
    packs, remainder = divmod(array.shape[-1], by_precision(WIDTH, 2 * WIDTH))
    if remainder:
        raise ValueError("the last axis is not a whole number of packs of lanes")
    return _view(array, array.shape[:-1] + (packs,), splat(0.0))  # noqa: RUF005 (numba has no star here)


@inline
def zeros(*shape: Any) -> Any:
    """A new array of lanes, such as `zeros(rows, columns)`."""
    count = BYTES
    for extent in shape:
        count *= extent
    flat = np.zeros(count + _CACHE_LINE, np.uint8)
    return _view(flat[-np.int64(flat.ctypes.data) % _CACHE_LINE :], shape, splat(0.0))


@intrinsic
def add_to_doubles(context: Any, sums: Any, lanes: Any) -> Any:
    """Add each lane to its place in an array of doubles, where a long sum keeps its digits."""
    doubles = ir.VectorType(ir.DoubleType(), lanes.width)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        data = context.make_array(sums)(context, builder, arguments[0]).data
        place, widened = builder.bitcast(data, doubles.as_pointer()), builder.fpext(arguments[1], doubles)
        builder.store(builder.fadd(builder.load(place, align=8), widened), place, align=8)
        return context.get_dummy_value()

    return types.none(types.float64[::1], lanes), emit


@intrinsic
def align_stack(context: Any) -> Any:
    """Call it in a function that spills lanes, so that they do not straddle cache lines. It stays a call."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        # llvmlite prints the alignment only beside another attribute.
        builder.function.attributes.add("noinline")
        builder.function.attributes.alignstack = _CACHE_LINE
        return context.get_dummy_value()

    return types.none(), emit
