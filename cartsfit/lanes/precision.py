"""The two kinds of lanes. One source compiles to either.

Exact lanes hold doubles. Rough lanes hold twice as many singles, and their functions are good to 1e-4.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.core.targetconfig import ConfigStack
from numba.core.typeconv import Conversion
from numba.extending import models, overload, register_model

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
BYTES = 128 if "+avx512f" in _FEATURES else 64  # two registers, so that their instructions overlap
SCALARS = (types.Float, types.Integer, types.Boolean)
# numba hands this option ("approximate functions") down to all that a function calls, and compiles each of
# those again for it. So it can tell `zeros(3)` which kind of lanes to make.
ROUGH_OPTIONS = {"fastmath": {"afn"}}


class MaskType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"mask{width}")
        self.flags = ir.VectorType(ir.IntType(1), width)


class LanesType(types.Type):
    def __init__(self, real: type[np.floating], element: ir.Type) -> None:
        self.real, self.bits = real, np.finfo(real).bits
        super().__init__(f"lanes{self.bits}")
        self.scalar = types.Float(f"float{self.bits}")
        self.width = 8 * BYTES // self.bits
        self.reals = ir.VectorType(element, self.width)
        self.words = ir.VectorType(ir.IntType(self.bits), self.width)
        self.mask = MaskType(self.width)

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.promote if isinstance(other, SCALARS) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, SCALARS) else None


EXACT, ROUGH = LanesType(np.float64, ir.DoubleType()), LanesType(np.float32, ir.FloatType())
WIDTH = EXACT.width
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.reals))
register_model(MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.flags))


def lanes_type() -> LanesType:
    """The kind in the function that is being compiled. An `@intrinsic` must not ask: numba types it once."""
    flags = ConfigStack.top_or_none()
    return ROUGH if flags and flags.fastmath and flags.fastmath.flags == ROUGH_OPTIONS["fastmath"] else EXACT


def by_precision[Value](exact: Value, rough: Value) -> Value:
    """The first value on exact lanes and in plain Python, the second on rough lanes."""
    return exact


@overload(by_precision, jit_options={"forceinline": True, "no_cfunc_wrapper": True}, strict=False)
def _by_precision(exact: Any, rough: Any) -> Any:
    return (lambda exact, rough: rough) if lanes_type() == ROUGH else lambda exact, rough: exact
