"""Dropout masks. Element i is a hash of a key and i, so every device draws the same mask."""

from typing import Any

import numpy as np

from tinynli.kernels.arrays import Array, module_for
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import CHUNK, chunks, launch, mine
from tinynli.kernels.scalars import ZERO, Real

U = np.uint64
LOW = U(0xFFFFFFFF)


@inline
def scramble(x: Any) -> Any:
    """MurmurHash3's finishing step: each of 32 bits out depends on each of 32 bits in."""
    x = x & LOW
    x = ((x ^ (x >> U(16))) * U(0x85EBCA6B)) & LOW
    x = ((x ^ (x >> U(13))) * U(0xC2B2AE35)) & LOW
    return x ^ (x >> U(16))


@inline
def mask_chunk(i: int, lane: int, lanes: int, out: Array, key: Any, cut: Any, scale: Real) -> None:
    out = out[i * CHUNK : (i + 1) * CHUNK]
    start = scramble(scramble(U(i) + (key >> U(32))) ^ key)
    for j in mine(len(out), lane, lanes):
        out[j] = scale if scramble(start + U(j) * U(0x9E3779B9)) >= cut else ZERO


def dropout_mask(shape: tuple[int, ...], p: float, key: int, dtype: Any, device: str) -> Array:
    """0 with probability p, and otherwise 1 / (1 - p)."""
    mask = module_for(device).empty(shape, np.result_type(dtype, np.float32))
    scale = mask.dtype.type(1 / (1 - p) if p < 1 else 0)
    launch(mask_chunk, chunks(mask), mask.size, mask.reshape(-1), U(key), U(p * 2**32), scale)
    return mask
