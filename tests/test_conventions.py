"""What every stored lesson keeps to. ../conftest.py adds the tests that need its kernel."""

import ast
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from in_the_kernel import exercises, label_faults, wrong_answers

from paperlib import plots

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@each_lesson
def test_no_visible_cell_is_long(path):
    visible = [cell for cell in code_cells(path) if "plot" not in cell.metadata.get("tags", [])]
    assert [cell.source for cell in visible if len(cell.source.splitlines()) > 27] == []


@each_lesson
def test_every_figure_and_widget_is_described(path):
    for cell in code_cells(path):
        for call in ast.walk(ast.parse(cell.source)):
            if isinstance(call, ast.Call):
                name, keywords = ast.unparse(call.func), [word.arg for word in call.keywords]
                if name in ("lesson.figure", "lesson.explore"):
                    assert "alt" in keywords or len(call.args) == 3, ast.unparse(call)
        stored = [output for output in cell.outputs if "image/png" in output.get("data", {})]
        assert stored or "lesson.explore(" not in cell.source, cell.source
        for output in stored:
            alt = output.metadata.get("image/png", {}).get("alt", "")
            assert len(alt.split()) >= 5, cell.source


@each_lesson
def test_every_exercise_has_a_check_and_a_wrong_answer_or_is_open_ended(path):
    answers = wrong_answers(path)
    for number, cells in enumerate(exercises(path), 1):
        assert cells["solution"], number
        if number in answers.get("open_ended", []):
            assert not cells["check"], number
        else:
            assert "check(" in cells["check"], number
            assert "..." in cells["exercise"], number
            assert answers[str(number)], number


def test_faulty_labels_are_noticed():
    fig, ax = plt.subplots()
    ax.text(0.2, 0.2, "above")
    ax.text(0.21, 0.2, "below")
    ax.text(0.95, 0.5, "past the frame", clip_on=True)
    ax.text(1.3, 0.8, "past the edge").set_in_layout(False)
    assert label_faults(lambda: plots.png(fig)) == [
        "'past the frame' is cut off",
        "'past the edge' is cut off",
        "'above' lies on 'below'",
    ]
