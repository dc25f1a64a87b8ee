import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_output

from paperlib.course.cli import main
from paperlib.course.execution import find
from paperlib.course.notebooks import read_notebook
from paperlib.course.page import MATHJAX, to_html
from paperlib.course.parameters import coerce, literals, output_folder
from paperlib.files import write_atomically

PARAMETERS = 'runs = 30\npath = ""\nsets = ["iris"]\nquick = False\nout = "build"'


@pytest.fixture
def course(scratch_course, write_notebook):
    report = (
        "import json\nopen(f'{out}/seen.json', 'w').write(json.dumps([runs, path, sets, quick]))"
    )
    write_notebook("01_first", (PARAMETERS, "parameters"), (report,))
    write_notebook("02_second", ('out = "build"', "parameters"), ("assert 'runs' not in dir()",))


@pytest.mark.parametrize(
    ("value", "default", "expected"),
    [
        ("false", True, False),
        ("1e3", 1, 1000),
        (1e3, 1, 1000),
        ("12345678901234567891", 0, 12345678901234567891),
        ("2", 1.5, 2.0),
        ("[1,2]", [5], [1, 2]),
        (7, [5], [7]),
        ("iris, wine", ["zoo"], ["iris", "wine"]),
        ("[iris,wine]", ["zoo"], ["iris", "wine"]),
        ('["a, b", "c"]', [], ["a, b", "c"]),
        ("", [], []),
        ("007", "", "007"),
        (2024, "", "2024"),
        ("3", "auto", 3),
        ("Auto", "auto", "auto"),
        ("none", None, None),
    ],
)
def test_a_value_takes_its_defaults_type(value, default, expected):
    assert repr(coerce("x", value, default)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "default"),
    [("2.5", 1), (True, 1), ("nan", 1.0), ("maybe", True), ("1,a", [1]), ("", [1]), (1.10, "")],
)
def test_an_ill_typed_value_is_refused(value, default):
    with pytest.raises(ValueError, match="runs must be"):
        coerce("runs", value, default)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(), min_size=1) | st.lists(st.integers(), min_size=1))
def test_a_list_survives_being_typed(items):
    assert coerce("x", repr(items), items) == items


def test_a_parameters_cell_holds_only_literals():
    assert literals("a = -1  # note\nb: list = ['x']") == {"a": -1, "b": ["x"]}
    with pytest.raises(ValueError, match="only literals"):
        literals("a = len('x')")


@pytest.mark.parametrize("name", ["1", "01", "first", "01_first", "01_first.ipynb"])
def test_a_notebook_is_found_by_number_or_name(course, name):
    assert find(name).stem == "01_first"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "rnus", "3"], "Did you mean 'runs'?"),
        (["-p", "runs", "many"], "runs must be a whole number"),
        (["2", "-p", "runs", "3"], "unknown parameter"),
        (["01_frist"], "Did you mean '01_first'?"),
    ],
)
def test_a_bad_request_starts_nothing(course, capsys, arguments, message):
    assert main(["run", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not Path("build").exists()


def test_parameters_arrive_as_data_in_this_interpreter(course, tmp_path, monkeypatch):
    decoy = tmp_path / "jupyter/kernels/python3/kernel.json"
    decoy.parent.mkdir(parents=True)
    decoy.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    path, out = 'l\'été "2024" \\n {x}.csv', Path("résultats {1}")
    values = ["-p", "runs", "1e3", "-p", "path", path, "-p", "sets", "iris,wine"]
    assert main(["run", "--quick", "--out", str(out), *values]) == 0
    assert json.loads((out / "seen.json").read_text()) == [1000, path, ["iris", "wine"], True]
    assert (out / "02_second.ipynb").exists()
    assert "seen.json" in (out / "01_first.html").read_text("utf-8")


def test_a_failure_names_its_cell(scratch_course, write_notebook, capsys):
    write_notebook("01_broken", ("a = 0",), ("1 / a",), ("open('later', 'w')",))
    assert main(["run"]) == 1
    assert "cell [2]:\n    1 / a\nZeroDivisionError" in capsys.readouterr().err
    assert "ZeroDivisionError" in Path("build/01_broken.ipynb").read_text("utf-8")
    assert not Path("later").exists()


@pytest.mark.parametrize("out", [".", "notebooks", "figures", "data", "data/results", "build/.."])
def test_the_committed_folders_are_no_output_folder(tmp_path, monkeypatch, out):
    monkeypatch.setattr("paperlib.course.parameters.ROOT", tmp_path)
    with pytest.raises(ValueError, match="choose another"):
        output_folder(tmp_path / out)
    assert output_folder(tmp_path / "notebooks/build").is_dir()


def test_a_run_does_not_replace_a_students_notebook(course, capsys):
    mine = Path("01_first.ipynb")
    mine.write_bytes(text := find("1").read_bytes())
    assert main(["run", "1", "--out", "."]) == 1
    assert "is your own file" in capsys.readouterr().err
    assert mine.read_bytes() == text


@pytest.mark.parametrize("name", ["01_first.html", "02_second.ipynb"])
def test_a_run_replaces_only_its_own_unedited_files(course, capsys, name):
    assert main(["run", name[:2]]) == main(["run", name[:2]]) == 0
    mine = Path("build", name)
    mine.write_bytes(text := mine.read_bytes() + b" ")
    assert main(["run"]) == 1
    assert f"{name} is your own file" in capsys.readouterr().err
    assert mine.read_bytes() == text and len([*Path("build").glob("0*")]) == 2


def test_two_notebooks_of_one_name_are_refused(course, capsys):
    for name in ("a/x.ipynb", "b/X.ipynb"):
        write_atomically(name, find("2").read_bytes())
    assert main(["run", "a/x.ipynb", "b/X.ipynb"]) == 1
    assert "the same name" in capsys.readouterr().err and not [*Path("build").iterdir()]


def test_a_page_keeps_alt_text_and_loads_nothing(write_notebook):
    notebook = read_notebook(path := write_notebook("mine", ("# $x^2$",), ("draw()",)))
    alt = 'A "line" <rising>'
    figure = new_output("display_data", {"image/png": "AAAA"}, metadata={"image/png": {"alt": alt}})
    notebook.cells[1].outputs = [figure]
    page = BeautifulSoup(to_html(notebook, path, []), "html.parser")
    assert [(tag.name, tag["alt"]) for tag in page.select("[src], link")] == [("img", alt)]
    assert MATHJAX.read_text("utf-8") in [script.string for script in page("script")]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_an_interrupt_leaves_no_kernel_or_worker(scratch_course, write_notebook):
    busy = """import joblib, time
def work():
    open("started", "w").close()
    time.sleep(600)
joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2))"""
    # A job started in the background would otherwise ignore the signal.
    start = "from signal import *; signal(SIGINT, default_int_handler); import paperlib.__main__"
    command = [sys.executable, "-c", start, "run", write_notebook("01_busy", (busy,))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not Path("started").exists():
            assert process.poll() is None
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert errors.endswith("paperlib: interrupted\n") and "Traceback" not in errors
    assert len(family) >= 3
    _, alive = psutil.wait_procs(family, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
