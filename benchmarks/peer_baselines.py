"""The baselines in PyTorch, on padded batches of like length. They serve for timing only.

Each takes a short cut that ours may not: a last state is the one after the padding.
"""

from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.peer import attend


class Baseline(nn.Module):
    batch_size, clip = 128, None

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(vectors)  # type: ignore[no-untyped-call]

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([p for p in self.parameters() if p.requires_grad], fused=True)


class SentenceEncoder(Baseline):
    def __init__(self, kind: Any, vectors: Tensor, classes: int, k: int = 100) -> None:
        super().__init__(vectors)
        self.recurrent = kind(vectors.shape[1], k, batch_first=True)
        self.classify = nn.Sequential(
            nn.Linear(4 * k, 250), nn.Tanh(), nn.Dropout(0.1), nn.Linear(250, classes)
        )

    def forward(self, p: Tensor, _p_lengths: Tensor, h: Tensor, _h_lengths: Tensor) -> Any:
        p, h = (self.recurrent(self.embed(ids))[0][:, -1] for ids in (p, h))
        return self.classify(torch.cat([p, p * h, p - h, h], 1)).log_softmax(-1)


class Attention(Baseline):
    def __init__(self, by_word: bool, vectors: Tensor, classes: int, k: int = 100) -> None:
        super().__init__(vectors)
        self.lstm_p, self.lstm_h = (nn.LSTM(vectors.shape[1], k, batch_first=True) for _ in "ph")
        self.wy, self.wh, self.w = (nn.Linear(k, n, bias=False) for n in (k, k, 1))
        self.wr_wt = nn.Linear(k, 2 * k, bias=False) if by_word else None
        self.classify = nn.Sequential(
            nn.Linear(2 * k, k, bias=False), nn.Tanh(), nn.Dropout(0.1), nn.Linear(k, classes)
        )

    def forward(self, p: Tensor, _p_lengths: Tensor, h: Tensor, _h_lengths: Tensor) -> Any:
        y, (state, c) = self.lstm_p(self.embed(p))
        outputs = self.lstm_h(self.embed(h), (torch.zeros_like(state), c))[0]
        keys, mask, last = self.wy(y), p != 0, outputs[:, -1]

        def look(query: Tensor) -> Tensor:
            alpha = attend(self.w(torch.tanh(keys + query[:, None]))[..., 0], mask)
            return torch.bmm(alpha[:, None], y)[:, 0]

        r = look(self.wh(last)) if self.wr_wt is None else torch.zeros_like(last)
        if self.wr_wt is not None:
            for query in self.wh(outputs).unbind(1):
                wr_r, wt_r = self.wr_wt(r).chunk(2, 1)
                r = look(query + wr_r) + wt_r.tanh()
        return self.classify(torch.cat([r, last], 1)).log_softmax(-1)


BASELINES: dict[str, tuple[Any, Any]] = {
    "lstm": (SentenceEncoder, nn.LSTM),
    "gru": (SentenceEncoder, nn.GRU),
    "static-attention": (Attention, False),
    "word-by-word": (Attention, True),
}
