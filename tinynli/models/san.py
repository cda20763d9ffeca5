"""Liu, Duh and Gao (2018), "Stochastic Answer Networks for Natural Language Inference",
arXiv 1804.07888.
"""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from tinynli.autograd import Ragged, nn
from tinynli.autograd import functional as F
from tinynli.autograd.alignment import Alignment
from tinynli.autograd.randomness import generator
from tinynli.models.answer import AnswerNetwork
from tinynli.models.characters import CharacterCNN
from tinynli.models.words import Sentences, WordVectors, cosines, distinct_words, with_exact_match


class SAN(AnswerNetwork):
    """Reads each sentence beside the other, then answers `steps` times and averages the answers.

    With d = 2 * hidden, E, C and M are [tokens, d]. The answer module is in answer.py; with one
    step it is the paper's baseline. The defaults are the paper's; the options that are off
    belong to the best recipe, and docs/models.md explains them.
    """

    def __init__(
        self,
        embed: WordVectors,
        classes: int,
        hidden: int = 128,
        dropout: float = 0.2,
        steps: int = 5,
        prediction_dropout: float = 0.1,
        exact_match: bool = False,
        shared_ffn: bool = False,
        cosine: float = 0.0,
        compare: bool = False,
        lstm: Callable[..., nn.Module] = nn.LSTM,
        compare_words: bool = False,
        pool: bool = False,
        word_dropout: float = 0.0,
        input_gain: float = 2.0,
    ) -> None:
        d = 2 * hidden
        self.word_dropout, self.exact_match, self.cosine = word_dropout, exact_match, cosine
        self.compare, self.compare_words, self.pool = compare, compare_words, pool
        self.drop, self.drop_over_time = nn.Dropout(dropout), nn.Dropout(dropout, shared=True)

        self.embed, self.characters = embed, CharacterCNN()
        width = embed.width + self.characters.width + exact_match
        self.ffn_p = nn.Sequential(nn.Linear(width, d), nn.ReLU(), nn.Linear(d, d))
        nn.init.fill(self.ffn_p, "weight", nn.init.he)
        # Equal at first, so that a word starts out matching itself across the two sentences.
        self.ffn_h = None if shared_ffn else deepcopy(self.ffn_p)
        self.context = [lstm(size, hidden, bidirectional=True) for size in (d, hidden)]
        self.W = nn.WeightNormLinear(d, d, bias=False)
        size = 3 * d + 2 * embed.width * compare_words
        self.memory_p, self.memory_h = (lstm(size, hidden, bidirectional=True) for _ in range(2))
        nn.init.fill(self, "weight_ih", lambda shape: nn.init.xavier(shape, input_gain))
        nn.init.fill(self, "weight_hh", nn.init.orthogonal)
        self.add_answer_module(d, classes, steps, prediction_dropout)

    def lexicon(self, premises: Sentences, hypotheses: Sentences) -> Ragged:
        """E: each word's vector and spelling, through its side's network. Premises come first."""
        sentences, n = [*premises, *hypotheses], len(premises)
        words, index = distinct_words(sentences)
        rows = F.concatenate([self.embed.of(words), self.characters(words)], -1)
        if self.word_dropout and self.training:
            rows = rows * (generator().random((len(rows), 1)) > self.word_dropout)
        x = Ragged(rows, [len(sentence) for sentence in sentences], index)
        if self.exact_match:
            x = with_exact_match(x, premises, hypotheses)
        if self.ffn_h is None:
            E: Ragged = self.ffn_p(x.map(self.drop))
        else:
            x_p, x_h = self.drop_over_time(x[:n]), self.drop_over_time(x[n:])
            E = F.concatenate([self.ffn_p(x_p), self.ffn_h(x_h)])
        return E

    def contextual(self, E: Ragged) -> Ragged:
        """C: two stacked BiLSTMs, each halved by maxout, side by side."""
        first = F.maxout(self.context[0](self.drop_over_time(E))[0])
        second = F.maxout(self.context[1](self.drop_over_time(first))[0])
        C: Ragged = F.concatenate([first, second], -1)
        return C

    def memory(
        self, premises: Sentences, hypotheses: Sentences
    ) -> tuple[Ragged, Ragged, Alignment]:
        """M_p and M_h, and the scores A of each premise token against each hypothesis token."""
        E, copies = self.lexicon(premises, hypotheses).distinct()  # a premise often comes thrice
        C, (p, h) = self.contextual(E), np.split(copies, 2)
        C_hat = self.W(C).relu()
        A = F.align(C_hat[p], C_hat[h])
        if self.cosine or self.compare_words:  # halved, their products are about as large as C
            V = self.embed([*premises, *hypotheses]).map(lambda vectors: vectors / 2)
            V_p, V_h = V[: len(p)], V[len(p) :]
            A = A.map(lambda scores: scores + self.cosine * cosines(V_p, V_h))
        to_h, to_p = A.softmax().map(self.drop), A.T.softmax().map(self.drop)
        words_p = _compared(V_p, to_h @ V_h) if self.compare_words else []
        words_h = _compared(V_h, to_p @ V_p) if self.compare_words else []
        C_p, C_h = C[p], C[h]
        M_p = self.remember(self.memory_p, C_p, to_h @ C_h, *words_p)
        M_h = self.remember(self.memory_h, C_h, to_p @ C_p, *words_h)
        return M_p, M_h, A

    def remember(self, lstm: nn.Module, C: Ragged, attended: Ragged, *more: Ragged) -> Ragged:
        """M = BiLSTM([U; C]), where U = [C; the other sentence's C, attended]."""
        parts = [C, *_compared(C, attended)] if self.compare else [C, attended, C]
        M: Ragged = lstm(self.drop_over_time(F.concatenate([*parts, *more], -1)))[0]
        return M


def _compared(own: Ragged, attended: Ragged) -> list[Ragged]:
    return [own - attended, own * attended]
