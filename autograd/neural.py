"""Ops that could be composed from others, but are safer or faster as one."""

from typing import Any

from tinynli.autograd.function import Function
from tinynli.autograd.ops import Gradients
from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array
from tinynli.kernels.products import matmul


class Affine(Function):
    """x @ weight.T + bias for a matrix x, with no transposed copy of the weight's gradient."""

    def forward(self, x: Array, weight: Array, bias: Array | None = None) -> Array:
        return matmul(x, weight.T, bias)

    def backward(self, grad: Tensor) -> Gradients:
        x, weight = self.inputs[:2]
        dx = grad @ weight if x.requires_grad else None
        d_weight = grad.T @ x if weight.requires_grad else None
        return (dx, d_weight, grad)[: len(self.inputs)]


def _exponentials(xp: Any, x: Array, axis: int) -> tuple[Array, Array, Array]:
    """The largest x, e^(x - largest), and its sum, which is 1 or more: nothing overflows.

    A row that is all -inf gives all zeros, and 1 for their sum.
    """
    top = x.max(axis=axis, keepdims=True)
    e = xp.exp(x - xp.where(xp.isneginf(top), 0, top))
    return top, e, xp.maximum(e.sum(axis=axis, keepdims=True), 1)


class Softmax(Function):
    axis: int

    def forward(self, x: Array) -> Array:
        if x.size == 0:
            return x
        _, e, total = _exponentials(self.xp, x, self.axis)
        return e / total

    def backward(self, grad: Tensor) -> Tensor:
        y = self.output
        return y * (grad - (grad * y).sum(self.axis, keepdims=True))


class LogSumExp(Function):
    """log(sum(exp(x))) along an axis, which it keeps."""

    axis: int

    def forward(self, x: Array) -> Array:
        top, _, total = _exponentials(self.xp, x, self.axis)
        return top + self.xp.log(total)

    def backward(self, grad: Tensor) -> Tensor:
        return grad * Softmax.apply(self.inputs[0], axis=self.axis)


class LogSoftmax(Function):
    axis: int

    def forward(self, x: Array) -> Array:
        x = x - x.max(axis=self.axis, keepdims=True)
        return x - self.xp.log(self.xp.exp(x).sum(axis=self.axis, keepdims=True))

    def backward(self, grad: Tensor) -> Tensor:
        return grad - self.output.exp() * grad.sum(self.axis, keepdims=True)


class Maxout(Function):
    """The larger of each two neighbours along the last axis. A tie goes to the first."""

    def forward(self, x: Array) -> Array:
        return self.xp.maximum(x[..., 0::2], x[..., 1::2])

    def backward(self, grad: Tensor) -> Tensor:
        x = self.inputs[0].data
        first = grad * (x[..., 0::2] >= x[..., 1::2])
        return Interleave.apply(first, grad - first)


class Interleave(Function):
    def forward(self, even: Array, odd: Array) -> Array:
        out = self.xp.empty((*even.shape[:-1], 2 * even.shape[-1]), even.dtype)
        out[..., 0::2], out[..., 1::2] = even, odd
        return out

    def backward(self, grad: Tensor) -> Gradients:
        return grad[..., 0::2], grad[..., 1::2]
