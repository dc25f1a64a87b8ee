import os

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

os.environ["PAPERLIB_PROGRESS"] = "0"


@pytest.fixture
def write_notebook(tmp_path):
    """Writes a notebook of (source, *tags) cells; a source that starts with "# " is Markdown."""
    import nbformat

    def write(name, *cells):
        made = [
            (new_markdown_cell if text.startswith("# ") else new_code_cell)(
                text, metadata={"tags": tags}
            )
            for text, *tags in cells
        ]
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        path = tmp_path / "lessons" / f"{name}.ipynb"
        path.parent.mkdir(exist_ok=True)
        nbformat.write(new_notebook(cells=made, metadata={"kernelspec": kernel}), path)
        return path

    return write


@pytest.fixture
def scratch_course(tmp_path, monkeypatch):
    """Makes the notebooks from `write_notebook` the course, and works in an empty folder."""
    monkeypatch.setattr("paperlib.course.notebooks.NOTEBOOKS", tmp_path / "lessons")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
