"""Fused numerics on raw arrays. Nothing here knows what a Tensor is.

Importing this package is cheap: Numba loads with the first module that holds a kernel.
"""

if __name__ != "tinynli.kernels":
    raise ImportError("this package is named tinynli.kernels: write `from tinynli import kernels`")
