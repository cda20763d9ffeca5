"""The generator behind initial weights and dropout. It runs on the host, for both devices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

_generator = np.random.default_rng()


def manual_seed(seed: int | Sequence[int]) -> None:
    """Make the weights and dropout masks that follow repeatable."""
    global _generator
    _generator = np.random.default_rng(seed)


def generator() -> np.random.Generator:
    return _generator


@contextmanager
def seeded(seed: int | Sequence[int]) -> Iterator[None]:
    """A seed for one block. Afterwards the caller's own draws go on as if it had not run."""
    global _generator
    before = _generator
    manual_seed(seed)
    try:
        yield
    finally:
        _generator = before
