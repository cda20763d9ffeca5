"""Rocktäschel, Grefenstette, Hermann, Kočiský and Blunsom (2015), "Reasoning about Entailment with
Neural Attention", arXiv 1509.06664.
"""

from collections.abc import Sequence

import numpy as np

from tinynli.autograd import Ragged, Tensor, nn
from tinynli.autograd import functional as F
from tinynli.models.insight import Insight
from tinynli.models.words import Sentences, WordVectors


class StaticAttention(nn.Module):
    """One LSTM reads the premise. A second reads on through the hypothesis, and then looks back.

    With k = hidden, Y and H are [tokens, k], and h_N and r are [pairs, k].
    """

    queries = 1  # how many vectors of k make up the query

    def __init__(
        self, embed: WordVectors, classes: int, hidden: int = 100, dropout: float = 0.1
    ) -> None:
        k, self.embed = hidden, embed
        self.lstm_p, self.lstm_h = nn.LSTM(embed.width, k), nn.LSTM(embed.width, k)
        nn.init.fill(self, "weight_ih", nn.init.lecun)
        self.attention = nn.AdditiveAttention(k, self.queries * k, k)
        self.classify = nn.Sequential(  # the first layer is Wp and Wx, side by side
            nn.Linear(2 * k, k, bias=False), nn.Tanh(), nn.Dropout(dropout), nn.Linear(k, classes)
        )

    def read(self, premises: Sentences, hypotheses: Sentences) -> tuple[Ragged, Ragged]:
        Y, (h, c) = self.lstm_p(self.embed(premises))
        H, _ = self.lstm_h(self.embed(hypotheses), (h * 0, c))
        return Y, H

    def attend(self, Y: Ragged, H: Ragged) -> tuple[Tensor, list[Ragged]]:
        """r, and the weights alpha of each look at the premise."""
        r, alpha = self.attention(H.last(), Y)  # alpha = softmax(w . tanh(Wy Y + Wh h_N))
        return r, [alpha]

    def forward(self, premises: Sentences, hypotheses: Sentences) -> Tensor:
        Y, H = self.read(premises, hypotheses)
        r, _ = self.attend(Y, H)
        logits: Tensor = self.classify(F.concatenate([r, H.last()], -1))
        return logits

    def explain(self, premise: Sequence[str], hypothesis: Sequence[str]) -> Insight:
        _, (alpha,) = self.attend(*self.read([premise], [hypothesis]))
        return Insight(alpha[0].numpy()[:, 0])


class WordByWord(StaticAttention):
    """Looks back at the premise after every word of the hypothesis, and remembers what it saw."""

    queries = 2

    def __init__(
        self, embed: WordVectors, classes: int, hidden: int = 100, dropout: float = 0.1
    ) -> None:
        super().__init__(embed, classes, hidden, dropout)
        self.Wt = nn.Linear(hidden, hidden, bias=False)

    def attend(self, Y: Ragged, H: Ragged) -> tuple[Tensor, list[Ragged]]:
        Wy_Y, r, alphas = self.attention.key(Y), H.last() * 0, []
        for t, h_t in enumerate(H.to_padded().swapaxes(0, 1)):
            # alpha_t = softmax(w . tanh(Wy Y + Wh h_t + Wr r_t-1))
            seen, alpha = self.attention(F.concatenate([h_t, r], -1), Y, Wy_Y)
            r = F.where((t < H.lengths)[:, None], seen + self.Wt(r).tanh(), r)
            alphas.append(alpha)
        return r, alphas

    def explain(self, premise: Sequence[str], hypothesis: Sequence[str]) -> Insight:
        _, alphas = self.attend(*self.read([premise], [hypothesis]))
        looks = np.array([alpha[0].numpy()[:, 0] for alpha in alphas])
        return Insight(looks.mean(0), alignment=looks) if alphas else Insight()
