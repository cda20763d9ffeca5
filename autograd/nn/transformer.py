"""The layers of a transformer (Vaswani et al. 2017)."""

import numpy as np

from tinynli.autograd import functional as F
from tinynli.autograd.alignment import Alignment
from tinynli.autograd.functional import X
from tinynli.autograd.nn.attention import DotProductAttention
from tinynli.autograd.nn.layers import Linear
from tinynli.autograd.nn.module import Module, Parameter
from tinynli.autograd.ragged import Ragged


class LayerNorm(Module):
    """Gives each row mean 0 and variance 1, and then each feature a learned scale and shift."""

    def __init__(self, features: int, eps: float = 1e-5) -> None:
        self.weight = Parameter(np.ones(features, np.float32))
        self.bias, self.eps = Parameter(np.zeros(features, np.float32)), eps

    def forward(self, x: X) -> X:
        return F.layer_norm(x, self.weight, self.bias, self.eps)


class GELU(Module):
    def forward(self, x: X) -> X:
        return F.gelu(x)


class MultiheadAttention(Module):
    """Several dot-product attentions side by side, each on its own slice of the features.

    The keys default to the queries, and the values to the keys. Where PyTorch has one
    `in_proj_weight`, this has its three parts: `q_proj`, `k_proj` and `v_proj`.
    """

    def __init__(self, embed_dim: int, num_heads: int, dropout: float = 0.0) -> None:
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"{embed_dim} features do not divide among {num_heads} heads")
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(embed_dim, embed_dim) for _ in range(4)
        )
        self.attend = DotProductAttention(dropout=dropout, heads=num_heads)

    def forward(
        self, queries: Ragged, keys: Ragged | None = None, values: Ragged | None = None
    ) -> tuple[Ragged, Alignment]:
        keys = queries if keys is None else keys
        values = keys if values is None else values
        context, weights = self.attend(self.q_proj(queries), self.k_proj(keys), self.v_proj(values))
        return self.out_proj(context), weights
