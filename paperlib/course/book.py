"""The book: Sphinx's pages of the stored lessons, the manual and the reference."""

import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from paperlib.course.notebooks import FOLDED, for_the_web, tagged
from paperlib.course.page import WEB
from paperlib.course.reference import reference
from paperlib.files import write_atomically


def build_book(notebooks: dict[str, NotebookNode], manual: dict[str, str]) -> dict[str, bytes]:
    """The book's files by name, from its notebooks and Markdown pages. A warning is an error."""
    sources = {Path(_flat(name)).name: _relinked(text) for name, text in manual.items()}
    sources |= {name: nbformat.writes(_chapter(notebook)) for name, notebook in notebooks.items()}
    overview, *lessons = notebooks
    index = (WEB / "index.md").read_text("utf-8")
    sources["index.md"] = index.replace("OVERVIEW", overview).replace("LESSONS", "\n".join(lessons))
    sources["reference.md"] = reference()

    with TemporaryDirectory() as folder:
        source, built = Path(folder, "source"), Path(folder, "built")
        for name, text in sources.items():
            write_atomically(source / name, text)
        command = ["-m", "sphinx", "-M", "html", source, built, "-c", WEB, "-q", "-W", "--no-color"]
        sphinx = subprocess.run(
            [sys.executable, "-X", "utf8", *map(str, command)],
            capture_output=True,
            encoding="utf-8",
        )
        if sphinx.returncode:
            raise RuntimeError(f"the book was not built:\n{sphinx.stderr.strip()}")
        html = built / "html"
        files = [path for path in html.rglob("[!.]*") if path.is_file()]
        return {path.relative_to(html).as_posix(): path.read_bytes() for path in files}


def _chapter(notebook: NotebookNode) -> NotebookNode:
    """A lesson with its plotting code, checks and solutions folded."""
    notebook, cells = for_the_web(notebook), []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _relinked(cell.source)
        for tag, what in FOLDED.items():
            if tagged(cell, tag):
                cell.metadata.tags.append("hide-input")
                prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
                cell.metadata.mystnb = prompts
    for is_solution, run in groupby(notebook.cells, lambda cell: tagged(cell, "solution")):
        if is_solution:
            opening = '<details class="solution"><summary>Show the solution</summary>'
            cells += [new_markdown_cell(opening), *run, new_markdown_cell("</details>")]
        else:
            cells += run
    notebook.cells = cells
    return notebook


def _relinked(markdown: str) -> str:
    """Markdown whose links suit the book: one folder, and Sphinx's names for headings."""

    def relink(link: re.Match[str]) -> str:
        file, mark, heading = link[1].partition("#")
        return f"]({Path(_flat(file)).name}{mark}{default_slugify(heading)})"

    return re.sub(r"\]\(((?:[\w./-]+\.(?:md|ipynb))?(?:#[^)]+)?)\)", relink, markdown)


def _flat(name: str) -> str:
    return name.replace("data/README.md", "credits.md")
