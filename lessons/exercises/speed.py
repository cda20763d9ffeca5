"""Lessons 12 to 14."""

import dis
from typing import Any

import numpy as np

from tinynli.autograd import Tensor
from tinynli.kernels.arrays import Array
from tinynli.lessons.exercise import Exercise, Hint, Mistake, Rng, Trial, call, pullback, sizes
from tinynli.lessons.exercises.recurrence import lstm_gates, require_lstm_gradcheck

UNTOUCHED = -7.0
ONE_BARRIER = (
    "a barrier is missing. Threads must wait twice a step: until all have written h, and until all "
    "have read it. The zeros at the start are writes too."
)


def distinct_products(answer: Any, rng: Rng) -> Trial:
    multiplied = []

    class Counting(np.ndarray[Any, Any]):
        def __rmatmul__(self, rows: Any) -> Any:
            multiplied.append(len(np.atleast_2d(rows)))
            return np.asarray(rows) @ np.asarray(self)

    ids, table, W = rng.integers(3, 6, size=7), rng.normal(size=(9, 2)), rng.normal(size=(4, 2))
    got = call(answer, {"ids": ids, "table": table, "W": W.view(Counting)})
    if sum(multiplied) >= len(table):
        raise Hint("you multiply the whole table. A batch uses few of its words.")
    if sum(multiplied) > len(set(ids)):
        raise Hint("you multiply a row for every token. Pick the rows out after the product.")
    return Trial({"ids": ids, "table": table, "W": W}, got, table[ids] @ W.T)


def _gate_trial(a: Array, c_before: Array, h: Array, c: Array) -> Trial:
    expected = lstm_gates(Tensor(a), Tensor(c_before))[1].data
    return Trial(
        {"a": a, "c_before": c_before}, {"c": c, "h": h}, {"c": expected[1], "h": expected[0]}
    )


def fused_gates(answer: Any, rng: Rng) -> Trial:
    batch, size = sizes(rng, 2)
    a, c_before = rng.normal(size=(batch, 4 * size)), rng.normal(size=(batch, size))
    h, c = np.zeros_like(c_before), c_before.copy()
    answer(a.copy(), h, c)
    if not any(step.opname == "FOR_ITER" for step in dis.get_instructions(answer)):
        raise Hint("write it as loops over single numbers, for Numba to compile.")
    return _gate_trial(a, c_before, h, c)


def _require_one_element_each(kernel: Any) -> None:
    if not {"threadIdx", "grid"} & set(kernel.__code__.co_names):
        raise Hint("every thread does all the work. Each should ask who it is, and do its element.")


def _launch(kernel: Any, blocks: int, threads: int, *arguments: Any) -> None:
    from tinynli.lessons.gpu import cuda

    cuda.jit(kernel)[blocks, threads](*arguments)


def double(answer: Any, rng: Rng) -> Trial:
    n = int(rng.integers(5, 8))
    x, out = rng.normal(size=8), np.full(8, UNTOUCHED)  # longer than n, so that a stray write shows
    _launch(answer, 2, 4, x, out, n)
    _require_one_element_each(answer)
    return Trial({"x": x, "n": n}, out, np.where(np.arange(8) < n, 2 * x, UNTOUCHED))


def cell_forward(answer: Any, rng: Rng) -> Trial:
    a, c_before, (h, c) = rng.normal(size=(2, 12)), rng.normal(size=(2, 3)), np.zeros((2, 2, 3))
    _launch(answer, 2, 3, a.copy(), c_before.copy(), h, c)
    _require_one_element_each(answer)
    return _gate_trial(a, c_before, h, c)


def cell_backward(answer: Any, rng: Rng) -> Trial:
    def rule(a: Array, c_before: Array, dh: Array, dc: Array) -> tuple[Array, Array]:
        da, dc_before = np.zeros_like(a), np.zeros_like(c_before)
        _launch(answer, 2, 2, *(x.copy() for x in (a, c_before, dh, dc)), da, dc_before)
        return da, dc_before

    def parts(da: Array, dc_before: Array) -> dict[str, Array]:
        names = "da_i", "da_f", "da_g", "da_o", "dc_before"
        return dict(zip(names, [*np.split(da, 4, 1), dc_before], strict=True))

    a, (c_before, dh, dc) = rng.normal(size=(2, 8)), rng.normal(size=(3, 2, 2))
    got = parts(*rule(a, c_before, dh, dc))
    _require_one_element_each(answer)
    expected = parts(*pullback(lambda *x: lstm_gates(*x)[1], np.array([dh, dc]), a, c_before))
    if all(np.allclose(got[k], expected[k]) for k in got):
        require_lstm_gradcheck(rule, a, c_before)
    return Trial({"a": a, "c_before": c_before, "dh": dh, "dc": dc}, got, expected)


def rnn_sequence(answer: Any, rng: Rng) -> Trial:
    x, U, out = rng.normal(size=(2, 3, 4)), rng.normal(size=(4, 4)), np.zeros((2, 3, 4))
    _launch(answer, 2, 4, x.copy(), U.copy(), out)
    h = np.zeros((2, 4))
    expected = np.stack([h := np.tanh(x[:, t] + h @ U.T) for t in range(3)], 1)
    barriers = sum(step.argval == "syncthreads" for step in dis.get_instructions(answer))
    if not np.allclose(out, expected):  # a race gives no result that repeats, so look for its signs
        again = np.zeros_like(out)
        _launch(answer, 2, 4, x.copy(), U.copy(), again)
        if barriers < 2 or not np.allclose(out, again, equal_nan=True):
            raise Hint(ONE_BARRIER)
    return Trial({"x": x, "U": U}, out, expected)


def weight_bytes(answer: Any, rng: Rng) -> Trial:
    hidden, lengths, group = (
        int(rng.integers(2, 300)),
        rng.integers(1, 9, size=7),
        int(rng.integers(2, 5)),
    )
    given = {"hidden": hidden, "lengths": lengths.tolist(), "group": group}
    blocks = sum(-(-int((lengths > t).sum()) // group) for t in range(lengths.max()))
    return Trial(given, call(answer, given), blocks * 16 * hidden**2)


EXERCISES = [
    Exercise(
        12,
        "distinct_products",
        distinct_products,
        [
            Mistake(
                "(table[words] @ W.T)[index]",
                "table[ids] @ W.T",
                "you multiply a row for every token. Pick the rows out after the product.",
            ),
            Mistake(
                "(table[words] @ W.T)[index]",
                "(table @ W.T)[ids]",
                "you multiply the whole table. A batch uses few of its words.",
            ),
            Mistake(
                "[index]", "", "you have a row for each distinct word. Now give each token its row."
            ),
        ],
    ),
    Exercise(
        12,
        "fused_gates",
        fused_gates,
        [
            Mistake("tanh(c[b, j])", "c[b, j]", "c is right. h is o times the tanh of c."),
            Mistake(
                "g = tanh(",
                "g = sigmoid(",
                "the third gate, g, is a tanh: with a sigmoid, the cell could only ever add.",
            ),
            Mistake(
                "f * c[b, j] + i * g",
                "i * c[b, j] + f * g",
                "i and f are swapped. The order in `a` is i, f, g, o.",
            ),
        ],
    ),
    Exercise(
        13,
        "double",
        double,
        [
            Mistake(
                "if k < n",
                "if True",
                "the spare threads of the last block write past n. "
                "On a GPU that silently spoils other data.",
            ),
            Mistake(
                "cuda.blockIdx.x * cuda.blockDim.x + ",
                "",
                "every block does the first block's elements. "
                "threadIdx starts again from 0 in each.",
            ),
            Mistake(
                " * cuda.blockDim.x",
                "",
                "blocks overlap. Block b starts at b times the size of a block.",
            ),
        ],
        tries=3,
    ),
    Exercise(
        13,
        "cell_forward",
        cell_forward,
        [
            Mistake("math.tanh(c[b, j])", "c[b, j]", "c is right. h is o times the tanh of c."),
            Mistake(
                "i, f, g, o =", "i, f, o, g =", "g and o are swapped. gates_of gives i, f, g, o."
            ),
        ],
        tries=2,
    ),
    Exercise(
        13,
        "cell_backward",
        cell_backward,
        [
            Mistake(
                "dc[b, j] + ",
                "",
                "c has two uses, h and the next step: add dc to what comes from dh.",
            ),
            Mistake(
                "= total * f",
                "= total",
                "only dc_before is wrong. What multiplies c_before on its way into c?",
            ),
        ],
        tries=2,
    ),
    Exercise(
        14,
        "rnn_sequence",
        rnn_sequence,
        [
            Mistake("cuda.syncthreads()  # all have read", "pass", ONE_BARRIER),
            Mistake("U[j, k]", "U[k, j]", "you use U transposed. Unit j needs row j."),
            Mistake(
                "h[j] = out[b, t, j]",
                "h[j] = 0",
                "only the first step is right. Put each new value in shared memory for the next.",
            ),
        ],
        tries=3,
    ),
    Exercise(
        14,
        "weight_bytes",
        weight_bytes,
        [
            Mistake(
                "sorted(lengths, reverse=True)",
                "list(lengths)",
                "sort the sentences first, longest to shortest, and then form the groups.",
            ),
            Mistake(
                "[::group]",
                "",
                "you read the weights once for each sentence. "
                "A block reads them once for its whole group.",
            ),
            Mistake(
                "4 * hidden * hidden * 4",
                "4 * hidden * hidden",
                "it is 4 times too small. There are four gates, and a float32 has four bytes.",
            ),
        ],
    ),
]
