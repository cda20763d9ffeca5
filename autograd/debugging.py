"""Finding the op that first made a NaN."""

from collections.abc import Iterator
from contextlib import contextmanager

from tinynli.autograd.function import Function, watcher
from tinynli.kernels.arrays import Array


def _has_nan(arrays: list[Array]) -> bool:
    return any(bool((array != array).any()) for array in arrays)


def _watch(op: Function, direction: str, given: list[Array], made: list[Array]) -> None:
    if _has_nan(made):
        shapes = ", ".join(str(x.shape) for x in op.inputs)
        blame = "was given a NaN" if _has_nan(given) else "made a NaN"
        raise FloatingPointError(
            f"{type(op).__name__} {blame} in its {direction} pass (inputs of shape {shapes})"
        )


@contextmanager
def detect_nan() -> Iterator[None]:
    """Inside this block, the first op to give a NaN raises FloatingPointError. It is slow."""
    token = watcher.set(_watch)
    try:
        yield
    finally:
        watcher.reset(token)
