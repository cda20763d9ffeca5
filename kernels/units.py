"""Reading and writing one hidden unit's numbers in a row that is laid out gate after gate.

The indices are unsigned so that Numba adds no test for negative ones, which would stop the loops
around these calls from vectorising.
"""

import numpy as np

from tinynli.kernels.arrays import Array
from tinynli.kernels.gates import Reals
from tinynli.kernels.jit import inline


@inline
def four(row: Array, j: Array, size: int, gates: int) -> Reals:
    """Unit j of each gate. A cell with three gates gets its last one twice."""
    j = np.uint64(j)
    return (
        row[j],
        row[np.uint64(size) + j],
        row[np.uint64(2 * size) + j],
        row[np.uint64((gates - 1) * size) + j],
    )


@inline
def put(row: Array, j: int, size: int, values: Reals) -> None:
    for gate in range(len(values)):
        row[np.uint64(gate * size) + np.uint64(j)] = values[gate]
