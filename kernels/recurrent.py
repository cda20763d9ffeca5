"""One recurrent layer over whole sequences, in one or both directions, on either device.

Only U h has to wait for the step before. Everything else is a few large products, before and after
the time loop: W x for each distinct input row, and the gradients of W, U and x.
"""

from collections.abc import Sequence
from types import ModuleType

from tinynli.kernels import scan
from tinynli.kernels.arrays import Array, device_of, module_of
from tinynli.kernels.gates import Cell
from tinynli.kernels.layout import Links, Steps
from tinynli.kernels.products import matmuls
from tinynli.kernels.sparse import mix
from tinynli.kernels.trace import Trace, Weights


def _time_loop(array: Array) -> ModuleType:
    if device_of(array) == "cuda":
        from tinynli.kernels.cuda import scan as cuda_scan

        return cuda_scan
    return scan


def forward(
    cell: Cell,
    steps: Steps,
    inputs: Array,
    index: Array | None,
    weights: Sequence[Sequence[Array]],
    state: Array | None,
) -> tuple[Array, Trace]:
    """Run the layer. Token k is inputs[index[k]], or inputs[k] with no index.

    `state` is [2 * sequences, directions, hidden]: every sequence's h, then every sequence's m.
    The result is [tokens + 2 * sequences, directions, hidden]: the outputs, then the final state.
    """
    xp, device = module_of(inputs), device_of(inputs)
    layers = [Weights(*direction) for direction in weights]
    directions, size = len(layers), layers[0].hh.shape[1]
    total, count = len(steps.following), len(steps.order)
    rows = cell.gates * size  # the kernels check no bounds, so check all sizes here
    shapes = (rows, inputs.shape[1]), (rows, size), (rows,), (rows,)
    if any(tuple(array.shape for array in layer) != shapes for layer in layers) or directions > 2:
        raise ValueError(f"the weights do not fit this cell: it needs shapes {shapes}")

    h, m = xp.empty((2, directions, total + count, size), inputs.dtype)
    first = steps.on(device, "first")
    h[:, first] = 0 if state is None else state[:count].swapaxes(0, 1)
    m[:, first] = 0 if state is None else state[count:].swapaxes(0, 1)
    saved = xp.empty((directions, total, 4 * size), inputs.dtype)
    reads = steps.tokens if index is None else index[steps.tokens]
    trace = Trace(cell, steps, inputs, reads, layers, state is None, h, m, saved)

    x = matmuls([(inputs, layer.ih.T, layer.ih_bias) for layer in layers])
    out = xp.empty((total + 2 * count, directions, size), inputs.dtype)
    _time_loop(inputs).forward(trace, x, out)
    out[total : total + count] = h[:, total:].swapaxes(0, 1)
    out[total + count :] = m[:, total:].swapaxes(0, 1)
    return out, trace


def backward(
    trace: Trace, grad: Array, want_inputs: bool
) -> tuple[Array | None, list[Weights[Array]], Array | None]:
    """The gradients of the inputs, the weights and the initial state, from that of the result."""
    xp, device = module_of(grad), device_of(grad)
    steps, layers, total, count = trace.steps, trace.weights, trace.total, len(trace.steps.order)
    width, size = layers[0].hh.shape

    final = grad[total:].reshape(2, count, len(layers), size)[:, steps.on(device, "order")]
    carried = final.swapaxes(1, 2).copy()
    deltas = xp.empty((len(layers), total, trace.cell.deltas * size), grad.dtype)
    _time_loop(grad).backward(trace, xp.ascontiguousarray(grad), *carried, deltas)

    # Sum the deltas of all the tokens that read one input row, before the products and not after.
    sums = [
        mix(delta, Links.picking(reads, len(trace.inputs)).T)
        for delta, reads in zip(deltas, trace.reads, strict=False)
    ]
    skip = int(steps.offsets[1]) if trace.resting and total else 0  # rows whose h is zero
    pairs = [(dx[:, -width:].T, trace.inputs) for dx in sums]
    pairs += [(dz[skip:, :width].T, h[skip:total]) for dz, h in zip(deltas, trace.h, strict=True)]
    ones = xp.ones((1, len(trace.inputs)), grad.dtype)
    pairs += [(ones, dx) for dx in sums]
    if want_inputs:
        pairs += [(dx[:, -width:], layer.ih) for dx, layer in zip(sums, layers, strict=True)]
    products, directions = matmuls([(a, b, None) for a, b in pairs]), len(layers)

    d_weights = []
    for d in range(directions):
        ih, hh, biases = products[d::directions][:3]
        d_weights.append(Weights(ih, hh, biases[0, -width:], biases[0, :width]))
    d_inputs = products[3 * directions] if want_inputs else None
    if want_inputs and directions == 2:
        d_inputs += products[-1]
    if trace.resting:
        return d_inputs, d_weights, None
    d_state = carried[:, :, steps.on(device, "rank")].swapaxes(1, 2)
    return d_inputs, d_weights, d_state.reshape(2 * count, directions, size)
