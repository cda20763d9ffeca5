"""Reverse-mode automatic differentiation on NumPy and CuPy arrays.

Read tensor.py, function.py and backward.py, in that order: they are the whole mechanism.
"""

if __name__ != "tinynli.autograd":
    raise ImportError(
        "this package is named tinynli.autograd: write `from tinynli.autograd import Tensor`"
    )

from tinynli.autograd.tensor import Tensor  # isort: skip  (it and the ops need each other)
from tinynli.autograd import functional, nn, optim
from tinynli.autograd.backward import grad
from tinynli.autograd.checking import GradcheckError, gradcheck
from tinynli.autograd.debugging import detect_nan
from tinynli.autograd.drawing import draw
from tinynli.autograd.function import Function, mixed_precision, no_grad
from tinynli.autograd.ragged import Ragged
from tinynli.autograd.randomness import manual_seed
from tinynli.kernels.threads import get_num_threads, set_num_threads

__all__ = [
    "Function",
    "GradcheckError",
    "Ragged",
    "Tensor",
    "detect_nan",
    "draw",
    "functional",
    "get_num_threads",
    "grad",
    "gradcheck",
    "manual_seed",
    "mixed_precision",
    "nn",
    "no_grad",
    "optim",
    "set_num_threads",
]
