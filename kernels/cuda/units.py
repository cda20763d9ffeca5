"""One hidden unit at one step: the work of one thread, in both of the GPU's time loops.

Buffers are those of trace.Trace; d is the direction, and `row` a row of layout.Steps.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from tinynli.kernels.arrays import Array
from tinynli.kernels.gates import Cell, Reals
from tinynli.kernels.jit import inline
from tinynli.kernels.scalars import Real
from tinynli.kernels.units import four, put


@cache
def advancing(cell: Cell) -> Callable[..., Real]:
    gates, step = cell.gates, cell.forward

    def advance(d: int, row: int, j: int, product: Reals, buffers: tuple[Array, ...]) -> Real:
        """From this unit's part of U h, write its next state and its output. Returns h."""
        following, tokens, reads, x, bias, h, m, saved, out = buffers
        size = h.shape[2]
        b = four(bias[d], j, size, gates)
        z = product[0] + b[0], product[1] + b[1], product[2] + b[2], product[3] + b[3]
        new_h, new_m, keep = step(four(x[d, reads[d, row]], j, size, gates), z, m[d, row, j])
        put(saved[d, row], j, size, keep)
        h[d, following[row], j], m[d, following[row], j] = new_h, new_m
        out[tokens[d, row], d, j] = new_h
        return new_h

    return inline(advance)


@cache
def retreating(cell: Cell) -> Callable[..., Reals]:
    step = cell.backward

    def retreat(d: int, row: int, rank: int, j: int, buffers: tuple[Array, ...]) -> Any:
        """Write this unit's deltas, and carry its dm one step back. Returns the deltas."""
        tokens, m, saved, dy, dh, dm, deltas = buffers
        size = m.shape[2]
        dh_total = dh[d, rank, j] + dy[tokens[d, row], d, j]
        dm[d, rank, j], results = step(
            four(saved[d, row], j, size, 4), m[d, row, j], dh_total, dm[d, rank, j]
        )
        put(deltas[d, row], j, size, results)
        return results

    return inline(retreat)
