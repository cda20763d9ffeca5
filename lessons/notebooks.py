"""`tinynli lessons init`: the lessons as notebooks, in a learner's own folder."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from importlib.metadata import requires
from pathlib import Path
from typing import Any

import jupytext
import nbformat

import tinynli
from tinynli.lessons import sources

SET_UP = """\
# Set-up. Where tinynli is installed, this does nothing. On Colab it asks for tinynli.zip, which
# is in the folder that this notebook came from.
import importlib.util, os, subprocess, sys

if importlib.util.find_spec("tinynli") is None:
    if not os.path.exists("tinynli.zip"):
        importlib.import_module("google.colab.files").upload()
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "./tinynli.zip"], check=True)
    importlib.invalidate_caches()"""


def notebook_of(lesson: Path, prepare: Callable[[str], str]) -> Any:
    """`prepare` is applied to each code cell: sources.blanked or sources.solved."""
    notebook = jupytext.reads(lesson.read_text("utf-8"), "py:percent")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata = nbformat.from_dict({"kernelspec": kernel})  # type: ignore[no-untyped-call]
    for cell in notebook.cells:
        cell.metadata.clear()
        cell.source = prepare(cell.source) if cell.cell_type == "code" else linked(cell.source)
    return notebook


def linked(markdown: str) -> str:
    """Links to lessons lead to their notebooks."""
    return re.sub(r"(\b\d\d_\w+)\.py\)", r"\1.ipynb)", markdown)


def syllabus() -> str:
    return linked((Path(__file__).parent / "README.md").read_text("utf-8"))


def _installable_copy() -> bytes:
    """This tinynli as a zip that pip installs. It is not on PyPI, so Colab cannot fetch it."""
    needs = [each for each in requires("tinynli") or [] if "extra ==" not in each]
    project = (
        f'[project]\nname = "tinynli"\nversion = "{tinynli.__version__}"\n'
        f"dependencies = {json.dumps(needs)}\n"
        '[project.scripts]\ntinynli = "tinynli.cli:main"\n'
        '[tool.setuptools.package-data]\n"*" = ["*.html", "*.md"]\n'
    )
    root, stream = Path(tinynli.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("project/pyproject.toml", project)
        for entry in root.iterdir():  # in a checkout, some are links, which rglob does not enter
            for path in [entry, *entry.rglob("*")]:
                if path.suffix in (".py", ".html", ".md"):
                    archive.write(path, f"project/tinynli/{path.relative_to(root).as_posix()}")
    return stream.getvalue()


def _write_new(path: Path, content: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def write_course(folder: Path, solutions: bool = False) -> tuple[int, int]:
    """Returns how many notebooks were written, and how many were there already."""
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    for lesson in sources.LESSONS.values():
        notebook = notebook_of(lesson, sources.solved if solutions else sources.blanked)
        notebook.cells.insert(1, nbformat.v4.new_code_cell(SET_UP))  # type: ignore[no-untyped-call]
        text = jupytext.writes(notebook, "ipynb")
        written += _write_new(folder / f"{lesson.stem}.ipynb", text.encode())
    _write_new(folder / "README.md", syllabus().encode())
    _write_new(folder / "tinynli.zip", _installable_copy())
    return written, len(sources.LESSONS) - written
