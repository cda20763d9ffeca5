"""Functions of single numbers, in forms that vectorise."""

import math
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from tinynli.kernels.jit import OPTIONS, inline

Real: TypeAlias = Any  # a float32 or a float64, inside a kernel

# Numba makes `1 - x` a float64. These keep float32 in float32, and are exact in float64.
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)

# tanh(x) = x P(x^2) / Q(x^2), a minimax fit on [0, 8.5]. In float32 it is within 4e-7 of tanh.
P1, P2, P3, P4 = np.array([1.341250849e-1, 3.533154253e-3, 2.123696108e-5, 1.425026668e-8], "f")
Q1, Q2, Q3, Q4 = np.array([4.674583225e-1, 2.601941777e-2, 3.347449091e-4, 8.137246353e-7], "f")
SATURATED = np.float32(10)  # the fit is above 1 here, so the result is exactly 1 from here on


@inline
def clamp(x: Real, limit: Real) -> Real:
    """NaN fails both comparisons, and so passes through."""
    x = limit if x > limit else x
    return -limit if x < -limit else x


@inline
def rational_tanh(x: Real) -> Real:
    x = clamp(x, SATURATED)
    s = x * x
    p = ONE + s * (P1 + s * (P2 + s * (P3 + s * P4)))
    q = ONE + s * (Q1 + s * (Q2 + s * (Q3 + s * Q4)))
    return clamp(x * p / q, ONE)


def tanh(x: Real) -> Real:
    """In a kernel: the rational fit for float32, where libm's is several times slower."""
    return np.tanh(x)


@overload(tanh, jit_options={"forceinline": True, **OPTIONS}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_tanh(x: Any) -> Any:
    return rational_tanh if x == types.float32 else lambda x: math.tanh(x)


@inline
def sigmoid(x: Real) -> Real:
    return HALF + HALF * tanh(HALF * x)


@inline
def larger(a: Real, b: Real) -> Real:
    """max(a, b), and NaN if either is."""
    return b if b > a or b != b else a
