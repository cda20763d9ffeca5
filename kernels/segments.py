"""Softmax, maximum and scaling down each segment of the rows of a matrix."""

import math

from tinynli.kernels.arrays import Array, device_of, floats, module_of
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import Body, launch, mine
from tinynli.kernels.layout import Segments
from tinynli.kernels.scalars import ONE, ZERO, larger


@inline
def softmax_segment(s: int, lane: int, lanes: int, y: Array, x: Array, bounds: Array) -> None:
    x, y = x[bounds[s] : bounds[s + 1]], y[bounds[s] : bounds[s + 1]]
    for j in mine(x.shape[1] if len(x) else 0, lane, lanes):
        top, total = x[0, j], ZERO
        for t in range(len(x)):
            top = larger(top, x[t, j])
        for t in range(len(x)):
            y[t, j] = math.exp(x[t, j] - top)
            total += y[t, j]
        for t in range(len(x)):
            y[t, j] /= total


@inline
def softmax_segment_backward(
    s: int, lane: int, lanes: int, dx: Array, y: Array, dy: Array, bounds: Array
) -> None:
    for j in mine(y.shape[1], lane, lanes):
        mean = ZERO
        for t in range(bounds[s], bounds[s + 1]):
            mean += y[t, j] * dy[t, j]
        for t in range(bounds[s], bounds[s + 1]):
            dx[t, j] = y[t, j] * (dy[t, j] - mean)


@inline
def max_segment(s: int, lane: int, lanes: int, y: Array, x: Array, bounds: Array) -> None:
    top, x = y[s], x[bounds[s] : bounds[s + 1]]
    for j in mine(len(top), lane, lanes):
        top[j] = x[0, j] if len(x) else ZERO
    for t in range(1, len(x)):
        for j in mine(len(top), lane, lanes):
            top[j] = larger(top[j], x[t, j])


@inline
def max_segment_backward(
    s: int,
    lane: int,
    lanes: int,
    dx: Array,
    x: Array,
    y: Array,
    dy: Array,
    ties: Array,
    bounds: Array,
) -> None:
    x, dx = x[bounds[s] : bounds[s + 1]], dx[bounds[s] : bounds[s + 1]]
    for t in range(len(x)):
        for j in mine(x.shape[1], lane, lanes):
            ties[s, j] += ONE if x[t, j] == y[s, j] else ZERO
    for t in range(len(x)):
        for j in mine(x.shape[1], lane, lanes):
            part = dy[s, j] / ties[s, j]
            dx[t, j] = part if x[t, j] == y[s, j] else ZERO


@inline
def scale_segment(
    s: int, lane: int, lanes: int, y: Array, x: Array, factors: Array, bounds: Array
) -> None:
    for t in range(bounds[s], bounds[s + 1]):
        for j in mine(x.shape[1], lane, lanes):
            y[t, j] = x[t, j] * factors[s, j]


def _run(body: Body, segments: Segments, rows: int, *inputs: Array) -> Array:
    x, *others = floats(*inputs)
    out = module_of(x).empty((rows, x.shape[1]), x.dtype)
    launch(body, len(segments), x.size, out, x, *others, segments.on(device_of(x), "bounds"))
    return out


def scale(x: Array, factors: Array, segments: Segments) -> Array:
    return _run(scale_segment, segments, len(x), x, factors)


def softmax(x: Array, segments: Segments) -> Array:
    return _run(softmax_segment, segments, len(x), x)


def softmax_backward(y: Array, dy: Array, segments: Segments) -> Array:
    return _run(softmax_segment_backward, segments, len(y), y, dy)


def maximum(x: Array, segments: Segments) -> Array:
    """An empty segment gives zeros."""
    return _run(max_segment, segments, len(segments), x)


def maximum_backward(x: Array, y: Array, dy: Array, segments: Segments) -> Array:
    """Rows that tie for the maximum share its gradient."""
    return _run(max_segment_backward, segments, len(x), x, y, dy, module_of(y).zeros_like(y))
