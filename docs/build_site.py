"""`make lessons`: run every lesson, and build one site of lessons, manual and API in site/.

A page shows its exercises blank, and the outputs that solved ones give.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import gettempdir

import jupytext
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from tinynli.lessons import notebooks, sources

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "build" / "site"


def execute(lesson: Path) -> None:
    start, notebook = time.perf_counter(), notebooks.notebook_of(lesson, sources.solved)
    kernel = AsyncKernelManager(
        transport="ipc", ip=f"{gettempdir()}/tinynli-{os.getpid()}"
    )  # opens no port
    NotebookClient(notebook, kernel, timeout=600).execute(cleanup_kc=True)
    for cell, blank in zip(
        notebook.cells, notebooks.notebook_of(lesson, sources.blanked).cells, strict=True
    ):
        cell.source = blank.source
        if any("✗" in output.get("text", "") for output in cell.get("outputs", [])):
            sys.exit(f"{lesson.name}: a solution fails its check")
    jupytext.write(notebook, PAGES / "lessons" / f"{lesson.stem}.ipynb")
    print(f"{lesson.name}: {time.perf_counter() - start:.0f} s", flush=True)


def main() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES / "docs")
    for page in (PAGES / "docs").glob("*.md"):
        page.write_text(notebooks.linked(page.read_text("utf-8")), "utf-8")
    (PAGES / "lessons").mkdir()
    lessons = "".join(f"lessons/{path.stem}\n" for path in sources.LESSONS.values())
    manual = "".join(f"docs/{path.stem}\n" for path in sorted((ROOT / "docs").glob("*.md")))
    menus = {"Course": f"lessons/README\n{lessons}", "Manual": f"{manual}docs/api\n"}
    contents = "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {c}\n\n{m}```\n" for c, m in menus.items()
    )
    (PAGES / "index.md").write_text((ROOT / "README.md").read_text("utf-8") + contents, "utf-8")
    (PAGES / "lessons" / "README.md").write_text(notebooks.syllabus(), "utf-8")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for lesson in sources.LESSONS.values():
        execute(lesson)
    sphinx = [sys.executable, "-m", "sphinx", "-q", "-W", "-E", "-c", ROOT / "docs"]
    subprocess.run([*map(str, sphinx), PAGES, PAGES.with_name("html")], check=True)
    shutil.copytree(PAGES.with_name("html"), ROOT / "site", dirs_exist_ok=True)
    print("Open site/index.html")


if __name__ == "__main__":
    main()
