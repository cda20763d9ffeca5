"""Kernels that are written once and run on either device.

Such a kernel is a function `body(i, lane, lanes, *arguments)` that does item `i` of a job, such as
one row of its output. On a GPU, a block of `lanes` threads shares the item: thread `lane` takes
every `lanes`-th element, and touches no other thread's. On the CPU there is one lane, the loops
become plain ones that LLVM vectorises, and the items are split among our threads.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from tinynli.kernels import threads
from tinynli.kernels.arrays import Array, device_of
from tinynli.kernels.jit import for_cpu, inline

Body = Callable[..., None]

ELEMENT = 10  # a loop moves one element through memory in the time of this many multiply-adds
CHUNK = 2048  # elements in one item of a kernel over a flat array


@inline
def mine(count: int, lane: int, lanes: int) -> range:
    """This lane's elements. Unsigned, because a test for negative indices stops vectorisation."""
    return range(np.uint64(lane), np.uint64(count), np.uint64(lanes))


@cache
def _on_cpu(body: Body) -> Body:
    def items(start: int, stop: int, arguments: tuple[Any, ...]) -> None:
        for i in range(start, stop):
            body(i, 0, 1, *arguments)

    return for_cpu(items)


def launch(body: Body, count: int, elements: int, first: Array, *rest: Any) -> None:
    """Run items 0 to count - 1, about `elements` elements in all, on the device of `first`."""
    if count == 0:
        return
    if device_of(first) == "cuda":
        from tinynli.kernels.cuda.runtime import launch_items

        return launch_items(body, count, (first, *rest))
    parts = threads.threads_for(elements * ELEMENT)
    kernel, arguments = _on_cpu(body), (first, *rest)
    if parts == 1:
        return kernel(0, count, arguments)
    threads.run([partial(kernel, *part, arguments) for part in threads.split(count, parts)], parts)


def chunks(array: Array) -> int:
    """How many items cover a flat array."""
    return int(-(-array.size // CHUNK))
