"""Generated pairs with about SNLI's sentence lengths and word frequencies, for timing only."""

from dataclasses import replace

import numpy as np

from tinynli.data.corpora import Corpus
from tinynli.data.pairs import Pair

NAME = "generated pairs (not SNLI)"


def generated_corpus(count: int, vocabulary: int = 20_000, stretch: int = 1) -> Corpus:
    """Premises average 14 tokens and hypotheses 8.3. A quarter of a batch's tokens are distinct.

    `stretch` makes every sentence that many times as long.
    """
    rng = np.random.default_rng(0)
    sizes = np.minimum(
        1 + np.log2(np.arange(vocabulary) + 1) * 0.55 + rng.random(vocabulary) * 2, 12
    )
    words = ["".join(map(chr, rng.integers(97, 123, int(size)))) for size in sizes]
    frequency = 1 / (np.arange(vocabulary) + 2) ** 1.25  # Zipf's law
    lengths = stretch * (2 + rng.gamma([4, 3.8], [3.1, 1.8], (count, 2)).astype(int))
    drawn = iter(rng.choice(vocabulary, lengths.sum(), p=frequency / frequency.sum()))
    pairs = [
        Pair(
            tuple(words[next(drawn)] for _ in range(p)),
            tuple(words[next(drawn)] for _ in range(h)),
            "abc"[i % 3],
        )
        for i, (p, h) in enumerate(lengths)
    ]
    return Corpus(NAME, pairs, [], {})


def with_vocabulary(corpus: Corpus, count: int) -> Corpus:
    """The corpus, and one more pair whose made-up words bring its own up to `count`."""
    lacking = count - len({word.lower() for p, h, _ in corpus.train for word in p + h})
    filler = Pair(tuple(f"w{i}" for i in range(lacking)), (), corpus.train[0].label)
    return replace(corpus, train=[*corpus.train, filler])
