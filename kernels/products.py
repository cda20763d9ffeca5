"""Large matrix products: BLAS does the arithmetic, on our threads."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from tinynli.kernels import threads
from tinynli.kernels.arrays import Array, device_of

SMALL = 200_000  # multiply-adds below which BLAS starts no threads of its own


def matmul(a: Array, b: Array) -> Array:
    """a @ b, by NumPy's rules."""
    if a.ndim == b.ndim == 2 and a.shape[1] == b.shape[0] and a.size * b.shape[1] > SMALL:
        return matmuls([(a, b)])[0]
    return a @ b


def matmuls(pairs: Sequence[tuple[Array, Array]]) -> list[Array]:
    """a @ b for each pair of matrices. Pairs of one size that stand together run side by side."""
    if device_of(pairs[0][0]) != "cpu":
        return [a @ b for a, b in pairs]
    count = threads.threads_for(sum(a.size * b.shape[1] for a, b in pairs))
    pieces = count // math.gcd(count, len(pairs))  # so that each thread gets an equal share
    results, jobs = [], []
    for a, b in pairs:
        out = np.empty((len(a), b.shape[1]), np.result_type(a, b))
        results.append(out)
        # Every piece repacks the operand that is not cut, so cut the larger one.
        for start, stop in threads.split(max(out.shape), pieces):
            if out.shape[0] >= out.shape[1]:
                jobs.append(partial(np.matmul, a[start:stop], b, out[start:stop]))
            else:
                jobs.append(partial(np.matmul, a, b[:, start:stop], out[:, start:stop]))
    with threads.one_blas_thread():
        threads.run(jobs, count)
    return results
