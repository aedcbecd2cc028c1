"""Random numbers that depend on a key and a position alone, whatever the threads or the lanes' width."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartsfit.lanes.compiling import compiled
from cartsfit.lanes.maths import log, sin_pi, words
from cartsfit.lanes.memory import as_lanes
from cartsfit.lanes.vector import LANES, REALS, WIDTH, WORDS, broadcast, sqrt

# SplitMix64 (Steele, Lea & Flood 2014), with Stafford's finaliser.
_STRIDE = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_ONE_BITS = int(np.float64(1).view(np.int64))
_CHAIN_BITS = 24
_SLOT_BITS = 10


@intrinsic
def _uniforms(context: Any, key: Any, first: Any) -> Any:
    """The values, strictly between 0 and 1, at positions first, first + 1, ... of the key's stream."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        key, first = values
        start = builder.add(key, builder.mul(first, key.type(_STRIDE)))
        bits = builder.add(
            broadcast(builder, start), WORDS([lane * _STRIDE % 2**64 for lane in range(WIDTH)])
        )
        for shift, multiplier in _ROUNDS:
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, words(shift))), words(multiplier))
        one_to_two = builder.bitcast(builder.or_(builder.lshr(bits, words(12)), words(_ONE_BITS)), REALS)
        return builder.fsub(one_to_two, REALS([1 - 2.0**-53] * WIDTH))

    return LANES(types.uint64, types.int64), emit


@compiled
def fill_random(keys: Any, call: int, normal: bool, out: Any) -> None:
    """Fill out[key, slot, chain] with uniforms or standard normals. Each `call` < 2**29 differs."""
    packs = as_lanes(out)
    for stream in range(packs.shape[0]):
        for slot in range(packs.shape[1]):
            for pack in range(packs.shape[2]):
                position = ((call << _SLOT_BITS | slot) << _CHAIN_BITS + 1) + pack * WIDTH
                value = _uniforms(keys[stream], position)
                if normal:  # Box-Muller
                    angle = _uniforms(keys[stream], position + (1 << _CHAIN_BITS)) - 0.5
                    value = sqrt(-2.0 * log(value)) * sin_pi(angle)
                packs[stream, slot, pack] = value
