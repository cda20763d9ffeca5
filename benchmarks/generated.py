"""Generated pairs with about SNLI's sentence lengths and word frequencies, for timing only."""

import numpy as np

from tinynli.data.corpora import Corpus
from tinynli.data.pairs import Pair

NAME = "generated pairs (not SNLI)"
WORDS = 20_000


def generated_corpus(count: int) -> Corpus:
    """Premises average 14 tokens and hypotheses 8.3. A quarter of a batch's tokens are distinct."""
    rng = np.random.default_rng(0)
    sizes = np.minimum(1 + np.log2(np.arange(WORDS) + 1) * 0.55 + rng.random(WORDS) * 2, 12)
    words = ["".join(map(chr, rng.integers(97, 123, int(size)))) for size in sizes]
    frequency = 1 / (np.arange(WORDS) + 2) ** 1.25  # Zipf's law
    lengths = 2 + rng.gamma([4, 3.8], [3.1, 1.8], (count, 2)).astype(int)
    drawn = iter(rng.choice(WORDS, lengths.sum(), p=frequency / frequency.sum()))
    pairs = [
        Pair(
            tuple(words[next(drawn)] for _ in range(p)),
            tuple(words[next(drawn)] for _ in range(h)),
            "abc"[i % 3],
        )
        for i, (p, h) in enumerate(lengths)
    ]
    return Corpus(NAME, pairs, [], {})
