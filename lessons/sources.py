"""The lessons' source files, and the code of an exercise in a list of cells."""

import ast
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

LESSONS = {int(p.name[:2]): p for p in sorted(Path(__file__).parent.glob("[0-9][0-9]_*.py"))}
BLANK = "raise NotImplementedError  # replace this line with your code"
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION$\n?", re.M | re.S)


def blanked(code: str) -> str:
    return _SOLUTION.sub(rf"\1{BLANK}\n", code).rstrip("\n")


def solved(code: str) -> str:
    return _SOLUTION.sub(r"\2", code).rstrip("\n")


@cache
def code_cells(lesson: int) -> list[str]:
    """With the solutions' markers. Split here, because jupytext is slow to import."""
    cells = re.split(r"^# %%", LESSONS[lesson].read_text("utf-8"), flags=re.M)[1:]
    return [cell.strip() for cell in cells if not cell.startswith(" [markdown]")]


def cell_defining(name: str, cells: Sequence[str]) -> int | None:
    found = [i for i, cell in enumerate(cells) if re.search(rf"^(def|class) {name}\b", cell, re.M)]
    return found[-1] if found else None


def _plain(cell: str) -> str:
    """Without Jupyter's %magic and !shell lines."""
    return re.sub(r"^[%!].*", "", cell, flags=re.M)


def _is_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return not any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


def load_answer(name: str, cells: Sequence[str]) -> Any:
    """Run the cell that defines `name`, and of the cells above it only what they define.

    So nothing trains or draws, and a fault in one answer does not reach the next.
    """
    position, namespace = cell_defining(name, cells), {"__name__": "answer"}
    assert position is not None
    for cell in cells[:position]:
        try:
            for statement in filter(_is_definition, ast.parse(_plain(cell)).body):
                exec(compile(ast.Module([statement], []), "a cell above", "exec"), namespace)
        except Exception:  # it is that cell's own exercise that fails
            continue
    exec(compile(_plain(cells[position]), "your answer", "exec"), namespace)
    return namespace[name]
