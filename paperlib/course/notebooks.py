"""Reading the lessons, and the copies of them that readers get."""

from copy import deepcopy
from html import escape
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from paperlib.files import NOTEBOOKS

FOLDED = {"plot": "the plotting code", "check": "the check"}  # tags whose code starts hidden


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


def without_solutions(notebook: NotebookNode) -> NotebookNode:
    """A copy for students."""
    notebook = deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, "solution")]
    return notebook


def for_the_web(notebook: NotebookNode) -> NotebookNode:
    """A copy without widgets, whose figures are HTML: the exporters would drop their alt text."""
    notebook = without_widgets(notebook)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                source = escape(f"data:image/png;base64,{output.data['image/png'].strip()}")
                html = f'<img alt="{escape(alt)}" src="{source}">'
                if "JupyterLab" in (text := output.data.get("text/plain", "")):  # under a still
                    html += f"<p><i>{escape(text)}</i></p>"
                output.data = {"text/html": html}
    return notebook
