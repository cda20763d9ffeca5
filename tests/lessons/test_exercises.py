"""For every exercise: the blank fails, the solution passes, and each mistake gets its own hint."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from tests.support import python
from tinynli.lessons import check, sources
from tinynli.lessons.checking import with_mistake
from tinynli.lessons.exercises import EXERCISES
from tinynli.lessons.marking import judge_cells

IN_THE_SIMULATOR = 13, 14


def verdicts(name):
    exercise = EXERCISES[name]
    cells = sources.code_cells(exercise.lesson)
    answers = [list(map(prepare, cells)) for prepare in (sources.blanked, sources.solved)]
    answers += [with_mistake(exercise, mistake) for mistake in exercise.mistakes]
    return [list(judge_cells(name, answer, seed=0)) for answer in answers]


@pytest.mark.parametrize("name", EXERCISES)
def test_blank_solution_and_mistakes(name):
    if EXERCISES[name].lesson in IN_THE_SIMULATOR:  # which a process must choose before all else
        code = f"import json, {__name__} as t; print(json.dumps(t.verdicts({name!r})))"
        blank, solution, *mistaken = json.loads(python("-c", code, check=True).stdout)
    else:
        blank, solution, *mistaken = verdicts(name)
    hints = [mistake.hint for mistake in EXERCISES[name].mistakes]
    assert (blank[0], solution[0]) == ("blank", "solved"), solution
    assert mistaken == [["wrong", hint] for hint in hints]
    assert len(set(hints)) == len(hints) > 0


def test_every_blank_has_a_check_and_every_lesson_two_to_four():
    blanks = Counter(
        n for n in sources.LESSONS for cell in sources.code_cells(n) if "BEGIN" in cell
    )
    assert blanks == Counter(exercise.lesson for exercise in EXERCISES.values())
    assert all(2 <= blanks[lesson] <= 4 for lesson in sources.LESSONS)


def every_path(root):
    above = [node for parent, _ in root.parents for node in every_path(parent)]
    return list(dict.fromkeys([*above, root]))


def named(name, function):
    function.__name__ = name
    return function


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("slope", lambda f, x, eps: (f(x) - f(x + eps)) / -eps, "one side only"),
        ("clip", lambda g, limit: np.minimum(np.maximum(g, -limit), limit), "each element"),
        (
            "matmul_backward",
            lambda a, b, g: (g @ b.T, 3 * a.T @ g),
            "db is 3 times.*right so far: da",
        ),
        ("matmul_backward", lambda a, b, g: g @ b.T, "should return 2 things: da, db"),
        (
            "index_backward",
            lambda shape, index, g: g,
            r"has shape \(5, 2\) and should have \(4, 2\)",
        ),
        ("paired_error", lambda a, b: np.std(a - b), r"astype\(int\)"),
        ("topological_order", every_path, "you walk every path"),
        ("fused_gates", lambda a, h, c: None, "as loops"),
        ("slope", lambda f, x, eps: None, "`return` missing"),
        ("slope", lambda f, x, eps: "two", "should give numbers"),
        ("slope", lambda f, x, eps: 1 / 0, "ZeroDivisionError"),
        ("clip", lambda g, limit: g.__imul__(0), "changed `g` in place"),
    ],
)
def test_answers_written_another_way_are_diagnosed(name, answer, message, capsys):
    assert not check(named(name, answer))
    assert re.search(f"✗ {name}: .*{message}", capsys.readouterr().out)
