"""What a model knows of words before training: a table of vectors, or a whole encoder."""

from typing import Any, TypeAlias

from tinynli.data.encoders import Encoder
from tinynli.data.vectors import Vectors
from tinynli.kernels.arrays import Array

Lexicon: TypeAlias = Vectors | Encoder


def from_stored(arrays: dict[str, Array], facts: dict[str, Any]) -> Lexicon:
    return (Encoder if "encoder" in facts else Vectors).from_stored(arrays, facts)
