"""Models of inference. Each is built as `Model(embed, classes, **options)` and called as
`model(premises, hypotheses)`, on two lists of tokenised sentences, to give [pairs, classes] logits.
"""

from collections.abc import Callable
from functools import partial

from tinynli.autograd import nn
from tinynli.models.bag_of_words import BagOfWords
from tinynli.models.inner_attention import InnerAttention
from tinynli.models.san import SAN
from tinynli.models.words import Sentences, WordVectors

__all__ = ["MODELS", "SAN", "BagOfWords", "InnerAttention", "Sentences", "WordVectors"]

MODELS: dict[str, Callable[..., nn.Module]] = {
    "inner-attention": InnerAttention,
    "mean-pool": partial(InnerAttention, attention=None),
    "san": SAN,
    "single-step": partial(SAN, steps=1),
    "bag-of-words": BagOfWords,
}
