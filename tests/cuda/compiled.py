"""Every kernel, compiled to PTX with the argument types that real calls give it.

test_cuda.py runs this file on the double, with kernels recorded in place of being run.
"""

import ast
import re
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.cudadrv import driver
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.cuda.typing.typeof import typeof

from tests.cuda.double import unwrap
from tests.support import ROOT, normal, ragged
from tinynli.autograd import functional as F
from tinynli.autograd import nn, optim
from tinynli.kernels.cuda import persistent, runtime, scan, stepwise
from tinynli.kernels.jit import _enclosed

CARDS = [(7, 5), (9, 0)]  # Colab's T4, and the H100


def use_every_kernel(dtype, monkeypatch):
    def ready(layer):
        return (layer.double() if dtype == np.float64 else layer).to("cuda")

    x, rows = ragged([2, 3], 2, dtype=dtype), normal(2, 2, dtype=dtype)
    outputs = [
        x.max(),
        F.gelu(ready(nn.LayerNorm(2))(rows)),
        x.dot(rows).values,
        F.dropout(x, shared=True).values,
        ready(nn.AdditiveAttention(2, 2, 2))(rows, x)[0],
    ]
    outputs += [ready(nn.LSTMCell(2, 2))(rows)[0], ready(nn.GRUCell(2, 2))(rows)]
    sum(y.sum() for y in outputs).backward()
    for loop in persistent, stepwise:
        monkeypatch.setattr(scan, "time_loop", lambda _, loop=loop: loop)
        for kind in nn.LSTM, nn.GRU:
            ready(kind(2, 2, bidirectional=True))(x)[0].values.sum().backward()
    for kind in optim.SGD, optim.RMSProp, optim.Adam, optim.Adamax:
        kind([rows]).step()


def kernels_in_the_source():
    """Functions that take a lane, or the one tuple of a launch's arguments."""
    nodes = (
        n
        for path in (ROOT / "kernels").rglob("*.py")
        for n in ast.walk(ast.parse(path.read_text()))
    )
    signatures = (
        (n.name, [a.arg for a in n.args.args]) for n in nodes if isinstance(n, ast.FunctionDef)
    )
    return {
        name
        for name, given in signatures
        if given == ["arguments"] or given[:2] == ["i", "lane"] or given[:2] == ["s", "lane"]
    }


@pytest.mark.parametrize("card", CARDS, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_kernel_compiles(dtype, card, monkeypatch):
    launched = {}

    def record(kernel, blocks, threads, arguments, shared_bytes=0):
        launched[kernel, typeof(unwrap(arguments))] = None

    monkeypatch.setattr(
        dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=card)
    )
    monkeypatch.setattr(runtime, "try_a_kernel", lambda: None)
    for module in runtime, persistent:
        monkeypatch.setattr(module, "start", record)
    with np.errstate(invalid="ignore"):  # no kernel runs, so results are NaN
        use_every_kernel(dtype, monkeypatch)
    runtime.launch_items(runtime._add_one, 1, (normal(2, dtype=dtype).data,))
    assert {
        f.__name__ for kernel, _ in launched for f in _enclosed(kernel)
    } >= kernels_in_the_source()

    for kernel, signature in launched:
        ptx, _ = cuda.compile_ptx(kernel, (signature,), cc=card)
        name = [f.__name__ for f in _enclosed(kernel)]
        assert f".target sm_{card[0]}{card[1]}" in ptx
        assert bool(re.search(r"\.f64\b", ptx)) == (dtype == np.float64), name
        assert not re.search(r"\b(atom|red)\.", ptx), f"{name}: atomic adds do not repeat"
        assert ".local" not in ptx, f"{name}: an array has left the registers"


def test_every_launch_gets_as_far_as_the_driver(monkeypatch):
    """Through the real dispatcher, which compile_ptx skips: typing, linking, packing arguments."""
    from cuda.core._kernel_arg_handler import ParamHolder

    launches = []

    def as_cuda_array(array, sync):
        array = unwrap(array)
        memory = driver.MemoryPointer(
            None, driver.binding.CUdeviceptr(array.ctypes.data), array.nbytes
        )
        return DeviceNDArray(array.shape, array.strides, array.dtype, gpu_data=memory)

    def link(library):
        assert library.get_cubin()
        return SimpleNamespace(kernel=library)

    def launch(stream, config, library, *arguments):
        ParamHolder(arguments)
        entry = re.search(r"\.entry[^(]*\((.*?)\)", library.get_asm_str(), re.S)[1]
        launches.append(len(arguments) == entry.count(".param"))

    card = SimpleNamespace(compute_capability=(9, 0), attributes={})
    for owner, name, stand_in in [
        (cuda, "as_cuda_array", as_cuda_array),
        (CUDACodeLibrary, "_ensure_cc", lambda _, cc: cc or (9, 0, "a")),
        (CUDACodeLibrary, "get_cufunc", link),
        (dispatcher, "get_current_device", lambda: card),
        (dispatcher._Kernel, "bind", lambda _: None),
        (dispatcher, "LaunchConfig", dict),
        (dispatcher, "launch", launch),
        (driver, "_to_core_stream", lambda stream: stream),
        (runtime, "try_a_kernel", lambda: None),
    ]:
        monkeypatch.setattr(owner, name, stand_in)
    with np.errstate(invalid="ignore"):
        use_every_kernel(np.float32, monkeypatch)
    assert len(launches) > 30
    assert all(launches)
