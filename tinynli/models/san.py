"""Liu, Duh and Gao (2018), "Stochastic Answer Networks for Natural Language Inference",
arXiv 1804.07888.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np

from tinynli.autograd import Ragged, Tensor, nn
from tinynli.autograd import functional as F
from tinynli.autograd.alignment import Alignment
from tinynli.autograd.randomness import generator
from tinynli.models.characters import CharacterCNN
from tinynli.models.insight import Insight
from tinynli.models.words import Sentences, WordVectors, cosines, distinct_words, with_exact_match


class SAN(nn.Module):
    """Reads each sentence beside the other, then answers `steps` times and averages the answers.

    With d = 2 * hidden, E, C and M are [tokens, d], and s and x are [pairs, d]. With one step it
    is the paper's baseline. The defaults are the paper's; the best recipe sets `exact_match`,
    `shared_ffn`, `cosine` and `compare`.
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
    ) -> None:
        d = 2 * hidden
        self.steps, self.prediction_dropout = steps, prediction_dropout
        self.exact_match, self.cosine, self.compare = exact_match, cosine, compare
        self.drop, self.drop_over_time = nn.Dropout(dropout), nn.Dropout(dropout, shared=True)

        self.embed, self.characters = embed, CharacterCNN()
        width = embed.width + self.characters.width + exact_match
        self.ffn_p = nn.Sequential(nn.Linear(width, d), nn.ReLU(), nn.Linear(d, d))
        nn.init.fill(self.ffn_p, "weight", nn.init.he)
        # Equal at first, so that a word starts out matching itself across the two sentences.
        self.ffn_h = None if shared_ffn else deepcopy(self.ffn_p)
        self.context = [lstm(size, hidden, bidirectional=True) for size in (d, hidden)]
        self.W = nn.WeightNormLinear(d, d, bias=False)
        self.memory_p, self.memory_h = (lstm(3 * d, hidden, bidirectional=True) for _ in range(2))
        nn.init.fill(self, "weight_ih", lambda shape: nn.init.xavier(shape, gain=2))
        nn.init.fill(self, "weight_hh", nn.init.orthogonal)
        self.theta2 = nn.Linear(d, 1, bias=False)
        self.theta3 = nn.WeightNormLinear(d, d, bias=False)
        self.theta4 = nn.Linear(4 * d, classes)
        self.gru = nn.GRUCell(d, d) if steps > 1 else None

    def lexicon(self, premises: Sentences, hypotheses: Sentences) -> Ragged:
        """E: each word's vector and spelling, through its side's network. Premises come first."""
        sentences, n = [*premises, *hypotheses], len(premises)
        words, index = distinct_words(sentences)
        rows = F.concatenate([self.embed.of(words), self.characters(words)], -1)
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
        n = len(premises)
        C = self.contextual(self.lexicon(premises, hypotheses))
        C_hat = self.W(C).relu()
        A = F.align(C_hat[:n], C_hat[n:])
        if self.cosine:
            A = A.map(
                lambda scores: scores + self.cosine * cosines(self.embed, premises, hypotheses)
            )
        C_p, C_h = C[:n], C[n:]
        M_p = self.remember(self.memory_p, C_p, A.softmax().map(self.drop) @ C_h)
        M_h = self.remember(self.memory_h, C_h, A.T.softmax().map(self.drop) @ C_p)
        return M_p, M_h, A

    def remember(self, lstm: nn.Module, C: Ragged, attended: Ragged) -> Ragged:
        """M = BiLSTM([U; C]), where U = [C; the other sentence's C, attended]."""
        parts = [C, C - attended, C * attended] if self.compare else [C, attended, C]
        M: Ragged = lstm(self.drop_over_time(F.concatenate(parts, -1)))[0]
        return M

    def answer(self, M_p: Ragged, M_h: Ragged) -> tuple[Tensor, Ragged, list[Ragged]]:
        """log P_t as [pairs, steps, classes], and the weights alpha on M_h and beta_t on M_p."""
        alpha = self.theta2(M_h).softmax()
        s, x, beta = [M_h.sum(alpha)], list[Tensor](), []
        theta3 = self.theta3.weight
        for t in range(self.steps):
            if t and self.gru:
                s.append(self.gru(x[t - 1], s[t - 1]))
            beta.append(M_p.dot(F.linear(s[t], theta3)).softmax())
            x.append(M_p.sum(beta[t]))
        S, X = F.stack(s, 1), F.stack(x, 1)
        features = F.concatenate([S, X, abs(S - X), S * X], -1)
        return F.log_softmax(self.theta4(self.drop(features))), alpha, beta

    def forward(self, premises: Sentences, hypotheses: Sentences) -> Tensor:
        """log P: P is the mean of the P_t that prediction dropout keeps, always one or more."""
        M_p, M_h, _ = self.memory(premises, hypotheses)
        log_P, _, _ = self.answer(M_p, M_h)
        kept = np.ones(log_P.shape[:2], bool)
        if self.training:
            draws = generator().random(kept.shape)
            kept = (draws >= self.prediction_dropout) | (draws == draws.max(1, keepdims=True))
        log_share = np.where(kept, -np.log(kept.sum(1, keepdims=True)), -np.inf)
        return F.logsumexp(log_P + log_share[..., None], 1)

    def explain(self, premise: Sequence[str], hypothesis: Sequence[str]) -> Insight:
        M_p, M_h, A = self.memory([premise], [hypothesis])
        log_P, alpha, beta = self.answer(M_p, M_h)
        on_premise = F.stack([weights[0] for weights in beta]).mean(0).numpy()[:, 0]
        alignment, beliefs = A.T.softmax().matrix(0), log_P[0].exp().numpy()
        return Insight(on_premise, alpha[0].numpy()[:, 0], alignment, beliefs)
