"""Tests that run inside a lesson's kernel, after its last cell. See ../conftest.py."""

import ast
import inspect
import io
import tomllib
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import ipywidgets
import matplotlib.pyplot as plt
import nbformat
from IPython import get_ipython
from matplotlib.figure import Figure
from matplotlib.text import Text

from paperlib import lesson, plots

RIGHT, UNTRIED, WRONG = "Right.", "Not yet tried", "Wrong. Hint: "
explored, faults, states = [], [], {}


def watch():
    """From now on, note each widget, and each figure's faulty labels."""
    explore, figure = lesson.explore, lesson.figure

    def noting_explore(draw, *, alt=None, **controls):
        explored.append((draw, controls))
        explore(draw, alt=alt, **controls)

    def noting_figure(fig, name, *more, **options):
        found = label_faults(lambda: figure(fig, name, *more, **options))
        faults.extend(f"{name}: {fault}" for fault in found)

    lesson.explore, lesson.figure = noting_explore, noting_figure


def label_faults(render):
    """The labels that are cut off, or lie on one another, in the figure that `render` saves."""
    drawn, draw_figure, draw_text = [], Figure.draw, Text.draw

    def start(fig, renderer):  # saving lays a figure out first, so only its last drawing counts
        drawn.clear()
        draw_figure(fig, renderer)

    def note(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            box = Text.get_window_extent(text, renderer).frozen()
            frames = [text.figure.figure.bbox, text.get_clip_on() and text.get_clip_box()]
            whole = all(
                frame.padded(0.5).count_contains(box.corners()) == 4 for frame in frames if frame
            )
            drawn.append((text, box, whole))

    with patch.object(Figure, "draw", start), patch.object(Text, "draw", note):
        render()
    upright = {text: box.padded(-1) for text, box, _ in drawn if text.get_rotation() % 90 == 0}
    return [f"{text.get_text()!r} is cut off" for text, _, whole in drawn if not whole] + [
        f"{a.get_text()!r} lies on {b.get_text()!r}"
        for a, b in combinations(upright, 2)
        if upright[a].overlaps(upright[b]) and upright[a].bounds != upright[b].bounds
    ]


def report_labels():
    assert not faults, "\n".join(faults)


def remember(moment):
    states[moment] = dict(get_ipython().user_ns)


def return_to(moment):
    names = get_ipython().user_ns
    names.clear()
    names.update(states[moment])
    return names


def entries(control, default):
    """Every entry of a menu, and both ends of a slider."""
    if not isinstance(control, ipywidgets.Widget):
        control = ipywidgets.interactive.widget_from_abbrev(control, default)
    if hasattr(control, "options"):
        return control._options_values
    return (control.min, control.max) if hasattr(control, "min") else (False, True)


def try_widgets():
    for draw, controls in explored:
        arguments = inspect.signature(draw).parameters
        choices = {name: entries(c, arguments[name].default) for name, c in controls.items()}
        required = {
            name: values[0]
            for name, values in choices.items()
            if arguments[name].default is inspect.Parameter.empty
        }
        for name, values in choices.items():
            for value in values:
                fig = draw(**{**required, name: value})
                assert any(ax.has_data() for ax in fig.axes), f"{name} = {value} draws nothing"
                found = label_faults(lambda fig=fig: plots.png(fig))
                faults.extend(f"the widget at {name} = {value}: {fault}" for fault in found)


def exercises(path):
    """For each exercise, the source of its code cells by tag: exercise, check and solution."""
    found = []
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    for cell in code:
        for tag in {"exercise", "check", "solution"} & set(cell.metadata.get("tags", [])):
            if tag == "exercise":
                found.append(dict.fromkeys(["exercise", "check", "solution"], ""))
            found[-1][tag] += f"{cell.source}\n"
    return found


def wrong_answers(path):
    file = Path(__file__).parent / "wrong_answers" / f"{Path(path).name[:2]}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


class Banana(ast.NodeTransformer):
    """Puts "banana" in place of each `...` that is not an index."""

    def visit_Constant(self, node):
        return ast.Constant("banana") if node.value is ... else node

    def visit_Subscript(self, node):
        return node


def try_exercise(path, number):
    stub, check, solution = exercises(path)[number - 1].values()

    def run(moment, *cells):
        """What the last of the cells prints."""
        names = return_to(moment)
        for cell in cells:
            with redirect_stdout(io.StringIO()) as printed:
                exec(cell, names)
        plt.close("all")
        return printed.getvalue()

    if not check:
        run("before the exercises", stub, solution)
        run("after Run All", stub)
        return
    banana = ast.unparse(Banana().visit(ast.parse(stub)))
    attempts = [
        ("before the exercises", [stub], UNTRIED),
        ("before the exercises", [banana], WRONG),
        ("before the exercises", [solution], RIGHT),
        *(("after Run All", [stub, wrong], WRONG) for wrong in wrong_answers(path)[str(number)]),
        ("after Run All", [stub, solution], RIGHT),
    ]
    for moment, cells, expected in attempts:
        said = run(moment, *cells, check)
        story = f"{moment}, with\n{cells[-1]}\nthe check says {said!r}"
        assert any(line.startswith(expected) for line in said.splitlines()), story
        if cells[-1] != banana:
            assert "NameError" not in said, story
