from dataclasses import dataclass

from tinynli.kernels.arrays import Array


@dataclass(frozen=True, eq=False)
class Insight:
    """What a model's optional `explain(premise, hypothesis)` shows of one pair, as NumPy arrays."""

    premise: Array | None = None  # a weight for each word
    hypothesis: Array | None = None
    alignment: Array | None = None  # [hypothesis words, premise words]
    beliefs: Array | None = None  # [steps, classes]
