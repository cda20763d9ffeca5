"""Models of inference. Each is built as `Model(embed, classes, **options)` and called as
`model(premises, hypotheses)`, on two lists of tokenised sentences, to give [pairs, classes] logits.
`embed` is a WordVectors or, for a class that names a `default_encoder`, a Bert.
"""

from collections.abc import Callable
from functools import partial

from tinynli.autograd import nn
from tinynli.models.bag_of_words import BagOfWords
from tinynli.models.bert import Bert
from tinynli.models.inner_attention import InnerAttention
from tinynli.models.san import SAN
from tinynli.models.san_bert import SANBert
from tinynli.models.sentence_encoders import SentenceEncoder
from tinynli.models.word_by_word import StaticAttention, WordByWord
from tinynli.models.words import Sentences, WordVectors

__all__ = [
    "MODELS",
    "SAN",
    "BagOfWords",
    "Bert",
    "InnerAttention",
    "SANBert",
    "SentenceEncoder",
    "Sentences",
    "StaticAttention",
    "WordByWord",
    "WordVectors",
]

MODELS: dict[str, Callable[..., nn.Module]] = {
    "inner-attention": InnerAttention,
    "mean-pool": partial(InnerAttention, attention=None),
    "san": SAN,
    "single-step": partial(SAN, steps=1),
    "san-bert": SANBert,
    "single-step-bert": partial(SANBert, steps=1),
    "bag-of-words": BagOfWords,
    "lstm": SentenceEncoder,
    "gru": partial(SentenceEncoder, recurrent=nn.GRU),
    "static-attention": StaticAttention,
    "word-by-word": WordByWord,
}
