"""The GPU's time loop in one launch.

A block owns GROUP sequences of one direction for all their steps, so it never waits for another
block. Its threads share out the hidden units. The vectors that every thread reads (h going forward,
the deltas going back) stay in shared memory, and the recurrent weights stream from the L2 cache:
neighbouring threads read neighbouring weights, and each weight serves all GROUP sequences.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from tinynli.kernels.arrays import Array
from tinynli.kernels.cuda.runtime import cuda, start
from tinynli.kernels.cuda.units import advancing, retreating
from tinynli.kernels.gates import Cell
from tinynli.kernels.trace import Trace
from tinynli.kernels.units import four

GROUP = 4
MOST_THREADS = 512


def shared_bytes(trace: Trace) -> int:
    """Enough for either pass: two copies of h, or the deltas of all the gates."""
    return int(GROUP * max(2, trace.cell.gates) * trace.h.shape[2] * trace.h.dtype.itemsize)


def blocks(trace: Trace) -> tuple[int, int]:
    return -(-int(trace.steps.offsets[1]) // GROUP), len(trace.weights)


@cache
def _forward_kernel(cell: Cell, real: Any) -> Callable[..., None]:
    gates, advance = cell.gates, advancing(cell)

    def sequence_forward(arguments: tuple[Any, ...]) -> None:
        offsets, u, h, buffers = arguments
        lane, lanes, size = cuda.threadIdx.x, cuda.blockDim.x, h.shape[2]
        d, rank = cuda.blockIdx.y, cuda.blockIdx.x * GROUP
        shared = cuda.shared.array(0, real)
        sums = cuda.local.array((GROUP, 4), real)

        # Step t reads half t % 2 of `shared` and writes the other, so one barrier a step is enough.
        for j in range(lane, size, lanes):
            for r in range(GROUP):
                shared[j * GROUP + r] = h[d, min(rank + r, offsets[1] - 1), j]
                shared[(size + j) * GROUP + r] = 0
        for t in range(len(offsets) - 1):
            first = offsets[t] + rank
            running = offsets[t + 1] - first
            if running <= 0:  # the same for the whole block
                break
            now, after = t % 2 * size, (t + 1) % 2 * size
            cuda.syncthreads()
            for j in range(lane, size, lanes):
                for r in range(GROUP):
                    for gate in range(4):
                        sums[r, gate] = 0
                for k in range(size):
                    weights = four(u[d, k], j, size, gates)
                    for r in range(GROUP):
                        for gate in range(gates):
                            sums[r, gate] += shared[(now + k) * GROUP + r] * weights[gate]
                for r in range(GROUP):
                    if r < running:
                        product = sums[r, 0], sums[r, 1], sums[r, 2], sums[r, 3]
                        shared[(after + j) * GROUP + r] = advance(d, first + r, j, product, buffers)

    return sequence_forward


@cache
def _backward_kernel(cell: Cell, real: Any) -> Callable[..., None]:
    gates, retreat = cell.gates, retreating(cell)

    def sequence_backward(arguments: tuple[Any, ...]) -> None:
        offsets, u, dh, buffers = arguments
        lane, lanes, size = cuda.threadIdx.x, cuda.blockDim.x, dh.shape[2]
        d, rank = cuda.blockIdx.y, cuda.blockIdx.x * GROUP
        shared = cuda.shared.array(0, real)
        sums = cuda.local.array(GROUP, real)

        # Unit j's dh and dm are read and written by one thread only, so they need no barrier.
        for t in range(len(offsets) - 2, -1, -1):
            first = offsets[t] + rank
            running = offsets[t + 1] - first
            if running <= 0:  # the same for the whole block
                continue
            for j in range(lane, size, lanes):
                for r in range(GROUP):
                    if r < running:
                        deltas = retreat(d, first + r, rank + r, j, buffers)
                        for gate in range(gates):
                            shared[(gate * size + j) * GROUP + r] = deltas[gate]
                    else:
                        for gate in range(gates):
                            shared[(gate * size + j) * GROUP + r] = 0
            cuda.syncthreads()
            for j in range(lane, size, lanes):
                for r in range(GROUP):
                    sums[r] = 0
                for k in range(gates * size):
                    weight = u[d, k, j]
                    for r in range(GROUP):
                        sums[r] += shared[k * GROUP + r] * weight
                for r in range(GROUP):
                    if r < running:
                        dh[d, rank + r, j] = sums[r]
            cuda.syncthreads()

    return sequence_backward


def _start(kernel: Any, trace: Trace, u: Array, *arguments: Any) -> None:
    threads = min(-(-trace.h.shape[2] // 32) * 32, MOST_THREADS)
    arguments = trace.steps.on("cuda", "offsets"), u, *arguments
    real = getattr(cuda, u.dtype.name)
    start(kernel(trace.cell, real), blocks(trace), threads, arguments, shared_bytes(trace))


def forward(trace: Trace, u: Array, buffers: tuple[Array, ...]) -> None:
    """`u` is [directions, hidden, gates * hidden]."""
    _start(_forward_kernel, trace, u, trace.h, buffers)


def backward(trace: Trace, u: Array, dh: Array, deltas: Array, buffers: tuple[Array, ...]) -> None:
    """`u` is [directions, gates * hidden, hidden]."""
    _start(_backward_kernel, trace, u, dh, buffers)
