"""Linear interpolation in a table, at a place of each lane's own."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.maths import minimum
from cartsfit.lanes.vector import Lanes, llvm_function, primitive, where

_floor = primitive(llvm_function("llvm.floor"))


@intrinsic
def _gather(context: Any, table: Any, indices: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data, word = context.make_array(table)(context, builder, values[0]).data, ir.IntType(32)
        places, found = builder.fptosi(values[1], ir.VectorType(word, indices.width)), values[1]
        for lane in map(word, range(indices.width)):
            entry = builder.load(builder.gep(data, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, entry, lane)
        return found

    return (indices(table, indices), emit) if table.layout == "C" and table.dtype == indices.scalar else None


@borrowing
def look_up(table: Any, place: Lanes) -> tuple[Lanes, Lanes]:
    """The value and the slope at a fractional index. The table is level past its ends, and a NaN is 0."""
    inside = minimum(where(place > 0, place, 0.0), len(table) - 1.001)
    index = _floor(inside)
    below = _gather(table, index)
    slope = _gather(table[1:], index) - below
    return below + (inside - index) * slope, where(abs(place - inside) <= 0, slope, 0.0)
