"""What many tests share. `make gpu-check` sets TINYNLI_TEST_DEVICE to run them on a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tinynli.autograd import Ragged, Tensor
from tinynli.kernels.arrays import move

ROOT = Path(__file__).parent.parent
DEVICE = os.environ.get("TINYNLI_TEST_DEVICE", "cpu")


def tensor(values, requires_grad=True, dtype=np.float64):
    return Tensor(move(np.array(values, dtype), DEVICE), requires_grad)


def normal(*shape, seed=0, dtype=np.float64):
    return tensor(np.random.default_rng(seed).standard_normal(shape), dtype=dtype)


def ragged(lengths, features, seed=0, dtype=np.float64):
    return Ragged(normal(sum(lengths), features, seed=seed, dtype=dtype), lengths)


def host(value):
    if isinstance(value, Ragged):
        value = value.values
    if hasattr(value, "detach") and not isinstance(value, Tensor):  # PyTorch's
        return value.detach().numpy()
    return value.numpy() if isinstance(value, Tensor) else move(value, "cpu")


def assert_close(actual, expected, tolerance=1e-9):
    actual, expected = host(actual), host(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, equal_nan=False)


def python(*arguments, cwd=ROOT, env=None, **options):
    """A fresh process, whose output is captured as text."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", **options
    )
