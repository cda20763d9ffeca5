"""Alignment: attention across two batches of sequences."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from tinynli.autograd.fused import SegmentSoftmax
from tinynli.autograd.linked import Dots, Mix, transposed
from tinynli.autograd.ragged import Ragged
from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array
from tinynli.kernels.layout import Links, Segments


@dataclass(frozen=True, eq=False)
class Alignment:
    """For each pair of sequences, a [query tokens, key tokens] matrix.

    All lie flat in `scores`, which is [links], or [links, heads] for several heads.
    """

    scores: Tensor
    links: Links
    queries: Segments
    keys: Segments

    def __post_init__(self) -> None:
        if self.scores.shape[:1] != self.links.sources.shape or self.scores.ndim > 2:
            raise ValueError(
                f"{len(self.links.sources)} scores are needed, not {self.scores.shape}"
            )

    @property
    def T(self) -> Alignment:
        return Alignment(transposed(self.scores, self.links), self.links.T, self.keys, self.queries)

    def map(self, function: Callable[[Tensor], Tensor]) -> Alignment:
        """Apply an elementwise function to the scores."""
        return replace(self, scores=function(self.scores))

    def softmax(self) -> Alignment:
        """Make each query token's scores sum to 1."""
        columns = self.scores.reshape(len(self.scores), math.prod(self.scores.shape[1:]))
        weights = SegmentSoftmax.apply(columns, segments=self.links.segments)
        return replace(self, scores=weights.reshape(self.scores.shape))

    def __matmul__(self, values: Ragged) -> Ragged:
        """For each query token, the weighted sum of the key tokens' values."""
        if values.lengths.tolist() != self.keys.lengths.tolist():
            raise ValueError(f"values of lengths {values.lengths} for keys of {self.keys.lengths}")
        return Ragged(Mix.apply(values.values, self.scores, links=self.links), self.queries)

    def matrix(self, pair: int) -> Array:
        """One pair's scores, as a NumPy matrix. Heads are a third axis."""
        start, stop = self.links.segments.bounds[self.queries.bounds[pair : pair + 2]]
        shape = self.queries.lengths[pair], self.keys.lengths[pair], *self.scores.shape[1:]
        return self.scores.numpy()[start:stop].reshape(shape)


def align(queries: Ragged, keys: Ragged, heads: int | None = None) -> Alignment:
    """The dot product of each query token with each token of the same pair's key sequence."""
    if len(queries) != len(keys):
        raise ValueError(f"{len(queries)} query sequences cannot pair with {len(keys)} of keys")
    links = Links(*keys.segments.rows_of(queries.segments.owner), keys.segments.total)
    scores = Dots.apply(queries.values, keys.values, links=links, heads=heads)
    return Alignment(scores, links, queries.segments, keys.segments)
