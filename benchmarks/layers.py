"""One bidirectional recurrent layer, forward and backward, beside PyTorch's."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch

from tinynli.autograd import Ragged, Tensor, get_num_threads, nn
from tinynli.kernels.arrays import Array, move


class Timing(NamedTuple):
    kind: str
    hidden: int
    batch: int
    shape: str
    ours: float  # seconds
    theirs: float


def _ours(kind: str, values: Array, lengths: Array, device: str) -> Callable[[], Any]:
    layer = getattr(nn, kind)(values.shape[1], values.shape[1], bidirectional=True).to(device)
    rows = Tensor(move(values, device), requires_grad=True)

    def step() -> Any:
        layer.zero_grad()
        rows.grad = None
        layer(Ragged(rows, lengths))[0].values.sum().backward()
        return rows.grad

    return step


def _theirs(kind: str, values: Array, lengths: Array, device: str) -> Callable[[], Any]:
    """Packed beforehand where lengths differ; else plain, which reaches the fastest kernels."""
    torch.backends.cudnn.allow_tf32 = False
    layer = getattr(torch.nn, kind)(values.shape[1], values.shape[1], bidirectional=True).to(device)
    parts, equal = (
        list(torch.split(torch.tensor(values, device=device), lengths.tolist())),
        len(set(lengths)) == 1,
    )
    x: Any = torch.stack(parts, 1) if equal else torch.nn.utils.rnn.pack_sequence(parts, False)
    rows = (x if equal else x.data).requires_grad_()

    def step() -> Any:
        layer.zero_grad()
        rows.grad = None
        y = layer(x)[0]
        (y if equal else y.data).sum().backward()
        return rows.grad

    return step


def _seconds(step: Callable[[], Any], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        gradient = step()
    float(gradient.sum())  # waits for a GPU
    return (time.perf_counter() - start) / repeats


def compare(
    hiddens: Sequence[int], batches: Sequence[int], device: str, repeats: int = 5
) -> Iterator[Timing]:
    """Short ragged sequences have SNLI's lengths; long equal ones have 100 steps."""
    torch.set_num_threads(get_num_threads())
    rng = np.random.default_rng(0)
    shapes = "short ragged", "long equal"
    for kind, shape, hidden, batch in product(["LSTM", "GRU"], shapes, hiddens, batches):
        short = 2 + rng.gamma(3, 3.2, batch).astype(int)
        lengths = short if shape == shapes[0] else np.full(batch, 100)
        values = rng.standard_normal((lengths.sum(), hidden), np.float32)
        steps = [make(kind, values, lengths, device) for make in (_ours, _theirs)]
        rounds = [[_seconds(step, n) for step in steps] for n in (1, repeats, repeats, repeats)]
        yield Timing(kind, hidden, batch, shape, *map(median, zip(*rounds[1:], strict=True)))
