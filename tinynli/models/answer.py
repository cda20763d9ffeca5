"""SAN's answer module (Liu, Duh and Gao 2018), for any model that has two memories."""

from collections.abc import Sequence

import numpy as np

from tinynli.autograd import Ragged, Tensor, nn
from tinynli.autograd import functional as F
from tinynli.autograd.alignment import Alignment
from tinynli.autograd.randomness import generator
from tinynli.models.insight import Insight
from tinynli.models.words import Sentences


class AnswerNetwork(nn.Module):
    """Answers `steps` times, and averages the answers. M is [tokens, d]; s and x are [pairs, d].

    A subclass writes `memory`, sets `drop` and calls `add_answer_module`.
    """

    drop: nn.Dropout
    pool = False  # not in the paper: add each memory's maximum to what is attended to in it

    def add_answer_module(
        self, d: int, classes: int, steps: int, prediction_dropout: float
    ) -> None:
        self.steps, self.prediction_dropout = steps, prediction_dropout
        self.theta2 = nn.Linear(d, 1, bias=False)
        self.theta3 = nn.WeightNormLinear(d, d, bias=False)
        self.theta4 = nn.Linear(4 * d, classes)
        self.gru = nn.GRUCell(d, d) if steps > 1 else None

    def memory(
        self, premises: Sentences, hypotheses: Sentences
    ) -> tuple[Ragged, Ragged, Alignment | None]:
        """M_p and M_h, and any scores of each premise token against each hypothesis token."""
        raise NotImplementedError

    def answer(self, M_p: Ragged, M_h: Ragged) -> tuple[Tensor, Ragged, list[Ragged]]:
        """log P_t as [pairs, steps, classes], and the weights alpha on M_h and beta_t on M_p."""
        alpha = self.theta2(M_h).softmax()
        top_p, top_h = (M_p.max(), M_h.max()) if self.pool else (0, 0)
        s, x, beta = [M_h.sum(alpha) + top_h], list[Tensor](), []
        theta3 = self.theta3.weight
        for t in range(self.steps):
            if t and self.gru:
                s.append(self.gru(x[t - 1], s[t - 1]))
            beta.append(M_p.dot(F.linear(s[t], theta3)).softmax())
            x.append(M_p.sum(beta[t]) + top_p)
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
        alignment = A.T.softmax().matrix(0) if A else None
        return Insight(on_premise, alpha[0].numpy()[:, 0], alignment, log_P[0].exp().numpy())
