"""Ops whose forward and backward passes are both kernels. They have no higher-order gradients.

Kernels are imported where they are called, so that importing the engine does not load Numba.
"""

from typing import Any

from tinynli.autograd.function import Function
from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array, floats
from tinynli.kernels.layout import Segments


class SegmentSoftmax(Function):
    segments: Segments

    def forward(self, x: Array) -> Array:
        from tinynli.kernels import segments

        return segments.softmax(x, self.segments)

    def backward(self, grad: Tensor) -> Array:
        from tinynli.kernels import segments

        return segments.softmax_backward(self.result, grad.data, self.segments)


class SegmentMax(Function):
    segments: Segments

    def forward(self, x: Array) -> Array:
        from tinynli.kernels import segments

        return segments.maximum(x, self.segments)

    def backward(self, grad: Tensor) -> Array:
        from tinynli.kernels import segments

        return segments.maximum_backward(self.inputs[0].data, self.result, grad.data, self.segments)


class Standardise(Function):
    """(x - mean) / sqrt(variance + eps), along the last axis."""

    eps: float

    def forward(self, x: Array) -> Array:
        from tinynli.kernels import rows

        y, self.deviations = rows.standardise(x, self.eps)
        return y

    def backward(self, grad: Tensor) -> Array:
        from tinynli.kernels import rows

        return rows.standardise_backward(self.result, self.deviations, grad.data)


class Gelu(Function):
    def forward(self, x: Array) -> Array:
        from tinynli.kernels import rows

        return rows.gelu(x)

    def backward(self, grad: Tensor) -> Array:
        from tinynli.kernels import rows

        return rows.gelu_backward(self.inputs[0].data, grad.data)


class AdditiveScores(Function):
    segments: Segments

    def forward(self, keys: Array, queries: Array, w: Array) -> Array:
        from tinynli.kernels import additive

        return additive.scores(keys, queries, w, self.segments)

    def backward(self, grad: Tensor) -> tuple[Array, ...]:
        from tinynli.kernels import additive

        keys, queries, w = (x.data for x in self.inputs)
        return additive.scores_backward(keys, queries, w, grad.data, self.segments)


class FusedGates(Function):
    """One step's gates: W x + b, U h + b and the memory give the next h and memory, stacked."""

    cell: Any  # as in FusedRecurrence

    def forward(self, x: Array, z: Array, m: Array) -> Array:
        from tinynli.kernels import gates, step

        self.cell = gates.CELLS.get(self.cell, self.cell)
        out, self.saved = step.forward(self.cell, x, z, m)
        return out

    def backward(self, grad: Tensor) -> tuple[Array, ...]:
        from tinynli.kernels import step

        return step.backward(self.cell, self.saved, self.inputs[2].data, grad.data)


class FusedRecurrence(Function):
    """A whole recurrent layer. Inputs: rows, four weights a direction, and maybe a first state."""

    cell: Any  # "lstm", "gru", or a kernels.gates.Cell of your own
    segments: Segments
    index: Array | None

    def forward(self, *arrays: Array) -> Array:
        from tinynli.kernels import gates, recurrent

        rows, *rest = floats(*arrays)
        state = rest.pop() if len(rest) % 4 else None
        weights = [rest[first : first + 4] for first in range(0, len(rest), 4)]
        cell, steps = gates.CELLS.get(self.cell, self.cell), self.segments.steps
        out, self.trace = recurrent.forward(cell, steps, rows, self.index, weights, state)
        return out

    def backward(self, grad: Tensor) -> list[Array]:
        from tinynli.kernels import recurrent

        want_rows = self.inputs[0].requires_grad
        d_rows, d_weights, d_state = recurrent.backward(self.trace, grad.data, want_rows)
        gradients = [d_rows, *(each for direction in d_weights for each in direction), d_state]
        return gradients[: len(self.inputs)]
