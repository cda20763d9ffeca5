"""A transformer's work on each row of a matrix: standardising, and GELU."""

import math

from tinynli.kernels.arrays import Array, floats, module_of
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import CHUNK, Body, chunks, launch, mine
from tinynli.kernels.scalars import ZERO, Real, normal


@inline
def standardise_row(
    i: int, lane: int, lanes: int, y: Array, scales: Array, x: Array, eps: Real, share: Real
) -> None:
    """Every lane adds up the whole row for itself, so that none has to wait for another."""
    row, mean, variance = x[i], ZERO, ZERO
    for j in range(len(row)):
        mean += row[j]
    mean *= share
    for j in range(len(row)):
        variance += (row[j] - mean) * (row[j] - mean)
    deviation = math.sqrt(variance * share + eps)
    for j in mine(len(row), lane, lanes):
        y[i, j] = (row[j] - mean) / deviation
    if lane == 0:
        scales[i] = deviation


@inline
def standardise_row_backward(
    i: int, lane: int, lanes: int, dx: Array, y: Array, scales: Array, dy: Array, share: Real
) -> None:
    mean, along = ZERO, ZERO
    for j in range(y.shape[1]):
        mean += dy[i, j]
        along += dy[i, j] * y[i, j]
    deviation = scales[i]
    for j in mine(y.shape[1], lane, lanes):
        dx[i, j] = (dy[i, j] - share * (mean + along * y[i, j])) / deviation


def _matrix(x: Array) -> Array:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def standardise(x: Array, eps: float) -> tuple[Array, Array]:
    """(x - mean) / deviation along the last axis, and each row's deviation."""
    (rows,) = floats(_matrix(x))
    xp, real = module_of(rows), rows.dtype.type
    y, scales = xp.empty_like(rows), xp.empty(len(rows), rows.dtype)
    launch(standardise_row, len(y), 2 * y.size, y, scales, rows, real(eps), real(1 / x.shape[-1]))
    return y.reshape(x.shape), scales


def standardise_backward(y: Array, scales: Array, dy: Array) -> Array:
    rows, scales, dy = floats(_matrix(y), scales, _matrix(dy))
    dx, share = module_of(rows).empty_like(rows), rows.dtype.type(1 / y.shape[-1])
    launch(standardise_row_backward, len(dx), 2 * dx.size, dx, rows, scales, dy, share)
    return dx.reshape(y.shape)


@inline
def gelu_chunk(i: int, lane: int, lanes: int, y: Array, x: Array) -> None:
    x, y = x[i * CHUNK : (i + 1) * CHUNK], y[i * CHUNK : (i + 1) * CHUNK]
    for j in mine(len(x), lane, lanes):
        y[j] = x[j] * normal(x[j])[0]


@inline
def gelu_chunk_backward(i: int, lane: int, lanes: int, dx: Array, x: Array, dy: Array) -> None:
    start, stop = i * CHUNK, (i + 1) * CHUNK
    x, dx, dy = x[start:stop], dx[start:stop], dy[start:stop]
    for j in mine(len(x), lane, lanes):
        below, density = normal(x[j])
        dx[j] = dy[j] * (below + x[j] * density)


def _elementwise(body: Body, *inputs: Array) -> Array:
    flat = floats(*(x.ravel() for x in inputs))
    out = module_of(flat[0]).empty_like(flat[0])
    launch(body, chunks(out), 4 * out.size, out, *flat)
    return out.reshape(inputs[0].shape)


def gelu(x: Array) -> Array:
    return _elementwise(gelu_chunk, x)


def gelu_backward(x: Array, dy: Array) -> Array:
    return _elementwise(gelu_chunk_backward, x, dy)
