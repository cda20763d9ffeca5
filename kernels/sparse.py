"""The two sparse products behind every gather, pooling and attention.

Each output is summed by one thread in one order, with no atomic adds, so results repeat exactly.
A link has one number, or one for each of several heads. A head has its own slice of every row.
"""

import numpy as np

from tinynli.kernels.arrays import Array, device_of, floats, module_of
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import launch, mine
from tinynli.kernels.layout import Links
from tinynli.kernels.scalars import ONE, ZERO


@inline
def mix_row(
    i: int,
    lane: int,
    lanes: int,
    out: Array,
    values: Array,
    weighted: bool,
    weights: Array,
    bounds: Array,
    sources: Array,
) -> None:
    heads = weights.shape[1]
    size = out.shape[1] // heads
    for head in range(heads):
        row = out[i, head * size :]
        for j in mine(size, lane, lanes):
            row[j] = ZERO
        for e in range(bounds[i], bounds[i + 1]):
            weight = weights[e, head] if weighted else ONE
            source = values[sources[e], head * size :]
            for j in mine(size, lane, lanes):
                row[j] += weight * source[j]


@inline
def dots_row(
    i: int, lane: int, lanes: int, out: Array, a: Array, b: Array, bounds: Array, sources: Array
) -> None:
    heads = out.shape[1]
    size = a.shape[1] // heads
    for e in range(bounds[i] + lane, bounds[i + 1], lanes):
        for head in range(heads):
            total, row, source = ZERO, a[i, head * size :], b[sources[e], head * size :]
            for j in range(size):
                total += row[j] * source[j]
            out[e, head] = total


def _require_heads(rows: Array, heads: int) -> None:
    if heads < 1 or rows.shape[1] % heads:
        raise ValueError(f"{rows.shape[1]} features do not divide among {heads} heads")


def _tables(links: Links, like: Array) -> tuple[Array, Array]:
    return links.segments.on(device_of(like), "bounds"), links.on(device_of(like), "sources")


def mix(values: Array, links: Links, weights: Array | None = None) -> Array:
    """out[i] = the sum, over output i's links e, of weights[e] * values[sources[e]]."""
    xp, weighted = module_of(values), weights is not None
    values, weights = floats(values, weights if weighted else xp.empty(1, np.float32))
    weights = weights[:, None] if weights.ndim == 1 else weights
    _require_heads(values, weights.shape[1])
    out = xp.empty((len(links.segments), values.shape[1]), values.dtype)
    arguments = out, values, weighted, weights, *_tables(links, values)
    launch(mix_row, len(out), len(links.sources) * values.shape[1], *arguments)
    return out


def dots(a: Array, b: Array, links: Links, heads: int | None = None) -> Array:
    """out[e] = a[i] . b[sources[e]], for each link e of each output i."""
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"rows of {a.shape[1]} and {b.shape[1]} features have no dot product")
    a, b = floats(a, b)
    _require_heads(a, count := 1 if heads is None else heads)
    out = module_of(a).empty((len(links.sources), count), a.dtype)
    launch(dots_row, len(a), len(out) * a.shape[1], out, a, b, *_tables(links, a))
    return out.ravel() if heads is None else out
