"""Checking one answer, and saying what is wrong with it."""

import re
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tinynli.lessons import sources
from tinynli.lessons.exercise import Exercise, Hint, Mistake, Trial
from tinynli.lessons.exercises import EXERCISES

Outcome = Trial | Exception


class Verdict(NamedTuple):
    status: str  # solved, blank, wrong, error or, when marking, timeout or missing
    message: str

    def line(self, name: str) -> str:
        sign = {"solved": "✓", "blank": "·"}.get(self.status, "✗")
        return f"{sign} {name}: {self.message}"


# Errors whose own words would send a learner the wrong way.
ADVICE = {
    "does not support ufuncs": "NumPy's functions do not take Tensors. Use methods, as in x.exp().",
    "boolean subtract": "NumPy does not subtract booleans. Make one numbers, with .astype(int).",
    "for @: 'Linear'": "a layer is called, as in self.Wy(Y), and not multiplied.",
}
NOT_STARTED = Verdict("blank", "not started.")


def _parts(value: Any) -> dict[str, Any]:
    named = value if isinstance(value, dict) else {"the result": value}
    return {name: np.asarray(part, float) for name, part in named.items()}


def _try(exercise: Exercise, answer: Any, seed: int) -> Outcome:
    try:
        with np.errstate(all="ignore"):
            given, got, expected = exercise.trial(answer, np.random.default_rng(seed))
    except Exception as error:
        return error
    try:
        return Trial(given, _parts(got), _parts(expected))
    except (TypeError, ValueError):
        return Hint("it should give numbers or NumPy arrays of them, and gives something else.")


def _same(a: Any, b: Any, tolerance: float) -> bool:
    return bool(a.shape == b.shape and np.allclose(a, b, tolerance, tolerance, equal_nan=True))


def _wrong_parts(trial: Trial, tolerance: float) -> list[str]:
    return [
        name for name, part in trial.expected.items() if not _same(trial.got[name], part, tolerance)
    ]


def _alike(a: Outcome, b: Outcome, tolerance: float) -> bool:
    if isinstance(a, Trial) and isinstance(b, Trial):
        return not _wrong_parts(a._replace(expected=b.got), tolerance)
    return type(a) is type(b) and re.sub(r"\d", "", str(a)) == re.sub(r"\d", "", str(b))


def with_mistake(exercise: Exercise, mistake: Mistake) -> list[str]:
    """The lesson's cells, with the mistake made in this exercise's."""
    cells = list(map(sources.solved, sources.code_cells(exercise.lesson)))
    position = sources.cell_defining(exercise.name, cells)
    assert position is not None
    assert mistake.right in cells[position], mistake
    cells[position] = cells[position].replace(mistake.right, mistake.wrong)
    return cells


def _short(value: Any) -> str:
    with np.printoptions(precision=7, threshold=24, edgeitems=2, suppress=True):
        return " ".join(str(value).split())


def _describe(trial: Trial, tolerance: float) -> str:
    """For an answer that makes no classic mistake: say what can be seen of it."""
    wrong = _wrong_parts(trial, tolerance)
    name, got, expected = wrong[0], trial.got[wrong[0]], trial.expected[wrong[0]]
    if got.shape != expected.shape:
        fault = f"has shape {got.shape} and should have {expected.shape}"
    elif not np.isfinite(got).all():
        fault = "holds NaN or infinity: look for an overflow, a log of 0 or a division by 0"
    elif not got.any():
        fault = "is all zeros: is it ever written? To fill an array, assign to its elements"
    elif _same(-got, expected, tolerance):
        fault = "has the wrong sign"
    elif (
        got.size > 1
        and expected.any()
        and _same(
            got,
            expected * (ratio := np.vdot(got, expected) / np.vdot(expected, expected)),
            tolerance,
        )
    ):
        fault = f"is {ratio:.4g} times what it should be"
    else:
        fault = "is not right"
    right = [part for part in trial.expected if part not in wrong]
    given = ", ".join(f"{key} = {_short(value)}" for key, value in trial.given.items())
    praise = f" (right so far: {', '.join(right)})" if right else ""
    example = f"With {given}\n    you gave {_short(got)}\n    and not {_short(expected)}"
    return f"{name} {fault}{praise}.\n    {example}"


def crashed(error: BaseException) -> Verdict:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if f.filename == "your answer" or "ipykernel_" in f.filename]
    where = f" in line {theirs[-1].lineno} of its cell" if theirs else ""
    advice = next((text for sign, text in ADVICE.items() if sign in str(error)), None)
    return Verdict("error", f"it raised {type(error).__name__}{where}: {advice or error}")


def judge(exercise: Exercise, answer: Any, seed: int | None = None) -> Verdict:
    """Try the answer on fresh random inputs. If it fails, is it a classic mistake?"""
    seeds = np.random.default_rng(seed).integers(2**32, size=exercise.tries).tolist()
    outcomes, tolerance = [_try(exercise, answer, seed) for seed in seeds], exercise.tolerance
    failures = [o for o in outcomes if isinstance(o, Exception) or _wrong_parts(o, tolerance)]
    if not failures:
        return Verdict("solved", "solved.")
    if isinstance(failures[0], NotImplementedError):
        return NOT_STARTED
    if hints := [failure for failure in failures if isinstance(failure, Hint)]:
        return Verdict("wrong", str(hints[0]))
    for mistake in exercise.mistakes:
        classic = sources.load_answer(exercise.name, with_mistake(exercise, mistake))
        theirs = (_try(exercise, classic, seed) for seed in seeds)
        if all(_alike(a, b, tolerance) for a, b in zip(outcomes, theirs, strict=True)):
            return Verdict("wrong", mistake.hint)
    if isinstance(failures[0], Exception):
        return crashed(failures[0])
    return Verdict("wrong", _describe(failures[0], tolerance))


def check(answer: Callable[..., Any]) -> bool:
    """Check an exercise's function or class, print the verdict, and return whether it is solved."""
    name = getattr(answer, "__name__", "")
    if name not in EXERCISES:
        raise ValueError("check takes an exercise's function or class, under the name it was given")
    verdict = judge(EXERCISES[name], answer)
    print(verdict.line(name))
    return verdict.status == "solved"
