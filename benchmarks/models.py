"""`make bench`: whole training steps and prediction, ours beside PyTorch's, in one run.

Each contender has a process of its own, so that its peak memory is its own. They take turns on the
same pairs, with the same sizes, precision and threads, and the median of the rounds counts.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from benchmarks.contenders import NAMES, contender
from benchmarks.generated import generated_corpus
from tinynli.autograd import get_num_threads
from tinynli.data.corpora import Corpus, load_corpus
from tinynli.data.pairs import Pair
from tinynli.terminal import say

_resident: Any = None  # in a contender's process


def _enter(name: str, model: str, corpus: Corpus, device: str, threads: int) -> None:
    global _resident
    if name != "tinynli":
        import torch

        torch.set_num_threads(threads)
    _resident = contender(name, model, corpus, device)


def _turn(job: str, pairs: Sequence[Pair]) -> tuple[float, float]:
    """Pairs a second, and the process's peak memory so far in MB."""
    prepared = _resident.prepare(pairs)
    time.sleep(0.2)  # the last contender's idle threads stop spinning
    start = time.perf_counter()
    getattr(_resident, job)(prepared)  # gives a Python number, so a GPU has finished
    rate = len(pairs) / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return rate, peak / (1e6 if sys.platform == "darwin" else 1e3)


@dataclass
class Timing:
    train: float
    predict: float
    memory: float


def compare(model: str, corpus: Corpus, rounds: int, device: str = "cpu") -> dict[str, Timing]:
    """Each round takes its own share of the corpus's training pairs."""
    shares = [corpus.train[i::rounds] for i in range(rounds)]
    rates: dict[tuple[str, str], list[float]] = {}
    memory = {}
    with ExitStack() as stack:
        context, pools = multiprocessing.get_context("spawn"), {}
        for name in NAMES:
            setup = name, model, corpus, device, get_num_threads()
            pools[name] = stack.enter_context(ProcessPoolExecutor(1, context, _enter, setup))
        for job in "train", "predict":
            for pool in pools.values():
                pool.submit(_turn, job, corpus.train[:256]).result()  # compiles and warms up
            for pairs in shares:
                for name, pool in pools.items():
                    rate, memory[name] = pool.submit(_turn, job, pairs).result()
                    rates.setdefault((name, job), []).append(rate)
    return {
        n: Timing(median(rates[n, "train"]), median(rates[n, "predict"]), memory[n]) for n in NAMES
    }


def table(timings: dict[str, dict[str, Timing]]) -> str:
    lines = [
        "| model | | training pairs/s | we are | predicting pairs/s | we are | peak MB |",
        "|---|---|---:|---:|---:|---:|---:|",
    ]
    for model, each in timings.items():
        ours = each["tinynli"]
        for name, t in each.items():
            ratios = [f"{ours.train / t.train:.2f}x", f"{ours.predict / t.predict:.2f}x"]
            who, (a, b) = (name, ["", ""]) if t is ours else (f"PyTorch, {name}", ratios)
            speeds = f"{t.train:,.0f} | {a} | {t.predict:,.0f} | {b}"
            lines.append(f"| {model} | {who} | {speeds} | {t.memory:,.0f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="as for `tinynli train`; by default, generated pairs")
    parser.add_argument("--models", default="inner-attention,san")
    parser.add_argument("--pairs", type=int, default=4096, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    count = given.pairs * given.rounds
    corpus = load_corpus(given.data).prepared(count, 0) if given.data else generated_corpus(count)
    corpus = replace(corpus, dev=[], others={})
    timings = {}
    for model in given.models.replace(",", " ").split():
        say(f"Timing {model}")
        timings[model] = compare(model, corpus, given.rounds)
    print(table(timings))
    print(
        f"\n{corpus.name}: medians of {given.rounds} rounds of "
        f"{len(corpus.train) // given.rounds:,} pairs. Paper recipes, frozen 300-wide vectors, "
        f"float32, {get_num_threads()} threads."
    )


if __name__ == "__main__":
    main()
