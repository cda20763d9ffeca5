"""Liu, Duh and Gao (2018), "Stochastic Answer Networks for Natural Language Inference",
arXiv 1804.07888.
"""

from collections.abc import Callable
from copy import deepcopy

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
    step it is the paper's baseline. The defaults are the paper's; the options from `input_gain`
    to `pool` belong to the best recipe, and docs/models.md explains them.
    """

    def __init__(
        self,
        embed: WordVectors,
        classes: int,
        hidden: int = 128,
        dropout: float = 0.2,
        steps: int = 5,
        prediction_dropout: float = 0.1,
        input_gain: float = 2.0,
        word_dropout: float = 0.0,
        exact_match: bool = False,
        shared_ffn: bool = False,
        cosine: float = 0.0,
        compare: bool = False,
        compare_words: bool = False,
        pool: bool = False,
        lstm: Callable[..., nn.Module] = nn.LSTM,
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

    def lexicon(self, V: Ragged, premises: Sentences, hypotheses: Sentences) -> Ragged:
        """E: each word's vector V and spelling, through its side's network. Premises come first."""
        n, (words, _) = len(premises), distinct_words([*premises, *hypotheses])
        x = V.map(lambda vectors: F.concatenate([vectors, self.characters(words)], -1))
        if self.word_dropout and self.training:
            x = x.map(lambda rows: rows * (generator().random((len(rows), 1)) > self.word_dropout))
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
        n, V = len(premises), self.embed([*premises, *hypotheses])
        E, copies = self.lexicon(V, premises, hypotheses).distinct()  # a premise often comes thrice
        C, p, h = self.contextual(E), copies[:n], copies[n:]
        C_hat = self.W(C).relu()
        A = F.align(C_hat[p], C_hat[h])
        if self.cosine:
            A = A.map(lambda scores: scores + self.cosine * cosines(V[:n], V[n:]))
        C_p, C_h = C[p], C[h]
        to_h, to_p = A.softmax().map(self.drop), A.T.softmax().map(self.drop)
        U_p, U_h = self.beside(C_p, to_h @ C_h), self.beside(C_h, to_p @ C_p)
        if self.compare_words:
            V_p, V_h = V[:n] * 0.5, V[n:] * 0.5  # their products are then about as large as C
            U_p, U_h = U_p + _compared(V_p, to_h @ V_h), U_h + _compared(V_h, to_p @ V_p)
        return self.remember(self.memory_p, U_p), self.remember(self.memory_h, U_h), A

    def beside(self, C: Ragged, attended: Ragged) -> list[Ragged]:
        """[U; C], where U = [C; the other sentence's C, attended]."""
        return [C, *_compared(C, attended)] if self.compare else [C, attended, C]

    def remember(self, lstm: nn.Module, parts: list[Ragged]) -> Ragged:
        """M = BiLSTM([U; C])"""
        M: Ragged = lstm(self.drop_over_time(F.concatenate(parts, -1)))[0]
        return M


def _compared(own: Ragged, attended: Ragged) -> list[Ragged]:
    return [own - attended, own * attended]
