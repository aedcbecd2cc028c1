"""Random numbers that depend on a key and a position alone, whatever the threads or the lanes' width."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartsfit.lanes.compiling import compiled, inline
from cartsfit.lanes.maths import bits_of, log, sin_pi, words
from cartsfit.lanes.memory import as_lanes
from cartsfit.lanes.precision import EXACT, WIDTH
from cartsfit.lanes.vector import Lanes, any_lane, broadcast, splat, sqrt, where

# SplitMix64 (Steele, Lea & Flood 2014), with Stafford's finaliser.
_STRIDE = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_SLOT_BITS = 16
_ATTEMPT = 2**32  # the positions between a chain's attempts at a rejection draw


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


@inline
def _normals(key: Any, draw: int, first: int) -> Lanes:
    """By Box and Muller's method, from two draws."""
    return sqrt(-2.0 * log(_uniforms(key, draw, first))) * sin_pi(_uniforms(key, draw + 1, first) - 0.5)


@compiled
def fill_random(keys: Any, call: int, normal: bool, out: Any) -> None:
    """Fill out[key, slot, chain] with uniforms or standard normals, new ones for each `call`."""
    packs = as_lanes(out)
    for stream in range(packs.shape[0]):
        for slot in range(packs.shape[1]):
            key, draw = keys[stream], 2 * (call << _SLOT_BITS | slot)
            for pack in range(packs.shape[2]):
                first = pack * WIDTH
                packs[stream, slot, pack] = (
                    _normals(key, draw, first) if normal else _uniforms(key, draw, first)
                )


@compiled
def fill_gammas(keys: Any, call: int, shapes: Any, out: Any) -> None:
    """Likewise, with rate 1 and each slot's shape, which is over 1/3 (Marsaglia & Tsang 2000)."""
    packs = as_lanes(out)
    for stream in range(packs.shape[0]):
        for slot in range(packs.shape[1]):
            key, draw, centre = keys[stream], 2 * (call << _SLOT_BITS | slot), shapes[slot] - 1 / 3
            for pack in range(packs.shape[2]):
                found, first = splat(0.0), pack * WIDTH
                while any_lane(found <= 0):
                    noise, chance = _normals(key, draw, first), _uniforms(key, draw, first + _ATTEMPT // 2)
                    root = 1.0 + noise * (9 * centre) ** -0.5
                    cube = root * root * root
                    taken = log(chance) < 0.5 * noise * noise + centre * (1.0 - cube + log(cube))
                    found, first = where(taken & (found <= 0), centre * cube, found), first + _ATTEMPT
                packs[stream, slot, pack] = found
