"""Lessons 15 and 16."""

from typing import Any

import numpy as np

from tinynli.lessons.exercise import Exercise, Mistake, Rng, Trial, call


def standard_error(answer: Any, rng: Rng) -> Trial:
    n = int(rng.integers(20, 200))
    right = np.arange(n) < rng.integers(1, n)
    given = {"accuracy": float(right.mean()), "n": n}
    return Trial(given, call(answer, given), right.std() / n**0.5)


def reported_accuracy(answer: Any, rng: Rng) -> Trial:
    dev, test = rng.uniform(0.7, 0.8, (2, 6)).tolist()
    given = {"dev": dev, "test": test}
    return Trial(given, call(answer, given), max(zip(dev, test, strict=True))[1])


def paired_error(answer: Any, rng: Rng) -> Trial:
    a, b = rng.random((2, 30)) < 0.7
    variance = ((a != b).mean() - (a.mean() - b.mean()) ** 2) / 30
    return Trial({"a": a, "b": b}, call(answer, {"a": a, "b": b}), variance**0.5)


def combine(answer: Any, rng: Rng) -> Trial:
    counts = rng.permutation([int(rng.integers(3)), 3, 5])
    each_pair = rng.normal(size=(counts.sum(), 2))
    shares = np.split(each_pair, counts.cumsum()[:-1])
    means = np.array([share.mean(0) if len(share) else np.zeros(2) for share in shares])
    given = {"gradients": means, "counts": counts}
    return Trial(given, call(answer, given), each_pair.mean(0))


def speed_up(answer: Any, rng: Rng) -> Trial:
    (work, serial, transfer), n = (
        rng.uniform([100, 1, 1], [300, 9, 9]).tolist(),
        int(rng.integers(1, 9)),
    )
    given = {"work": work, "serial": serial, "transfer": transfer, "n": n}
    return Trial(
        given,
        call(answer, given),
        n * (work + serial) / (work + n * serial + 2 * (n - 1) * transfer),
    )


EXERCISES = [
    Exercise(
        15,
        "standard_error",
        standard_error,
        [
            Mistake(
                " / n",
                "",
                "this is the spread of one pair's score. A mean of n of them varies less.",
            ),
            Mistake("np.sqrt", "", "this is the variance. The standard error is its square root."),
        ],
    ),
    Exercise(
        15,
        "reported_accuracy",
        reported_accuracy,
        [
            Mistake(
                "np.argmax(dev)",
                "np.argmax(test)",
                "you choose the epoch on test, and so report its luck. Choose on dev.",
            ),
            Mistake(
                "test[np",
                "dev[np",
                "this is the best dev score, which was picked for being high. "
                "Report test at that epoch.",
            ),
            Mistake(
                "np.argmax(dev)",
                "-1",
                "you take the last epoch, which may have overfitted. Take the best on dev.",
            ),
        ],
    ),
    Exercise(
        15,
        "paired_error",
        paired_error,
        [
            Mistake(
                "d.std()",
                "np.sqrt(a.var() + b.var())",
                "this treats the two models' results as independent. "
                "They are on the same pairs: take the difference pair by pair.",
            ),
            Mistake(
                "a.astype(float) - b",
                "(a != b) * 1.0",
                "a difference is +1 where only a is right, and -1 where only b is. "
                "You lose the sign.",
            ),
            Mistake(
                "d.std()",
                "d.std(ddof=1)",
                "nearly: this divides the variance by n - 1. Use n here, as standard_error does.",
            ),
        ],
    ),
    Exercise(
        16,
        "combine",
        combine,
        [
            Mistake(
                "counts @ gradients / counts.sum()",
                "gradients.mean(axis=0)",
                "it is right only when all ranks have equally many pairs. Weigh each by its count.",
            ),
            Mistake(
                "counts.sum()",
                "len(counts)",
                "you divide by the number of ranks. The mean is over pairs.",
            ),
            Mistake(
                "counts @ gradients / counts.sum()",
                "gradients.sum(axis=0)",
                "a sum of means grows with the number of ranks, and so would the step.",
            ),
        ],
    ),
    Exercise(
        16,
        "speed_up",
        speed_up,
        [
            Mistake(
                "work / n + serial",
                "(work + serial) / n",
                "every rank does the whole update: `serial` is not divided.",
            ),
            Mistake(
                "2 * (n - 1) / n * transfer",
                "transfer",
                "the ring sends 2 (n - 1) / n of the gradient, which for one rank is nothing.",
            ),
        ],
    ),
]
