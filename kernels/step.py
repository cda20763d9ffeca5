"""The gates of one time step as a single kernel, on either device. The products stay outside."""

from functools import cache

from tinynli.kernels.arrays import Array, floats, module_of
from tinynli.kernels.gates import Cell
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import Body, launch, mine
from tinynli.kernels.units import four, put


@cache
def forward_body(cell: Cell) -> Body:
    gates, step = cell.gates, cell.forward

    def gates_forward(
        i: int,
        lane: int,
        lanes: int,
        h: Array,
        m: Array,
        saved: Array,
        x: Array,
        z: Array,
        m_before: Array,
    ) -> None:
        size, x_row, z_row, keep = h.shape[1], x[i], z[i], saved[i]
        for j in mine(size, lane, lanes):
            h[i, j], m[i, j], four_saved = step(
                four(x_row, j, size, gates), four(z_row, j, size, gates), m_before[i, j]
            )
            put(keep, j, size, four_saved)

    return inline(gates_forward)


@cache
def backward_body(cell: Cell) -> Body:
    step = cell.backward

    def gates_backward(
        i: int,
        lane: int,
        lanes: int,
        deltas: Array,
        dm_before: Array,
        saved: Array,
        m_before: Array,
        dh: Array,
        dm: Array,
    ) -> None:
        size, kept, delta = dh.shape[1], saved[i], deltas[i]
        for j in mine(size, lane, lanes):
            dm_before[i, j], results = step(
                four(kept, j, size, 4), m_before[i, j], dh[i, j], dm[i, j]
            )
            put(delta, j, size, results)

    return inline(gates_backward)


def _rows(*arrays: Array) -> list[Array]:
    return [array.reshape(-1, array.shape[-1]) for array in floats(*arrays)]


def forward(cell: Cell, x: Array, z: Array, m: Array) -> tuple[Array, Array]:
    """The next h and m, stacked, and what `backward` needs."""
    shape, xp = m.shape, module_of(x)
    if not x.shape == z.shape == (*shape[:-1], cell.gates * shape[-1]):
        raise ValueError(f"a state of shape {shape} does not fit a batch of shape {x.shape[:-1]}")
    x, z, m = _rows(x, z, m)
    out, saved = xp.empty((2, *m.shape), m.dtype), xp.empty((len(m), 4 * shape[-1]), m.dtype)
    launch(forward_body(cell), len(m), x.size, out[0], out[1], saved, x, z, m)
    return out.reshape(2, *shape), saved


def backward(cell: Cell, saved: Array, m: Array, grad: Array) -> tuple[Array, Array, Array]:
    """The gradients of x, z and m."""
    (*batch, size), xp = m.shape, module_of(m)
    saved, m, dh, dm = _rows(saved, m, grad[0], grad[1])
    deltas, dm_before = xp.empty((len(m), cell.deltas * size), m.dtype), xp.empty_like(m)
    launch(backward_body(cell), len(m), deltas.size, deltas, dm_before, saved, m, dh, dm)
    deltas, width = deltas.reshape(*batch, cell.deltas * size), cell.gates * size
    return deltas[..., -width:], deltas[..., :width], dm_before.reshape(*batch, size)
