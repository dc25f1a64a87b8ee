"""The course for a class: student notebooks without solutions, and linked HTML pages."""

import re
from collections.abc import Collection
from copy import deepcopy
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from paperlib.course.parameters import output_folder
from paperlib.files import NOTEBOOKS, ROOT, write_atomically


def lessons() -> list[Path]:
    """The course's notebooks, in reading order."""
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))


def read_notebook(path: Path) -> NotebookNode:
    """A notebook file, or an error that names it."""
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook: {error}") from None


def tagged(cell: NotebookNode, tag: str) -> bool:
    """Whether a cell has a tag."""
    return tag in cell.metadata.get("tags", [])


def without_widgets(notebook: NotebookNode) -> NotebookNode:
    """A copy in which each widget, which needs a kernel, is replaced by its description."""
    notebook = deepcopy(notebook)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
            if output.get("data") == {}:  # all that a finished progress bar leaves
                cell.outputs = [other for other in cell.outputs if other is not output]
    return notebook


def to_html(notebook: NotebookNode, source: Path, pages: Collection[str]) -> str:
    """A notebook as a page. Links to `pages` (file stems) lead to their HTML; no link dangles."""
    from nbconvert import HTMLExporter

    def relink(link: re.Match[str]) -> str:
        target = Path(link["file"])
        if target.suffix in (".ipynb", ".md", ".html") and target.stem in pages:
            return f'{link["tag"]} href="{target.stem}.html{link["anchor"]}"'
        return link["tag"]

    resources = {"metadata": {"name": source.stem, "path": str(source.parent)}}
    page, _ = HTMLExporter(embed_images=True).from_notebook_node(
        without_widgets(notebook), resources
    )
    return re.sub(
        r'(?P<tag><a\b[^<>]*?) href="(?P<file>[^":#]+)(?P<anchor>(#[^"]*)?)"', relink, page
    )


def write_course(out: Path) -> None:
    """Write `out`/notebooks for students, `out`/html for reading, and the manual they link to."""
    out = output_folder(out)
    notebooks = {path: read_notebook(path) for path in lessons()}
    manual = {path: path.read_text("utf-8") for path in sorted((ROOT / "docs").glob("*.md"))}
    for path, notebook in notebooks.items():
        student = deepcopy(notebook)
        student.cells = [cell for cell in student.cells if not tagged(cell, "solution")]
        _hand_out(out / "notebooks" / path.name, nbformat.writes(student) + "\n")
    for path, text in manual.items():
        _hand_out(out / "docs" / path.name, text)

    pages = notebooks | {path: _prose(text) for path, text in manual.items()}
    links = {path: f"[{_title(page, path)}]({path.name})" for path, page in pages.items()}
    contents = [
        "# Fuzzy clustering with metaheuristics\n\n## Lessons\n",
        *(f"- {path.stem[:2]} · {links[path]}" for path in notebooks),
        "\n## Manual\n",
        *(f"- {links[path]}" for path in manual),
    ]
    order = list(notebooks)
    for path, page in pages.items():
        steps = ["[Contents](index.html)"]
        if path in order:
            at = order.index(path)
            steps += [f"Previous: {links[other]}" for other in order[:at][-1:]]
            steps += [f"Next: {links[other]}" for other in order[at + 1 :][:1]]
        bar = " · ".join(steps)
        page.cells = [new_markdown_cell(bar), *page.cells, new_markdown_cell(bar)]
    pages[ROOT / "index"] = _prose("\n".join(contents))
    for path, page in pages.items():
        html = to_html(page, path, {other.stem for other in pages})
        write_atomically(out / "html" / f"{path.stem}.html", html)
    print(f"Student notebooks: {out / 'notebooks'}")
    print(f"The course, solutions included: {out / 'html' / 'index.html'}")


def _hand_out(path: Path, text: str) -> None:
    if not path.exists():
        write_atomically(path, text)
    elif path.read_bytes() != text.encode():
        print(f"Kept {path}, which differs from the course's. Move it away to get a fresh copy.")


def _prose(markdown: str) -> NotebookNode:
    return new_notebook(cells=[new_markdown_cell(markdown)])


def _title(page: NotebookNode, path: Path) -> str:
    prose = "\n".join(cell.source for cell in page.cells if cell.cell_type == "markdown")
    return heading[1] if (heading := re.search("^# (.+)", prose, re.MULTILINE)) else path.stem
