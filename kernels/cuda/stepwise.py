"""The GPU's time loop, a step at a time: one cuBLAS product and one fused gate kernel a step."""

from functools import cache
from itertools import pairwise

from tinynli.kernels.arrays import Array
from tinynli.kernels.cuda.runtime import launch_items
from tinynli.kernels.cuda.units import advancing, retreating
from tinynli.kernels.gates import Cell
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import Body
from tinynli.kernels.trace import Trace
from tinynli.kernels.units import four


@cache
def _forward_body(cell: Cell) -> Body:
    gates, advance = cell.gates, advancing(cell)

    def step_forward(
        i: int, lane: int, lanes: int, first: int, z: Array, buffers: tuple[Array, ...]
    ) -> None:
        d, rank, size = i // z.shape[1], i % z.shape[1], z.shape[2] // gates
        for j in range(lane, size, lanes):
            advance(d, first + rank, j, four(z[d, rank], j, size, gates), buffers)

    return inline(step_forward)


@cache
def _backward_body(cell: Cell) -> Body:
    retreat = retreating(cell)

    def step_backward(
        i: int,
        lane: int,
        lanes: int,
        first: int,
        running: int,
        size: int,
        buffers: tuple[Array, ...],
    ) -> None:
        d, rank = i // running, i % running
        for j in range(lane, size, lanes):
            retreat(d, first + rank, rank, j, buffers)

    return inline(step_backward)


def forward(trace: Trace, u: Array, buffers: tuple[Array, ...]) -> None:
    """`u` is [directions, hidden, gates * hidden]."""
    for first, last in pairwise(trace.steps.offsets.tolist()):
        z = trace.h[:, first:last] @ u
        launch_items(_forward_body(trace.cell), len(u) * (last - first), (first, z, buffers))


def backward(trace: Trace, u: Array, dh: Array, deltas: Array, buffers: tuple[Array, ...]) -> None:
    """`u` is [directions, gates * hidden, hidden]."""
    directions, width, size = u.shape
    for first, last in reversed(list(pairwise(trace.steps.offsets.tolist()))):
        running = last - first
        launch_items(
            _backward_body(trace.cell), directions * running, (first, running, size, buffers)
        )
        dh[:, :running] = deltas[:, first:last, :width] @ u
