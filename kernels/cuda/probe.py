"""Whether there is a GPU that works."""

from functools import cache
from importlib import import_module
from typing import Any

from tinynli.kernels.arrays import DeviceError


@cache
def working_cupy() -> Any:
    """The cupy module, once CuPy and one of our kernels have both run on a GPU."""
    try:
        cupy = import_module("cupy")
        if cupy.cuda.runtime.getDeviceCount() == 0:
            raise RuntimeError("the driver finds no device")
        import_module("tinynli.kernels.cuda.runtime").try_a_kernel()
    except ImportError as error:
        raise DeviceError(
            f'CUDA needs the gpu extra ({error}). In the checkout, run pip install ".[gpu]", or '
            '".[gpu-cuda12]" for a CUDA 12 driver'
        ) from error
    except Exception as error:  # the driver, CuPy and Numba each raise their own kinds
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise DeviceError(f"there is no working CUDA GPU here ({reason})") from error
    return cupy
