"""The time loop of a recurrent layer on a GPU: the counterpart of ../scan.py."""

from types import ModuleType

import cupy

from tinynli.kernels.arrays import Array
from tinynli.kernels.cuda import persistent, stepwise
from tinynli.kernels.trace import Trace

SHARED_MEMORY = 48 * 1024  # bytes that every CUDA GPU gives a block
# At each step, every block of the one-launch kernel reads all of U. Past about this many bytes for
# each multiprocessor, that should take longer than launching a product and a kernel. An estimate.
STREAMED = 5_000_000


def time_loop(trace: Trace) -> ModuleType:
    """One launch for the whole sequence where it fits and should be faster; else one a step."""
    groups, directions = persistent.blocks(trace)
    waves = -(-groups * directions // cupy.cuda.Device().attributes["MultiProcessorCount"])
    light = waves * trace.weights[0].hh.nbytes <= STREAMED
    return persistent if light and persistent.shared_bytes(trace) <= SHARED_MEMORY else stepwise


def forward(trace: Trace, x: list[Array], out: Array) -> None:
    if trace.total:
        tables = [trace.steps.on("cuda", name) for name in ("following", "tokens")]
        u = cupy.ascontiguousarray(cupy.stack([layer.hh.T for layer in trace.weights]))
        bias = cupy.stack([layer.hh_bias for layer in trace.weights])
        inputs = cupy.asarray(trace.reads), cupy.stack(x), bias
        time_loop(trace).forward(trace, u, (*tables, *inputs, trace.h, trace.m, trace.saved, out))


def backward(trace: Trace, dy: Array, dh: Array, dm: Array, deltas: Array) -> None:
    if trace.total:
        u = cupy.stack([layer.hh for layer in trace.weights])
        buffers = trace.steps.on("cuda", "tokens"), trace.m, trace.saved, dy, dh, dm, deltas
        time_loop(trace).backward(trace, u, dh, deltas, buffers)
