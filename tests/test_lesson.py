import io
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from paperlib import lesson, plots
from paperlib.course.parameters import literals, published_defaults
from paperlib.files import NOTEBOOKS
from paperlib.problems import sphere

DEFAULTS = 'runs = 30\nsteps = 1000\nsets = ["iris"]\nquick = False\nout = "build"'


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """What the lesson displays, in a lesson that writes to `tmp_path`."""
    bundles = []
    monkeypatch.setattr(lesson, "display", lambda bundle, **_: bundles.append(bundle))
    with plt.rc_context():
        lesson.begin({"out": tmp_path})
        yield bundles


def after(*cells):
    namespace = {"In": ["", *cells, "lesson.begin(globals())"]}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def test_a_misspelt_injected_parameter_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'runs'"):
        lesson.begin(after(DEFAULTS, "# Parameters\nrnus = 3"))


def test_quick_replaces_values_set_by_hand(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = after(DEFAULTS, "# Parameters\nruns = 5", DEFAULTS.replace("False", "True"))
    lesson.begin(namespace, quick={"runs": 2})
    assert namespace["runs"] == 2


def edited(number, **edits):
    """The kernel of a reader who has edited a lesson's parameters cell."""
    values = published_defaults(number) | edits
    return after("\n".join(f"{name} = {value!r}" for name, value in values.items()))


def test_the_published_defaults_are_the_notebooks():
    for path in NOTEBOOKS.glob("[0-9]*.ipynb"):
        cells = nbformat.read(path, 4).cells
        (cell,) = (c for c in cells if "parameters" in c.metadata.get("tags", []))
        assert literals(cell.source) == published_defaults(int(path.name[:2])), "make publish"


@pytest.mark.parametrize("how", ["injected", "edited"])
def test_changed_parameters_are_named_everywhere(how, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if how == "injected":
        lesson.begin(after(DEFAULTS, "# Parameters\nruns = 5\nsteps = 1000"))
    else:
        lesson.begin(edited(7, runs=5, recompute=True), number=7)
    lesson.table(pd.DataFrame({"a": [1]}), "t")
    lesson.figure(fig := Figure(), "f")
    note = "Changed parameters: runs = 5"
    assert capsys.readouterr().out.startswith(f"{note}. ")
    assert fig.texts[0].get_text() == note
    assert pd.read_csv("build/tables/t.csv").protocol.tolist() == [note]
    assert note in shown[0]["text/html"] and note in (tmp_path / "build/tables/t.tex").read_text(
        "utf-8"
    )


def test_the_note_lies_clear_of_a_legend(shown, tmp_path):
    lesson.begin({"out": tmp_path, "quick": True})
    fig = plots.panels(lambda ax, name: ax.plot([0, 1], color="k", label=name * 40), "ab")
    lesson.figure(fig, "f")
    red, _, blue = np.array(Image.open(io.BytesIO(shown[0]["image/png"])).convert("RGB"), int).T
    note, ink = ((red - blue > 100).any(axis=0), (red < 100).any(axis=0))  # by row of pixels
    assert note.any() and ink.any() and not (note & ink).any()


def test_parameters_that_bypass_begin_are_noticed(shown, tmp_path):
    lesson.begin(kernel := edited(7, out=str(tmp_path)), number=7)
    kernel["In"].append(edited(7, runs=5)["In"][1])
    lesson.verdicts([], "t")
    assert "Parameters were set after lesson.begin" in shown[0]["text/html"]


def test_a_default_run_says_nothing_and_a_path_loses_its_folders(shown, tmp_path, capsys):
    lesson.begin(edited(0, out=str(tmp_path)), number=0, runs=(2, 9), population=(3, 99))
    assert capsys.readouterr().out == ""
    lesson.begin(edited(4, out=str(tmp_path), path="private/a.csv"), number=4)
    assert capsys.readouterr().out.startswith("Changed parameters: path = 'a.csv'. ")


def test_rules_settle_values(shown, tmp_path):
    values = edited(7, out=str(tmp_path), runs=5.0, shift=1, functions=("f2", "F1", "F2"))
    rules = {"runs": (2, 5), "shift": (0.0, 1.0), "functions": ["F1", "F2"], "method": ["pso"]}
    lesson.begin(values, number=7, dim=lambda dim: dim + 1, **rules)
    assert repr([values[name] for name in (*rules, "dim")]) == "[5, 1.0, ['F2', 'F1'], '', 31]"


@pytest.mark.parametrize(
    ("name", "value", "rule", "message"),
    [
        ("runs", 1, (2, 9), "runs must be a whole number of at least 2"),
        ("runs", 2.5, (2, 9), "runs must be a whole number"),
        ("runs", 10, (2, 9), "runs=10 is over the limit of 9"),
        ("shift", 1.5, (0.0, 1.0), "shift=1.5 is over the limit of 1"),
        ("functions", ["F0"], ["F1"], "functions must be one of F1"),
        ("functions", [], ["F1"], "at least one item"),
    ],
)
def test_rules_refuse(name, value, rule, message, shown, tmp_path):
    with pytest.raises(ValueError, match=message):
        lesson.begin(edited(7, out=str(tmp_path), **{name: value}), number=7, **{name: rule})


def test_bare_papermill_then_nbval(write_notebook, tmp_path):
    path = write_notebook(
        "01_lesson",
        ("import matplotlib.pyplot as plt\nfrom paperlib import lesson",),
        (DEFAULTS, "parameters"),
        ("out = lesson.begin(globals(), quick={'runs': 2, 'steps': 5})",),
        ("lesson.explore(lambda m=2: plt.subplots()[0], m=(1, 5))",),
        ("print(runs, steps, sets)",),
    )

    def python(*arguments):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    values = ["-p", "runs", "1e3", "-p", "quick", "true", "-p", "sets", "zoo,wine"]
    assert python("papermill", path, "done.ipynb", *values).returncode == 0
    done = nbformat.read(tmp_path / "done.ipynb", 4)
    assert done.cells[-1].outputs[0].text == "1000 5 ['zoo', 'wine']\n"

    # With its number changed, the last cell alone must fail.
    del done.cells[2]
    done.cells[2].outputs = []
    done.cells[-1].outputs[0].text = "31 1000 ['iris']\n"
    nbformat.write(done, tmp_path / "done.ipynb")
    report = python("pytest", "--nbval", "--nbval-current-env", "done.ipynb").stdout
    assert "1 failed, 4 passed" in report
    assert "30 1000 ['iris']" in report


def test_source_is_the_compiled_functions_own(shown):
    lesson.source(sphere, plots.color)
    text = shown[0]["text/markdown"]
    assert text.startswith("From `paperlib.problems`, `paperlib.plots`:\n\n```python\n")
    assert "def sphere(" in text
    assert "def color(" in text


def test_a_table_is_whole_marked_and_escaped(shown, tmp_path):
    frame = pd.DataFrame({"<x>": np.arange(100) / 3, "note": "<i>" + "long " * 30, "n": 123456})
    frame = frame.rename(index={0: "a&b"}).rename_axis("<id>")
    lesson.table(frame, "t", formats={"<x>": ".2f"}, bold=frame[["<x>"]] == 33, caption="<c>")
    html = shown[0]["text/html"]
    assert html.count("&lt;i&gt;" + "long " * 29) == html.count("<td>123456</td>") == 100
    assert html.count("<b>") == html.count("<b>33.00</b>") == 1
    assert all(text in html for text in ("&lt;x&gt;", "&lt;id&gt;", "&lt;c&gt;", "a&amp;b"))
    assert pd.read_csv(tmp_path / "tables/t.csv")["<x>"][1] == pytest.approx(1 / 3, rel=1e-14)
    assert "33.00" in (tmp_path / "tables/t.tex").read_text("utf-8")


def test_a_table_may_have_levels_and_gaps(shown):
    columns = pd.MultiIndex.from_product([["WOA"], ["mean", "sd"]])
    frame = pd.DataFrame([[1.5, np.nan]], columns=columns)
    lesson.table(frame, "t", underline=frame > 1)
    assert "<td><u>1.5</u></td><td></td>" in shown[0]["text/html"]


def test_no_number_can_break_across_lines(shown):
    prose = "The mean of FCM-WOA is -1.5e-173, and of CWOA3-c is -2."
    lesson.table(pd.DataFrame({"a": [1.5e-173], "b": [-2.0], "c": [prose]}), index=False)
    kept_whole = re.findall(r'nowrap">(.*?)<', shown[0]["text/html"])
    assert kept_whole == ["1.5e-173", "-2", "-1.5e-173", "-2."]


def test_a_split_table_keeps_its_marks_and_is_saved_whole(shown, tmp_path):
    rows = pd.MultiIndex.from_product([["F1", "F2"], ["mean", "sd"]])
    frame = pd.DataFrame([[1, 2], [3, 4], [5, 6], [7, 8]], rows, ["x", "y"], float)
    lesson.table(frame, "t", bold=frame == 6, split=True, formats={"sd": ".1f"})
    _, first, second = shown[0]["text/html"].split("<table")
    assert "<th>F1</th>" in first and "<th>x</th><td>1</td><td>3.0</td>" in first
    assert "<th>y</th><td><b>6</b></td><td>8.0</td>" in second
    assert pd.read_csv(tmp_path / "tables/t.csv").y.tolist() == [2, 4, 6, 8]


def test_panels_share_one_legend_and_hide_the_spare_ones():
    fig = plots.panels(lambda ax, name: ax.plot([0, 1], label=name[0]), ["a_1", "a_2", "b", "c"])
    assert [ax.get_title() for ax in fig.axes if ax.get_visible()] == ["a 1", "a 2", "b", "c"]
    assert [text.get_text() for text in fig.legends[0].texts] == ["a", "b", "c"]
    plt.close(fig)


def test_quick_outputs_are_labelled_and_replace_no_full_ones(shown, tmp_path):
    lesson.begin({"out": tmp_path, "quick": True})
    lesson.table(pd.DataFrame({"a": [1]}), "t")
    lesson.figure(fig := Figure(), "f")
    assert fig.texts[0].get_text() == lesson.QUICK
    assert (tmp_path / "figures/f_quick.png").read_bytes() == shown[1]["image/png"]
    for name in ("t_quick.csv", "t_quick.tex"):
        assert lesson.QUICK in (tmp_path / "tables" / name).read_text("utf-8")


def test_each_algorithm_has_one_colour():
    families = [
        ["woa", "WOA", "FCM-WOA"],
        ["CWOA3", "FCM-CWOA10"],
        ["tlbo", "TLBO-KFCM", "TLBO-FCM"],
        ["random", "random search"],
        ["k-means", "KMeans"],
        ["DE", "differential_evolution"],
        *([name] for name in ("PSO", "GA", "GWO", "SCA", "ALO", "FCM", "KFCM", "gaussian")),
    ]
    assert all(len({*map(plots.color, labels)}) == 1 for labels in families)
    assert len({plots.color(labels[0]) for labels in families}) == len(families)


def test_the_band_lies_between_the_quartiles():
    ax = Figure().add_subplot()
    plots.median_band(ax, [0], [[1], [2], [3], [4], [100]], "woa")
    assert ax.lines[0].get_ydata().tolist() == [3]
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {2, 4}
