"""Word vectors from an encoder's embedding table: a word is the mean of its pieces."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tinynli.data.pieces import Pieces
from tinynli.data.pretrained import Pretrained
from tinynli.errors import InputError
from tinynli.kernels.arrays import Array

WIDTH = 300
SIZE = 0.4  # of a typical number, as in GloVe, which the papers' recipes are made for


@dataclass(frozen=True, eq=False)
class PieceVectors:
    pieces: Pieces
    table: Array  # [pieces, width]
    origin: str  # a hash of the model's files; the table's last bits may differ between machines

    def of(self, words: Sequence[str]) -> Array:
        vectors = np.zeros((len(words), self.table.shape[1]), np.float32)
        for vector, ids in zip(vectors, map(self.pieces.of, words), strict=True):
            if ids:
                vector[:] = self.table[ids].mean(0)
        return vectors

    def spellings(self, words: Iterable[str]) -> list[str]:
        """The words, in lower case where that gives the same pieces: those then share a row."""
        cut = self.pieces.of
        return list(dict.fromkeys(w.lower() if cut(w.lower()) == cut(w) else w for w in words))


def read_piece_vectors(source: str, words: Iterable[str]) -> PieceVectors:
    """The table's first principal components. The pieces of `words` count as much as all others
    together, so that one language is not crowded out of a table of a hundred.
    """
    model = Pretrained.named(source)
    pieces = model.pieces()
    tables = list(model.weights(lambda name: name.endswith("word_embeddings.weight")).values())
    if not tables or len(tables[0]) < pieces.tokenizer.get_vocab_size():
        raise InputError(f"{model.name} has no word_embeddings for its pieces: choose a BERT")
    table = tables[0]
    origin = hashlib.sha256(pieces.definition.encode())
    origin.update(table)
    used = table[sorted({piece for word in words for piece in pieces.of(word)}) or slice(None)]
    centre = used.mean(0)
    table, used = table - centre, used - centre
    covariance = table.T @ table / len(table) + used.T @ used / len(used)
    axes = np.linalg.eigh(covariance.astype(np.float64))[1][:, ::-1][:, :WIDTH].astype(np.float32)
    scale = SIZE / max(float((used @ axes).std()), 1e-6)
    return PieceVectors(pieces, table @ (axes * scale), origin.hexdigest())
