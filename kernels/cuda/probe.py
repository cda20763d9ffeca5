"""Whether there is a GPU that works."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from tinynli.kernels.arrays import DeviceError


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise DeviceError(
            f'CUDA needs the gpu extra ({error}). In the checkout, run pip install ".[gpu]", or '
            '".[gpu-cuda12]" for a CUDA 12 driver'
        ) from error
    except Exception as error:  # the driver, CuPy and Numba each raise their own kinds
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise DeviceError(f"there is no working CUDA GPU here ({reason})") from error


@cache
def working_cupy() -> Any:
    """The cupy module, once CuPy and one of our kernels have both run on a GPU."""
    with _explained():
        cupy = import_module("cupy")
        cupy.cuda.runtime.getDeviceCount()  # raises where there is no driver or no card
        import_module("tinynli.kernels.cuda.runtime").try_a_kernel()
    return cupy


def use_gpu(number: int) -> None:
    """Work on this GPU, counting round if there are fewer. 0 leaves the current one as it is."""
    if number:
        with _explained():
            cuda = import_module("cupy").cuda
            cuda.Device(number % cuda.runtime.getDeviceCount()).use()
    working_cupy()
