"""The generator behind initial weights and dropout. It runs on the host, for both devices."""

from collections.abc import Sequence

import numpy as np

_generator = np.random.default_rng()


def manual_seed(seed: int | Sequence[int]) -> None:
    """Make the weights and dropout masks that follow repeatable."""
    global _generator
    _generator = np.random.default_rng(seed)


def generator() -> np.random.Generator:
    return _generator
