"""Ops on linked rows: gathering, pooling and attention are all these two sparse products.

Each one's gradients are again a Mix or a Dots, so both have every higher order.
Kernels are imported where they are called, so that importing the engine does not load Numba.
"""

import numpy as np

from tinynli.autograd.function import Function
from tinynli.autograd.ops import Gradients
from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array
from tinynli.kernels.layout import Links


class Mix(Function):
    """out[i] = the sum of the rows linked to i, each times its link's weight if there are any."""

    links: Links

    def forward(self, values: Array, weights: Array | None = None) -> Array:
        from tinynli.kernels import sparse

        return sparse.mix(values, self.links, weights)

    def backward(self, grad: Tensor) -> Gradients:
        links, (values, *weights) = self.links, self.inputs
        back = [transposed(w, links) for w in weights]
        d_values = Mix.apply(grad, *back, links=links.T) if values.requires_grad else None
        return d_values, *(Dots.apply(grad, values, links=links) for _ in weights)


class Dots(Function):
    """One number for each link: the dot product of its row of a with its row of b."""

    links: Links

    def forward(self, a: Array, b: Array) -> Array:
        from tinynli.kernels import sparse

        return sparse.dots(a, b, self.links)

    def backward(self, grad: Tensor) -> Gradients:
        links, (a, b) = self.links, self.inputs
        return Mix.apply(b, grad, links=links), Mix.apply(a, transposed(grad, links), links=links.T)


def transposed(weights: Tensor, links: Links) -> Tensor:
    """One number for each link, in the order of `links.T`."""
    return weights[links.on(weights.device, "by_source")]


def take(rows: Tensor, index: Array) -> Tensor:
    """rows[index], with a backward pass that is fast, and repeats exactly on a GPU."""
    index = np.array(index)
    if rows.ndim != 2 or rows.dtype.kind != "f" or index.ndim != 1 or index.dtype.kind not in "iu":
        return rows[index]
    index = np.arange(len(rows))[index]  # kernels check no bounds
    return Mix.apply(rows, links=Links.picking(index, len(rows)))
