"""Additive attention's scores, w . tanh(key + query), without ever storing the tanh."""

from tinynli.kernels.arrays import Array, device_of, floats, module_of
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import launch, mine
from tinynli.kernels.layout import Segments
from tinynli.kernels.scalars import ONE, ZERO, tanh


@inline
def score_segment(
    s: int, lane: int, lanes: int, out: Array, keys: Array, queries: Array, w: Array, bounds: Array
) -> None:
    for t in range(bounds[s] + lane, bounds[s + 1], lanes):
        total, key, query = ZERO, keys[t], queries[s]
        for j in range(len(w)):
            total += w[j] * tanh(key[j] + query[j])
        out[t, 0] = total


@inline
def score_segment_backward(
    s: int,
    lane: int,
    lanes: int,
    d_keys: Array,
    d_queries: Array,
    d_w: Array,
    keys: Array,
    queries: Array,
    w: Array,
    grad: Array,
    bounds: Array,
) -> None:
    for t in range(bounds[s], bounds[s + 1]):
        g, key, d_key = grad[t, 0], keys[t], d_keys[t]
        for j in mine(len(w), lane, lanes):
            m = tanh(key[j] + queries[s, j])
            d = g * w[j] * (ONE - m * m)
            d_key[j] = d
            d_queries[s, j] += d
            d_w[s, j] += g * m


def scores(keys: Array, queries: Array, w: Array, segments: Segments) -> Array:
    """[tokens, n] keys, [segments, n] queries and [n] w give [tokens, 1] scores."""
    keys, queries, w = floats(keys, queries, w)
    out = module_of(keys).empty((len(keys), 1), keys.dtype)
    bounds = segments.on(device_of(keys), "bounds")
    launch(score_segment, len(segments), keys.size, out, keys, queries, w, bounds)
    return out


def scores_backward(
    keys: Array, queries: Array, w: Array, grad: Array, segments: Segments
) -> tuple[Array, Array, Array]:
    xp = module_of(keys)
    keys, queries, w, grad = floats(keys, queries, w, grad)
    d_keys, (d_queries, d_w) = xp.empty_like(keys), xp.zeros((2, *queries.shape), keys.dtype)
    arguments = d_keys, d_queries, d_w, keys, queries, w, grad
    bounds = segments.on(device_of(keys), "bounds")
    launch(score_segment_backward, len(segments), keys.size, *arguments, bounds)
    return d_keys, d_queries, d_w.sum(axis=0)
