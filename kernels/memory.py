"""Keeping freed memory for the next training step."""

import ctypes
import platform
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def keep_freed_memory() -> None:
    """From now on, let this process keep up to 1 GB that it has freed.

    By default glibc hands a step's activations back to the system, which must then map and clear
    the same pages at the next step. That takes about 7% of a step of inner attention.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)  # the most that every version accepts
        mallopt(M_TRIM_THRESHOLD, 2**30)
