"""Large matrix products: BLAS does the arithmetic, on our threads."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial

import numpy as np

from tinynli.kernels import threads
from tinynli.kernels.arrays import Array, device_of

Job = Callable[[], object]

SMALL = 200_000  # multiply-adds below which BLAS starts no threads of its own
FEW = 64  # rows, up to which few_rows.py is faster than BLAS

mixing = ContextVar("mixed precision", default=False)


def matmul(a: Array, b: Array, bias: Array | None = None) -> Array:
    """a @ b by NumPy's rules, plus a `bias` for each column."""
    if a.ndim == b.ndim == 2 and a.shape[1] == b.shape[0] and a.size * b.shape[1] > SMALL:
        return matmuls([(a, b, bias)])[0]
    return a @ b if bias is None else a @ b + bias


def _piece(a: Array, b: Array, bias: Array | None, out: Array) -> None:
    np.matmul(a, b, out)
    if bias is not None:
        out += bias


def _jobs(a: Array, b: Array, bias: Array | None, out: Array, pieces: int) -> Iterator[Job]:
    """Every piece repacks the operand that is not cut, so the larger one is cut."""
    rows, columns = out.shape
    plain = (  # what our own kernels take
        len(b) == a.shape[1]
        and a.dtype == b.dtype == np.float32
        and (bias is None or (bias.shape, bias.dtype) == ((columns,), np.float32))
    )
    if mixing.get() and plain and min(a.shape) > FEW:
        from tinynli.kernels import bfloat16  # loads Numba

        if bfloat16.takes(b):
            yield from bfloat16.jobs(a, b, bias, out, pieces)
            return
    few = plain and 2 < rows <= FEW and b.flags.f_contiguous
    for start, stop in threads.split(max(rows, columns), pieces):
        cut = slice(start, stop)
        if rows >= columns:
            yield partial(_piece, a[cut], b, bias, out[cut])
        elif few:
            from tinynli.kernels import few_rows  # loads Numba

            yield partial(few_rows.fill, a, b.T, bias, out, start, stop)
        else:
            yield partial(_piece, a, b[:, cut], None if bias is None else bias[cut], out[:, cut])


def matmuls(terms: Sequence[tuple[Array, Array, Array | None]]) -> list[Array]:
    """a @ b + bias for each of `terms`. Those of one size that stand together run side by side."""
    if device_of(terms[0][0]) != "cpu":
        return [a @ b if bias is None else a @ b + bias for a, b, bias in terms]
    count = threads.threads_for(sum([a.size * b.shape[1] for a, b, _ in terms]))
    pieces = count // math.gcd(count, len(terms))  # so that each thread gets an equal share
    results, jobs = [], list[Job]()
    for a, b, bias in terms:
        out = np.empty((len(a), b.shape[1]), np.result_type(a, b, a if bias is None else bias))
        results.append(out)
        jobs += _jobs(a, b, bias, out, pieces)
    with threads.one_blas_thread():
        threads.run(jobs, count)
    return results
