"""The gate maths of the LSTM and the GRU, for one hidden unit at one time step.

The CPU and CUDA kernels both compile these functions. Gate order and the GRU variant are PyTorch's.

A cell carries h and a memory m from step to step: the LSTM's m is its c, the GRU's is h itself.
`x` and `z` hold, gate by gate, what the input and the last h contribute: W x + b and U h + b.
"""

from collections.abc import Callable
from typing import NamedTuple

from tinynli.kernels.jit import inline
from tinynli.kernels.scalars import ONE, Real, sigmoid, tanh

Reals = tuple[Real, ...]


@inline
def lstm_forward(x: Reals, z: Reals, c_before: Real) -> tuple[Real, Real, Reals]:
    i = sigmoid(x[0] + z[0])
    f = sigmoid(x[1] + z[1])
    g = tanh(x[2] + z[2])
    o = sigmoid(x[3] + z[3])
    c = f * c_before + i * g
    h = o * tanh(c)
    return h, c, (i, f, g, o)


@inline
def lstm_backward(saved: Reals, c_before: Real, dh: Real, dc: Real) -> tuple[Real, Reals]:
    i, f, g, o = saved
    squashed = tanh(f * c_before + i * g)
    dc = dc + dh * o * (ONE - squashed * squashed)
    di = dc * g * i * (ONE - i)
    df = dc * c_before * f * (ONE - f)
    dg = dc * i * (ONE - g * g)
    do = dh * squashed * o * (ONE - o)
    return dc * f, (di, df, dg, do)


@inline
def gru_forward(x: Reals, z: Reals, h_before: Real) -> tuple[Real, Real, Reals]:
    r = sigmoid(x[0] + z[0])
    u = sigmoid(x[1] + z[1])
    n = tanh(x[2] + r * z[2])
    h = (ONE - u) * n + u * h_before
    return h, h, (r, u, n, z[2])


@inline
def gru_backward(saved: Reals, h_before: Real, dh: Real, dm: Real) -> tuple[Real, Reals]:
    r, u, n, z2 = saved
    dh = dh + dm
    dn = dh * (ONE - u) * (ONE - n * n)
    dr = dn * z2 * r * (ONE - r)
    du = dh * (h_before - n) * u * (ONE - u)
    return dh * u, (dr, du, dn * r, dr, du, dn)


class Cell(NamedTuple):
    """A kind of recurrent cell, as the kernels see it.

    forward(x, z, m_before) gives h, m and four numbers to save.
    backward(saved, m_before, dh, dm) gives dm_before and `deltas` numbers: the first `gates` of
    them are the gradient of z and the last `gates` that of x. In the LSTM the two are the same.
    """

    gates: int
    deltas: int
    forward: Callable[..., tuple[Real, Real, Reals]]
    backward: Callable[..., tuple[Real, Reals]]


LSTM = Cell(4, 4, lstm_forward, lstm_backward)
GRU = Cell(3, 6, gru_forward, gru_backward)
CELLS = {"lstm": LSTM, "gru": GRU}
