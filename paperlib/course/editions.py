"""`paperlib course`: the book, the students' notebooks, and assignments for nbgrader."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from paperlib.course.book import build_book
from paperlib.course.notebooks import lessons, read_notebook, tagged, without_solutions
from paperlib.course.parameters import output_folder
from paperlib.files import DATA, ROOT
from paperlib.outputs import Outputs

NBGRADER_CONFIG = """c = get_config()
c.CourseDirectory.course_id = "paperlib"
c.ClearSolutions.code_stub = {"python": ""}  # each exercise brings its own
c.ExecutePreprocessor.timeout = 600  # seconds for a cell, which may have to compile
"""
# In every check, since a student could delete a cell of its own. nbgrader sets the variable.
MARKING = """# Run this cell to check your answer.
import os
from paperlib.exercises import marking

marking("NBGRADER_EXECUTION" in os.environ)
"""


def write_course(out: Path, solutions: bool = True, nbgrader: bool = False) -> None:
    """Write `out`/html for reading, `out`/notebooks for students, and the pages they link to."""
    out = output_folder(out)
    notebooks = {path.name: read_notebook(path) for path in lessons()}
    students = {name: without_solutions(notebook) for name, notebook in notebooks.items()}
    pages = [*sorted((ROOT / "docs").glob("*.md")), DATA / "README.md"]
    manual = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in pages}

    Outputs(out / "html", "book").write(build_book(notebooks if solutions else students, manual))
    handouts = {f"notebooks/{name}": _text(notebook) for name, notebook in students.items()}
    _hand_out(Outputs(out, "course"), handouts | manual)
    print(f"The book, {'with' if solutions else 'without'} solutions: {out / 'html/index.html'}")
    print(f"Student notebooks: {out / 'notebooks'}")
    if nbgrader:
        files = {
            f"source/{Path(name).stem}/{name}": _text(assignment(notebook))
            for name, notebook in notebooks.items()
            if any(tagged(cell, "check") for cell in notebook.cells)
        }
        files["nbgrader_config.py"] = NBGRADER_CONFIG
        _hand_out(Outputs(out / "nbgrader", "course"), files)
        print(f"For nbgrader, with solutions: {out / 'nbgrader'}")


def assignment(notebook: NotebookNode) -> NotebookNode:
    """A lesson as nbgrader's source: a point for each exercise, given by its check or by you."""
    solutions: list[list[str]] = []
    for cell in notebook.cells:
        if cell.cell_type == "code" and tagged(cell, "exercise"):
            solutions.append([])
        elif cell.cell_type == "code" and tagged(cell, "solution"):
            solutions[-1].append(cell.source)

    notebook, number = without_solutions(notebook), 0
    for cell in [cell for cell in notebook.cells if cell.cell_type == "code"]:
        cell.outputs, cell.execution_count = [], None
        if tagged(cell, "exercise"):
            stub, number = cell, number + 1
            solution = ["### BEGIN SOLUTION", *solutions[number - 1], "### END SOLUTION"]
            stub.source = "\n".join([stub.source, *solution])
            stub.metadata.nbgrader = _role(f"answer_{number}", solution=True, grade=True)
        elif tagged(cell, "check"):
            stub.metadata.nbgrader = _role(f"answer_{number}", solution=True, grade=False)
            cell.metadata.nbgrader = _role(f"check_{number}", solution=False, grade=True)
            cell.source = MARKING + cell.source
    return notebook


def _role(name: str, solution: bool, grade: bool) -> dict[str, object]:
    role = {"grade_id": name, "solution": solution, "grade": grade, "locked": not solution}
    return {"schema_version": 3, "task": False, **role, **({"points": 1} if grade else {})}


def _hand_out(outputs: Outputs, files: dict[str, str]) -> None:
    """Write files that are meant to be edited: one that has been is kept."""
    kept = outputs.taken(files)
    outputs.write({name: text for name, text in files.items() if name not in kept})
    for name in kept:
        path = outputs.folder / name
        print(f"Kept {path}, which differs from the course's. Move it away to get a fresh copy.")


def _text(notebook: NotebookNode) -> str:
    return nbformat.writes(notebook) + "\n"
