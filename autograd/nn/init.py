"""Initial weights, in float32. A weight's shape is [outputs, inputs, ...]."""

import math

import numpy as np

from tinynli.autograd.randomness import generator
from tinynli.kernels.arrays import Array


def uniform(shape: tuple[int, ...], bound: float) -> Array:
    return generator().uniform(-bound, bound, shape).astype(np.float32)


def normal(shape: tuple[int, ...], std: float = 1.0) -> Array:
    return generator().normal(0, std, shape).astype(np.float32)


def xavier(shape: tuple[int, ...], gain: float = 1.0) -> Array:
    """Keeps the variance of activations and of gradients about equal (Glorot and Bengio 2010)."""
    return uniform(shape, gain * math.sqrt(6 / (shape[0] + shape[1])))


def he(shape: tuple[int, ...]) -> Array:
    """Keeps the variance of activations through a ReLU (He et al. 2015)."""
    return normal(shape, math.sqrt(2 / math.prod(shape[1:])))


def orthogonal(shape: tuple[int, int]) -> Array:
    """A stack of square rotations, one for each gate: they neither shrink nor stretch a state."""
    rows, size = shape
    q, r = np.linalg.qr(generator().standard_normal((-(-rows // size), size, size)))
    signs = np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]
    return (q * signs).reshape(-1, size)[:rows].astype(np.float32)
