"""Ops on linked rows: gathering, pooling and attention are all these two sparse products.

Each one's gradients are again a Mix or a Dots, so both have every higher order.
Kernels are imported where they are called, so that importing the engine does not load Numba.
"""

import numpy as np

from tinynli.autograd.function import Function
from tinynli.autograd.ops import Gradients
from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array
from tinynli.kernels.layout import Links, Segments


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
        heads = weights[0].shape[1] if weights and weights[0].ndim == 2 else None
        return d_values, *(Dots.apply(grad, values, links=links, heads=heads) for _ in weights)


class Dots(Function):
    """One number for each link: the dot product of its row of a with its row of b.

    With `heads`, the rows are cut into that many slices, and a link has a number for each.
    """

    links: Links
    heads: int | None = None

    def forward(self, a: Array, b: Array) -> Array:
        from tinynli.kernels import sparse

        return sparse.dots(a, b, self.links, self.heads)

    def backward(self, grad: Tensor) -> Gradients:
        links, (a, b) = self.links, self.inputs
        return Mix.apply(b, grad, links=links), Mix.apply(a, transposed(grad, links), links=links.T)


class Scale(Function):
    """Each row times its segment's row of constant `factors`, which are never spread out."""

    factors: Array
    segments: Segments

    def forward(self, x: Array) -> Array:
        from tinynli.kernels import segments

        return segments.scale(x, self.factors, self.segments)

    def backward(self, grad: Tensor) -> Tensor:
        return Scale.apply(grad, factors=self.factors, segments=self.segments)


def transposed(weights: Tensor, links: Links) -> Tensor:
    """The links' numbers, in the order of `links.T`."""
    return weights[links.on(weights.device, "by_source")]


def take(rows: Tensor, index: Array) -> Tensor:
    """rows[index], with a backward pass that is fast, and repeats exactly on a GPU."""
    index = np.array(index)
    if not rows.requires_grad or rows.ndim != 2 or index.ndim != 1 or index.dtype.kind not in "iu":
        return rows[index]
    index = np.arange(len(rows))[index]  # kernels check no bounds
    return Mix.apply(rows, links=Links.picking(index, len(rows)))
