"""The three ways to train one model, behind one interface. Each is given tokenised pairs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinynli import batches
from tinynli.data.corpora import Corpus
from tinynli.data.pairs import Pair
from tinynli.data.vectors import vectors_for

NAMES = "tinynli", "tuned", "usual"


class Ours:
    def __init__(self, model: str, corpus: Corpus, device: str) -> None:
        from tinynli.classifier import Classifier
        from tinynli.learner import Learner
        from tinynli.settings import resolve

        self.classifier = Classifier(
            resolve(model, "paper", {}), corpus.classes, vectors_for(corpus, None)
        )
        self.classifier.model.to(device)
        self.learner = Learner(self.classifier)

    def prepare(self, pairs: Sequence[Pair]) -> Any:
        return pairs

    def train(self, pairs: Sequence[Pair]) -> float:
        order = batches.shuffled(pairs, self.classifier.settings.batch_size, [0])
        return float(sum(self.learner.step(batch) for batch in order)) / len(order)

    def predict(self, pairs: Sequence[Pair]) -> float:
        from tinynli.scores import score

        self.classifier.model.eval()
        accuracy = score(self.classifier, pairs).accuracy
        self.classifier.model.train()
        return accuracy


class Peer:
    def __init__(self, model: str, corpus: Corpus, device: str, tuned: bool) -> None:
        import torch

        from benchmarks import peer

        # Full float32, as ours is: on a GPU, cuDNN would otherwise round products to TF32.
        torch.backends.cudnn.allow_tf32 = False
        self.vectors, self.classes = vectors_for(corpus, None), corpus.classes
        self.device, self.tuned, self.rng = device, tuned, np.random.default_rng(0)
        table = torch.from_numpy(np.pad(self.vectors.table, ((1, 0), (0, 0))))
        bilstm = peer.PaddedBiLSTM if tuned else peer.PackedBiLSTM
        spelling = peer.spell(["", *self.vectors.words])
        self.model = peer.MODELS[model](bilstm, table, spelling, len(self.classes)).to(device)
        self.optimiser = self.model.optimiser()

    def prepare(self, pairs: Sequence[Pair]) -> Any:
        """Words to ids, once and untimed. We look ours up inside the timed step."""
        import torch

        return [
            (self.classes.index(label), *(torch.tensor(self.vectors.rows(s) + 1) for s in (p, h)))
            for p, h, label in pairs
        ]

    def _batches(self, pairs: Any, size: int, by_length: bool) -> Iterator[tuple[list[Any], Any]]:
        import torch

        order = self.rng.permutation(len(pairs)).tolist()
        if by_length:
            order.sort(key=lambda i: (len(pairs[i][1]) // 4, len(pairs[i][2])))
        for start in self.rng.permutation(range(0, len(pairs), size)):
            labels, *sides = zip(*(pairs[i] for i in order[start : start + size]), strict=True)
            inputs = []
            for side in sides:
                ids = torch.nn.utils.rnn.pad_sequence(list(side), batch_first=True)
                inputs += [ids.to(self.device), torch.tensor([len(s) for s in side])]
            yield inputs, torch.tensor(labels, device=self.device)

    def train(self, pairs: Any) -> float:
        import torch

        losses = []
        for inputs, labels in self._batches(pairs, self.model.batch_size, self.tuned):
            self.optimiser.zero_grad()
            loss: Any = torch.nn.functional.nll_loss(self.model(*inputs), labels)
            loss.backward()
            if self.model.clip:
                torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.model.clip)
            self.optimiser.step()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def predict(self, pairs: Any) -> float:
        import torch

        self.model.eval()
        with torch.inference_mode():
            grouped = self._batches(pairs, 128, by_length=True)
            right = sum((self.model(*inputs).argmax(1) == y).sum() for inputs, y in grouped)
        self.model.train()
        return int(right) / len(pairs)


def contender(name: str, model: str, corpus: Corpus, device: str) -> Ours | Peer:
    if name == "tinynli":
        return Ours(model, corpus, device)
    return Peer(model, corpus, device, tuned=name == "tuned")
