"""The time loop of a recurrent layer on the CPU, forward and backward.

A thread takes one direction of a range of sequences through all their steps. Each step is one
product with the packed recurrent weights and one pass of the gate maths, over a shrinking batch.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise

import numpy as np

from tinynli.kernels import threads
from tinynli.kernels.arrays import Array
from tinynli.kernels.gates import Cell
from tinynli.kernels.jit import for_cpu
from tinynli.kernels.panels import ROWS, aligned, pack, padded, panels_for, product
from tinynli.kernels.trace import Trace
from tinynli.kernels.units import four, put

BLOCK = 8 * ROWS  # sequences whose product is still in cache when the gates read it


@cache
def _forward_kernel(cell: Cell) -> Callable[..., None]:
    gates, step = cell.gates, cell.forward

    def kernel(
        start: int,
        stop: int,
        offsets: Array,
        following: Array,
        tokens: Array,
        reads: Array,
        x: Array,
        u: Array,
        panels: Array,
        bias: Array,
        z: Array,
        h: Array,
        m: Array,
        saved: Array,
        out: Array,
        d: int,
        resting: bool,
    ) -> None:
        size = h.shape[1]
        pack(u, panels)
        for t in range(len(offsets) - 1):
            end = min(offsets[t] + stop, offsets[t + 1])
            for first in range(offsets[t] + start, end, BLOCK):
                last = min(first + BLOCK, end)
                depth = 0 if resting and t == 0 else size  # h is zero: U h + b is b
                product(h[first:last], panels[:, :depth], bias, z)
                for row in range(first, last):
                    x_row, z_row, m_row, keep = x[reads[row]], z[row - first], m[row], saved[row]
                    h_next, m_next = h[following[row]], m[following[row]]
                    for j in range(size):
                        h_next[j], m_next[j], four_saved = step(
                            four(x_row, j, size, gates), four(z_row, j, size, gates), m_row[j]
                        )
                        put(keep, j, size, four_saved)
                    y = out[tokens[row], d]
                    for j in range(size):
                        y[j] = h_next[j]

    return for_cpu(kernel)


@cache
def _backward_kernel(cell: Cell) -> Callable[..., None]:
    step = cell.backward

    def kernel(
        start: int,
        stop: int,
        offsets: Array,
        tokens: Array,
        u: Array,
        panels: Array,
        zeros: Array,
        m: Array,
        saved: Array,
        dy: Array,
        dh: Array,
        dm: Array,
        deltas: Array,
        d: int,
        resting: bool,
    ) -> None:
        size = m.shape[1]
        pack(u, panels)
        for t in range(len(offsets) - 2, -1, -1):
            end = min(offsets[t] + stop, offsets[t + 1])
            for first in range(offsets[t] + start, end, BLOCK):
                last = min(first + BLOCK, end)
                for row in range(first, last):
                    dh_row, dm_row = dh[row - offsets[t]], dm[row - offsets[t]]
                    dy_row, m_row, kept, delta = dy[tokens[row], d], m[row], saved[row], deltas[row]
                    for j in range(size):
                        dm_row[j], results = step(
                            four(kept, j, size, 4), m_row[j], dh_row[j] + dy_row[j], dm_row[j]
                        )
                        put(delta, j, size, results)
                if t > 0 or not resting:
                    product(deltas[first:last], panels, zeros, dh[first - offsets[t] :])

    return for_cpu(kernel)


def _in_parallel(trace: Trace, job: Callable[[int, int, int], None]) -> None:
    """Call job(direction, start, stop) on ranges of sequences with equal numbers of tokens."""
    directions, ends = len(trace.weights), trace.steps.lengths.cumsum()
    count = threads.threads_for(directions * trace.total * trace.weights[0].hh.size)
    ranges = max(1, min(count // directions, len(ends) // ROWS))
    cuts = [0, *(ends.searchsorted(i * trace.total / ranges) for i in range(1, ranges)), len(ends)]
    jobs = [partial(job, d, int(a), int(b)) for a, b in pairwise(cuts) for d in range(directions)]
    threads.run(jobs, count)


def forward(trace: Trace, x: list[Array], out: Array) -> None:
    """Fill `out` and the trace's h, m and saved, from each direction's W x + b."""
    steps, kernel = trace.steps, _forward_kernel(trace.cell)

    def job(d: int, start: int, stop: int) -> None:
        u = trace.weights[d].hh.T
        bias = np.zeros(padded(u.shape[1]), u.dtype)
        bias[: u.shape[1]] = trace.weights[d].hh_bias
        kernel(
            start,
            stop,
            steps.offsets,
            steps.following,
            steps.tokens[d],
            trace.reads[d],
            x[d],
            u,
            panels_for(u),
            bias,
            aligned((BLOCK, len(bias)), u.dtype),
            trace.h[d],
            trace.m[d],
            trace.saved[d],
            out,
            d,
            trace.resting,
        )

    _in_parallel(trace, job)


def backward(trace: Trace, dy: Array, dh: Array, dm: Array, deltas: Array) -> None:
    """Fill `deltas`, and turn dh and dm from the final state's gradient into the first's."""
    steps, kernel, size = trace.steps, _backward_kernel(trace.cell), dh.shape[2]
    wide = np.zeros((*dh.shape[:2], padded(size)), dh.dtype)
    wide[..., :size] = dh

    def job(d: int, start: int, stop: int) -> None:
        u = trace.weights[d].hh
        kernel(
            start,
            stop,
            steps.offsets,
            steps.tokens[d],
            u,
            panels_for(u),
            np.zeros(padded(size), u.dtype),
            trace.m[d],
            trace.saved[d],
            dy,
            wide[d],
            dm[d],
            deltas[d],
            d,
            trace.resting,
        )

    _in_parallel(trace, job)
    dh[...] = wide[..., :size]
