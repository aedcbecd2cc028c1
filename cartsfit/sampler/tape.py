"""Reverse-mode differentiation of a short formula, on lanes.

NumPy code is run once on `Traced` numbers, which write its operations on a tape. Compiled code replays that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from cartsfit.lanes import exp, log, splat
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.tables import look_up
from cartsfit.spec.priors import Floats

_SUM, _PRODUCT, _EXP, _LOG, _TABLE = range(5)
TABLE_POINTS = 128
# An operation takes a * nodes[x] + b and c * nodes[y] + d.
_OPERATION = np.dtype(
    [*((name, "u2") for name in ("kind", "x", "y", "table")), *((name, "f4") for name in "abcd")]
)


class Tapes(NamedTuple):
    """One formula for each row. Its nodes are its inputs, and then the result of each operation."""

    operations: Any  # [row, operation]
    outputs: Any  # [row, output]: nodes, which equal the formula's values but for a scale and an offset
    parts: Any  # [row, output]: the formula's list that holds it; 0 if several do
    tables: Any  # [row, table, point]

    @classmethod
    def of(cls, formulas: Sequence[Callable[[list[Any]], Sequence[Sequence[Any]]]], inputs: int) -> Tapes:
        """A formula gives lists of outputs. Plain numbers and repeats are left out, and rows are padded."""
        rows = []
        for formula in formulas:
            recorder, outputs = _Recorder(inputs), dict[int, int]()
            for part, values in enumerate(formula([Traced(recorder, node) for node in range(inputs)])):
                for node in (each.node for each in values if isinstance(each, Traced)):
                    outputs[node] = 0 if outputs.get(node, part) != part else part
            tables = np.reshape(recorder.tables, (-1, TABLE_POINTS)).astype(np.float32)
            places = np.array([list(outputs), list(outputs.values())], np.uint16)
            rows.append((np.array(list(recorder.nodes), _OPERATION), *places, tables))
        return cls(*map(_padded, zip(*rows, strict=True)))


def _padded(rows: Sequence[Any]) -> Any:
    """A short row repeats itself, which changes no node that it had."""
    return np.array([np.resize(row, max(each.shape for each in rows)) for row in rows])


class _Recorder:
    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.nodes: dict[tuple[float, ...], int] = {}
        self.tables: list[Floats] = []

    def write(self, kind: int, x: Traced, y: Traced, table: int = 0) -> Traced:
        operation = kind, x.node, y.node, table, x.scale, x.offset, y.scale, y.offset
        return Traced(self, self.nodes.setdefault(operation, self.inputs + len(self.nodes)))


@dataclass(frozen=True, eq=False)
class Traced(NDArrayOperatorsMixin):
    """Takes + - * and np.exp; np.interp; and, if it is positive, np.log, powers and being divided by."""

    recorder: _Recorder
    node: int
    scale: float = 1.0
    offset: float = 0.0

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any) -> Any:
        x, y, write = arguments[0], arguments[-1], self.recorder.write
        both, other = isinstance(x, Traced) and isinstance(y, Traced), y if x is self else x
        match ufunc.__name__:
            case "add":
                return write(_SUM, x, y) if both else replace(self, offset=self.offset + float(other))
            case "multiply" if both:
                return write(_PRODUCT, x, y)
            case "multiply":
                return replace(self, scale=self.scale * float(other), offset=self.offset * float(other))
            case "exp" | "log" as name:
                return write(_EXP if name == "exp" else _LOG, x, x)
            case "negative":
                return x * -1.0
            case "subtract":
                return x + -y
            case "divide":
                return x * y**-1.0
            case "power":
                return np.exp(y * np.log(x))
        return NotImplemented

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function is not np.interp:
            return NotImplemented
        _, grid, values = arguments
        even, tables = np.linspace(grid[0], grid[-1], TABLE_POINTS), self.recorder.tables
        tables.append(np.interp(even, grid, values))
        place = (self - even[0]) / (even[1] - even[0])
        return self.recorder.write(_TABLE, place, place, len(tables) - 1)


@borrowing
def forward(tapes: Tapes, row: int, nodes: Any, slopes: Any) -> None:
    """Fill in the nodes after the inputs, and slopes[operation, (against x, against y)]."""
    inputs = len(nodes) - len(slopes)
    for index in range(len(slopes)):
        step = tapes.operations[row, index]
        x, y = step.a * nodes[step.x] + step.b, step.c * nodes[step.y] + step.d
        by_y = splat(0.0)
        if step.kind == _PRODUCT:
            value, by_x, by_y = x * y, y, x
        elif step.kind == _SUM:
            value, by_x, by_y = x + y, splat(1.0), splat(1.0)
        elif step.kind == _EXP:
            value = by_x = exp(x)
        elif step.kind == _LOG:
            value, by_x = log(x), 1.0 / x
        else:
            value, by_x = look_up(tapes.tables[row, step.table], x)
        nodes[inputs + index], slopes[index, 0], slopes[index, 1] = value, step.a * by_x, step.c * by_y


@borrowing
def backward(tapes: Tapes, row: int, slopes: Any, gradient: Any) -> None:
    """Pass a gradient against the nodes down to the inputs, and leave 0 at the other nodes."""
    inputs = len(gradient) - len(slopes)
    for index in range(len(slopes) - 1, -1, -1):
        step, own = tapes.operations[row, index], gradient[inputs + index]
        gradient[inputs + index] = 0.0
        gradient[step.x] += own * slopes[index, 0]
        gradient[step.y] += own * slopes[index, 1]
