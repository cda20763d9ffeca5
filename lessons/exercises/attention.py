"""Lessons 6, 10 and 11."""

from typing import Any

import numpy as np

from tinynli.autograd import Ragged, Tensor, nn
from tinynli.autograd import functional as F
from tinynli.lessons.exercise import (
    Exercise,
    Hint,
    Mistake,
    Rng,
    Trial,
    call,
    require_gradcheck,
    sizes,
    softmax,
)


def overlap(answer: Any, rng: Rng) -> Trial:
    words = ["the", "The", "dog", "cat", "big", "is", "not", "park"]
    p, h = (tuple(rng.choice(words, n).tolist()) for n in sizes(rng, 2))
    given, found = {"premise": p, "hypothesis": h}, np.isin(np.char.lower(h), np.char.lower(p))
    return Trial(given, call(answer, given), found.mean())


def match(answer: Any, rng: Rng) -> Trial:
    p, h = rng.normal(size=(2, 2, 3))
    got = call(answer, {"p": Tensor(p, requires_grad=True), "h": Tensor(h, requires_grad=True)})
    if not isinstance(got, Tensor) or not got.requires_grad:
        raise Hint("the result has left the graph. Work on the Tensors, and not on their .data.")
    return Trial({"p": p, "h": h}, got.data, np.hstack([p, p * h, p - h, h]))


def inner_attention(answer: Any, rng: Rng) -> Trial:
    shapes = {"Y": (4, 3), "Wy": (3, 3), "Wh": (3, 3), "w": (3,)}
    Y, Wy, Wh, w = (given := {name: rng.normal(size=s) for name, s in shapes.items()}).values()
    layer, tokens = nn.AdditiveAttention(3, 3, 3).double(), Ragged(Y, [4])
    layer.load_state_dict({"key.weight": Wy, "query.weight": Wh, "score.weight": w[None]})
    R, alpha = layer(tokens.mean(), tokens)
    expected = {"alpha": alpha.values.data[:, 0], "R_att": R.data[0]}
    return Trial(given, call(answer, given, "R_att alpha"), expected)


def my_attention(answer: Any, rng: Rng) -> Trial:
    lengths = [3, 0, int(rng.integers(1, 4))]
    Y, R_ave = (
        Ragged(Tensor(rng.normal(size=(sum(lengths), 2)), True), lengths),
        Tensor(rng.normal(size=(3, 2)), True),
    )
    theirs, ours = answer(2, 2, 2).double(), nn.AdditiveAttention(2, 2, 2).double()
    for layer, twin in (theirs.Wy, ours.key), (theirs.Wh, ours.query), (theirs.w, ours.score):
        layer.weight.data = twin.weight.data = rng.normal(size=twin.weight.shape)

    def parts(layer: nn.Module) -> dict[str, Any]:
        R, alpha = call(layer, {"R_ave": R_ave, "Y": Y}, "R_att alpha").values()
        if not isinstance(R, Tensor) or not isinstance(alpha, Ragged):
            raise Hint("it should return R_att as a Tensor, and then alpha as a Ragged.")
        return {"alpha": alpha.values.data, "R_att": R.data}

    got, expected = parts(theirs), parts(ours)
    if all(got[k].shape == expected[k].shape and np.allclose(got[k], expected[k]) for k in got):
        require_gradcheck(theirs, [R_ave, Y], parameters=dict(theirs.named_parameters()))
    return Trial({"lengths": lengths}, got, expected)


def cross_attend(answer: Any, rng: Rng) -> Trial:
    m, n = sizes(rng, 2)
    given = {"P": rng.normal(size=(m, 2)), "H": rng.normal(size=(n, 2))}
    P, H = Ragged(given["P"], [m]), Ragged(given["H"], [n])
    A = F.align(P, H)
    expected = {"from_h": (A.softmax() @ H).values.data, "from_p": (A.T.softmax() @ P).values.data}
    return Trial(given, call(answer, given, "from_h from_p"), expected)


def average_kept(answer: Any, rng: Rng) -> Trial:
    P, kept = softmax(rng.normal(size=(2, 4, 3))), rng.random((2, 4)) < 0.5
    kept[:, rng.integers(4)] = True
    expected = [steps[mask].mean(0) for steps, mask in zip(P, kept, strict=True)]
    return Trial({"P": P, "kept": kept}, call(answer, {"P": P, "kept": kept}), expected)


EXERCISES = [
    Exercise(
        6,
        "overlap",
        overlap,
        [
            Mistake(".lower()", "", '"The" and "the" are one word: compare in lower case.'),
            Mistake(
                "len(hypothesis)",
                "len(premise)",
                "you divide by the premise's length. It is a share of the hypothesis.",
            ),
            Mistake(
                "in hypothesis)",
                "in {w.lower() for w in hypothesis})",
                "a word that the hypothesis has twice should count twice.",
            ),
        ],
        tries=60,
    ),
    Exercise(
        6,
        "match",
        match,
        [
            Mistake(
                "axis=1",
                "axis=0",
                "you stack the parts as more pairs. Join them feature to feature, with axis=1.",
            ),
            Mistake(
                "p - h",
                "abs(p - h)",
                "abs loses the direction, and entailment has one. The paper uses p - h.",
            ),
        ],
    ),
    Exercise(
        10,
        "inner_attention",
        inner_attention,
        [
            Mistake(
                " + Wh @ Y.mean(axis=0)",
                "",
                "your scores ignore R_ave, so a word cannot be weighed against its sentence.",
            ),
            Mistake(
                "Y @ Wy.T",
                "Y @ Wy",
                "Y has a row for each token, so Wy y for all of them is Y @ Wy.T.",
            ),
            Mistake(
                "alpha @ Y",
                "alpha @ M",
                "alpha is right. It should weigh Y itself: M only makes the scores.",
            ),
            Mistake("Y.mean(", "Y.sum(", "R_ave is the mean of the tokens, and you use their sum."),
        ],
    ),
    Exercise(
        10,
        "MyAttention",
        my_attention,
        [
            Mistake(
                "Y.spread(self.Wh(R_ave))",
                "self.Wh(R_ave)",
                "R_ave has a row a sentence, and Y a row a token. Y.spread bridges the two.",
            ),
            Mistake(
                ".tanh()",
                "",
                "without tanh, R_ave adds the same to every score of a sentence, and the softmax "
                "takes it out again.",
            ),
            Mistake(
                "self.w(M).softmax()",
                "self.w(M).map(lambda s: nn.Softmax(0)(s))",
                "your softmax runs over the whole batch's tokens. "
                "Ragged's own keeps to each sentence.",
            ),
            Mistake(
                "self.w(M).softmax()",
                "self.w(M).map(nn.Softmax())",
                "every weight is 1, because your softmax runs over features. "
                "It should run over tokens.",
            ),
            Mistake(
                "Y.sum(alpha)",
                "M.sum(alpha)",
                "alpha is right. It should weigh Y itself: M only makes the scores.",
            ),
        ],
        tries=4,
    ),
    Exercise(
        11,
        "cross_attend",
        cross_attend,
        [
            Mistake(
                "softmax(A.T) @ P",
                "softmax(A).T @ P",
                "from_h is right. For from_p, transpose first and take the softmax after, so "
                "that each hypothesis word's weights sum to 1.",
            ),
            Mistake(
                "P @ H.T",
                "P @ H.T / np.sqrt(P.shape[1])",
                "you scale the scores, as a Transformer does. SAN does not.",
            ),
            Mistake(
                "softmax(", "(", "you weigh by raw scores. Make each word's weights sum to 1 first."
            ),
        ],
    ),
    Exercise(
        11,
        "average_kept",
        average_kept,
        [
            Mistake(
                "kept.sum(axis=1, keepdims=True)",
                "P.shape[1]",
                "your probabilities sum to less than 1. Divide by the number of steps kept.",
            ),
            Mistake(
                "kept.sum(axis=1, keepdims=True)",
                "kept.sum()",
                "you divide by the count over the whole batch. Each pair has its own.",
            ),
        ],
    ),
]
