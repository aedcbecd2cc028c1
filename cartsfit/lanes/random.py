"""Random numbers that depend on a key and a position alone, whatever the threads or the lanes' width."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartsfit.lanes.compiling import compiled
from cartsfit.lanes.maths import bits_of, log, sin_pi, words
from cartsfit.lanes.memory import as_lanes
from cartsfit.lanes.precision import EXACT, WIDTH
from cartsfit.lanes.vector import broadcast, sqrt

# SplitMix64 (Steele, Lea & Flood 2014), with Stafford's finaliser.
_STRIDE = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_SLOT_BITS = 16


def _split_mix(builder: ir.IRBuilder, seeds: ir.Value, positions: ir.Value) -> ir.Value:
    bits = builder.add(seeds, builder.mul(positions, words(_STRIDE, EXACT)))
    for shift, multiplier in _ROUNDS:
        bits = builder.mul(
            builder.xor(bits, builder.lshr(bits, words(shift, EXACT))), words(multiplier, EXACT)
        )
    return bits


@intrinsic
def _uniforms(context: Any, key: Any, draw: Any, first: Any) -> Any:
    """For chains first, first + 1, ...: the key's draw with this number, strictly between 0 and 1."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        key, draw, first = (broadcast(builder, value, WIDTH) for value in values)
        # Mixed twice: one mix of positions that differ only in their high bits is not random enough.
        seed = _split_mix(builder, key, draw)
        bits = _split_mix(builder, seed, builder.add(first, EXACT.words(list(range(WIDTH)))))
        one_to_two = builder.or_(builder.lshr(bits, words(12, EXACT)), words(bits_of(1, EXACT), EXACT))
        return builder.fsub(builder.bitcast(one_to_two, EXACT.reals), EXACT.reals([1 - 2.0**-53] * WIDTH))

    return EXACT(types.uint64, types.int64, types.int64), emit


@compiled
def fill_random(keys: Any, call: int, normal: bool, out: Any) -> None:
    """Fill out[key, slot, chain] with uniforms or standard normals, new ones for each `call`."""
    packs = as_lanes(out)
    for stream in range(packs.shape[0]):
        for slot in range(packs.shape[1]):
            key, draw = keys[stream], 2 * (call << _SLOT_BITS | slot)
            for pack in range(packs.shape[2]):
                value = _uniforms(key, draw, pack * WIDTH)
                if normal:  # Box-Muller
                    value = sqrt(-2.0 * log(value)) * sin_pi(_uniforms(key, draw + 1, pack * WIDTH) - 0.5)
                packs[stream, slot, pack] = value
