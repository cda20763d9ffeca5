"""What an exercise is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tinynli.autograd import GradcheckError, Tensor, grad, gradcheck
from tinynli.kernels.arrays import Array

Rng = np.random.Generator


class Trial(NamedTuple):
    """One try of an answer on random inputs. `expected` comes from the engine or from NumPy."""

    given: dict[str, Any]
    got: Any  # numbers, or a dict of them by name
    expected: Any


class Mistake(NamedTuple):
    """A classic wrong answer: the solution, with `right` replaced by `wrong`.

    A learner whose answer behaves as this one does, however it is written, gets the hint.
    """

    right: str
    wrong: str
    hint: str


class Hint(Exception):
    """A trial raises this where it can tell by itself what is wrong."""


@dataclass(frozen=True)
class Exercise:
    lesson: int
    name: str  # of the function or class that the learner writes
    trial: Callable[[Any, Rng], Trial]
    mistakes: Sequence[Mistake]
    tries: int = 12
    tolerance: float = 1e-7


def call(answer: Callable[..., Any], given: dict[str, Any], names: str = "") -> Any:
    """answer(*given), on copies. `names` are those of the parts of its result, if it has parts."""
    copies = [value.copy() if isinstance(value, np.ndarray) else value for value in given.values()]
    result = answer(*copies)
    for (name, value), copy in zip(given.items(), copies, strict=True):
        if isinstance(value, np.ndarray) and not np.allclose(value, copy, 1e-12, 1e-12):
            raise Hint(f"you changed `{name}` in place, and its owner may still need it.")
    if result is None:
        raise Hint("it returns nothing: is a `return` missing?")
    if not names:
        return result
    if not isinstance(result, tuple | list) or len(result) != len(names.split()):
        raise Hint(f"it should return {len(names.split())} things: {', '.join(names.split())}.")
    return dict(zip(names.split(), result, strict=True))


def sizes(rng: Rng, count: int) -> list[int]:
    """Small and all different, so that swapped axes show."""
    return [int(n) for n in 2 + rng.permutation(count + 1)[:count]]


def softmax(x: Array, axis: int = -1) -> Array:
    return np.exp(x - np.logaddexp.reduce(x, axis, keepdims=True))


def require_gradcheck(function: Callable[..., Any], inputs: list[Any], **options: Any) -> None:
    try:
        gradcheck(function, inputs, **options)
    except GradcheckError as error:
        raise Hint(f"the engine's gradient check fails: {error}") from None


def pullback(function: Any, cotangent: Array, *inputs: Array) -> list[Array]:
    """The engine's gradients."""
    tensors = [Tensor(x, requires_grad=True) for x in inputs]
    return [g.data for g in grad(function(*tensors), tensors, cotangent)]
