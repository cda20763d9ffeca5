"""Optimiser updates, each one pass over the weights w, their gradient g and two rows of state."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from tinynli.kernels.arrays import Array
from tinynli.kernels.jit import inline
from tinynli.kernels.launch import CHUNK, Body, chunks, launch, mine
from tinynli.kernels.scalars import ONE, ZERO, Real, larger

Rule = Callable[..., tuple[Real, Real, Real]]
TINY = np.float32(1e-30)


@inline
def sgd(w: Real, g: Real, velocity: Real, _: Real, settings: Real) -> tuple[Real, Real, Real]:
    lr, momentum = settings
    velocity = momentum * velocity + g
    return w - lr * velocity, velocity, ZERO


@inline
def rmsprop(w: Real, g: Real, square: Real, _: Real, settings: Real) -> tuple[Real, Real, Real]:
    lr, alpha, eps = settings
    square = alpha * square + (ONE - alpha) * g * g
    return w - lr * g / (math.sqrt(square) + eps), square, ZERO


@inline
def adam(w: Real, g: Real, mean: Real, square: Real, settings: Real) -> tuple[Real, Real, Real]:
    lr, beta1, beta2, eps, unbias = settings
    mean = beta1 * mean + (ONE - beta1) * g
    square = beta2 * square + (ONE - beta2) * g * g
    return w - lr * mean / (math.sqrt(square * unbias) + eps), mean, square


@inline
def adamax(w: Real, g: Real, mean: Real, peak: Real, settings: Real) -> tuple[Real, Real, Real]:
    lr, beta1, beta2, eps = settings
    mean = beta1 * mean + (ONE - beta1) * g
    peak = larger(beta2 * peak, abs(g) + eps)
    return w - lr * mean / peak, mean, peak


@inline
def flush(x: Real) -> Real:
    """State that decays with no gradient would turn subnormal, which many CPUs crawl through."""
    return ZERO if abs(x) < TINY else x


@cache
def _over_chunks(rule: Rule) -> Body:
    def update(
        i: int,
        lane: int,
        lanes: int,
        w: Array,
        g: Array,
        a: Array,
        b: Array,
        scale: Array,
        decay: Real,
        settings: Real,
    ) -> None:
        start, stop, factor = i * CHUNK, (i + 1) * CHUNK, scale[0]
        w, g, a, b = w[start:stop], g[start:stop], a[start:stop], b[start:stop]
        for j in mine(len(w), lane, lanes):
            w[j], first, second = rule(w[j], factor * g[j] + decay * w[j], a[j], b[j], settings)
            a[j], b[j] = flush(first), flush(second)

    return inline(update)


def apply(
    rule: Rule, w: Array, g: Array, state: Array, scale: Array, decay: float, *settings: float
) -> None:
    """Update flat `w` and its `state` in place, for the gradient scale[0] * g + decay * w."""
    real = w.dtype.type
    numbers = real(decay), tuple(real(setting) for setting in settings)
    launch(_over_chunks(rule), chunks(w), 3 * w.size, w, g, state[0], state[1], scale, *numbers)
