"""Index tables that say how rows of flat arrays belong together.

They are worked out on the host, from lengths, so that a GPU never has to be asked for anything.
"""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from tinynli.kernels.arrays import Array, move


class Tables:
    """Host arrays that are copied to a device once, when first needed there."""

    @cached_property
    def _copies(self) -> dict[tuple[str, str], Array]:
        return {}

    def on(self, device: str, name: str) -> Array:
        if device == "cpu":
            return getattr(self, name)
        if (device, name) not in self._copies:
            self._copies[device, name] = move(getattr(self, name), device)
        return self._copies[device, name]


class Segments(Tables):
    """Consecutive runs of rows: segment s is rows bounds[s] to bounds[s + 1] - 1."""

    def __init__(self, lengths: Any) -> None:
        given = move(lengths, "cpu")
        whole = given.ndim == 1 and (given.dtype.kind in "iu" or not given.size)
        if not whole or np.count_nonzero(given < 0):
            raise ValueError(f"lengths must be a list of integers, 0 or more, not {given}")
        self.lengths: Array = given.astype(np.int64)
        self.lengths.setflags(write=False)
        self.bounds: Array = np.zeros(len(given) + 1, np.int64)
        np.add.accumulate(self.lengths, out=self.bounds[1:])
        self.total = int(self.bounds[-1])

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def owner(self) -> Array:
        """Each row's segment."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @cached_property
    def position(self) -> Array:
        """Each row's place in its segment."""
        return np.arange(self.total) - self.bounds[self.owner]

    def rows_of(self, chosen: Array) -> tuple["Segments", Array]:
        """The chosen segments, one after another, and the rows that they are made of."""
        picked = Segments(self.lengths[chosen])
        return picked, self.bounds[chosen][picked.owner] + picked.position

    @cached_property
    def members(self) -> "Links":
        """Links from each segment to its rows."""
        return Links(copy(self), np.arange(self.total), self.total)  # `self` would be a cycle

    @cached_property
    def steps(self) -> "Steps":
        return Steps(self.lengths, self.bounds)


class Links(Tables):
    """The pattern of a sparse matrix: each output row is linked to some of `count` source rows.

    Output i owns segment i of the links, and link e leads to row sources[e].
    """

    def __init__(self, segments: Segments, sources: Array, count: int) -> None:
        self.segments = segments
        self.sources: Array = np.ascontiguousarray(sources, np.int64)
        self.count = count

    @staticmethod
    def picking(index: Array, count: int) -> "Links":
        """One link for each output: row index[i] of `count`."""
        return Links(Segments(np.ones(len(index), np.int64)), index, count)

    @cached_property
    def by_source(self) -> Array:
        """The links, in the order that the transpose has them."""
        narrow = self.sources.astype(np.min_scalar_type(self.count))  # 16 bits get a radix sort
        return narrow.argsort(kind="stable")

    @cached_property
    def T(self) -> "Links":
        lengths = np.bincount(self.sources, minlength=self.count)
        return Links(Segments(lengths), self.segments.owner[self.by_source], len(self.segments))


class Steps(Tables):
    """A batch of sequences in the order that a recurrence meets them.

    Sequences are ranked longest first, so those that still run at step t are the first few, and
    their rows are offsets[t] + rank. A state buffer has, for each such row, the state that the step
    starts from, and after them one row for each sequence, with its final state.
    """

    def __init__(self, lengths: Array, bounds: Array) -> None:
        self.order: Array = (-lengths).argsort(kind="stable")
        self.lengths: Array = lengths[self.order]
        running = len(lengths) - np.bincount(lengths).cumsum()[:-1]
        rows = Segments(running)
        self.offsets: Array = rows.bounds
        step, rank = rows.owner, rows.position
        sequence = self.order[rank]
        # The token that each row reads, going ahead and going back.
        self.tokens: Array = np.array([bounds[sequence] + step, bounds[sequence + 1] - 1 - step])
        # The row of the state buffer that each row writes, and that each sequence starts in.
        goes_on = step + 1 < self.lengths[rank]
        self.following: Array = np.where(
            goes_on, self.offsets[step + 1] + rank, rows.total + sequence
        )
        self.rank: Array = self.order.argsort()
        self.first: Array = np.where(lengths > 0, self.rank, rows.total + np.arange(len(lengths)))
