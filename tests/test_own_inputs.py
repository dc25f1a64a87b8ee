"""The papers' lessons with a reader's own table, method, map and function."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from paperlib.course.your_table import READ_OPTIONS, store_table
from paperlib.experiments.runner import run
from paperlib.files import ROOT
from paperlib.papers.inputs import YOUR_TABLE, dataset_of, refreshed
from paperlib.papers.paper_b_clustering.protocol import clustering
from paperlib.papers.paper_b_functions.protocol import table3

METHOD = """
def search(fun, bounds, max_evaluations, rng):
    fun(bounds[:, 0] + {share} * (bounds[:, 1] - bounds[:, 0]))
"""
ROWS = "x,y,kind\n" + "".join(
    f"{10 * (i % 2) + i * i % 7 / 3:.2f},{5 + i * i % 11 / 4},{'ab'[i % 2]}\n" for i in range(24)
)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Writes the module `mine`, whose method tries one point."""
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda share: (tmp_path / "mine.py").write_text(METHOD.format(share=share))
    sys.modules.pop("mine", None)


def stored(folder, text=ROWS, **given):
    (folder / "iris.csv").write_text(text)
    parameters = dict.fromkeys(READ_OPTIONS, "") | {"path": folder / "iris.csv", "label": "kind"}
    parameters |= {"n_clusters": None, "columns": [], "scaling": "none"}
    return store_table(parameters | given, folder)


def lesson(folder, number, *parameters):
    command = [sys.executable, "-m", "paperlib", "run", str(number), "--quick"]
    command += [word for pair in parameters for word in ("-p", *pair.split("="))]
    env = os.environ | ({"PYTHONPATH": str(folder)} if (folder / "paperlib").exists() else {})
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return lambda name: pd.read_csv(folder / f"build/tables/{number:02}_{name}_quick.csv")


def test_a_table_keeps_its_values_and_classes(tmp_path):
    found = dataset_of({"dataset": YOUR_TABLE, "table": stored(tmp_path, ROWS + "1,2,\n")})
    assert found.data[:2] == pytest.approx(np.array([[0, 5], [10.33, 5.25]]))
    assert found.target.tolist() == [0, 1] * 12  # without the row that has no class


def test_a_table_without_classes_is_scored_against_fcm(tmp_path):
    table = stored(tmp_path, label="", n_clusters=2)
    y = dataset_of({"dataset": YOUR_TABLE, "table": table}).target
    assert len(set(y[::2])) == len(set(y[1::2])) == 1 and y[0] != y[1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"label": ""}, "give either label.*x, y, kind"),
        ({"label": "kinds"}, "Did you mean 'kind'"),
        ({"label": "", "n_clusters": 30}, "more than 30 different rows"),
        ({"path": "absent.csv"}, "there is no file"),
    ],
)
def test_a_bad_table_is_named(tmp_path, given, message):
    with pytest.raises(ValueError, match=message):
        stored(tmp_path, **given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mine.py:search", "write mine:search"),
        ("mine:serch", "no attribute 'serch'"),
        ("absent_module:search", "must be in the folder"),
        ("mine", "module:function"),
    ],
)
def test_a_bad_method_is_named(mine, text, message):
    mine(0.5)
    with pytest.raises(ValueError, match=message):
        refreshed(text)


def test_an_edited_method_is_run_again(mine, tmp_path):
    for share, expected in ((0.75, 2 * 30**2), (0.5, 2 * 20**2), (0.625, 2 * 5**2)):
        mine(share)  # the sphere's optimum is at 20, in a box from -100 to 100
        experiment = table3(["F1"], 2, 5, 4, dim=2, shift=0.2, methods=[refreshed("mine:search")])
        assert run(experiment, out=tmp_path, n_jobs=1).table.best.tolist() == [expected] * 2


def test_an_edited_table_is_run_again(tmp_path):
    def objective(text):
        table = stored(tmp_path, text, columns=["x"])
        experiment = clustering([YOUR_TABLE], 1, algorithms=["k-means"], table=table)
        return run(experiment, out=tmp_path, n_jobs=1).table.objective.item()

    assert objective("x,kind\n0,a\n2,a\n90,b\n92,b\n") == pytest.approx(4)
    assert objective("x,kind\n0,a\n4,a\n90,b\n92,b\n") == pytest.approx(10)


def test_lesson_7_on_another_problem_shows_your_method_and_gives_no_verdicts(mine, tmp_path):
    mine(0.5)
    table = lesson(tmp_path, 7, "functions=F1,F8", "dim=2", "shift=0.2", "method=mine:search")
    assert table("table3")["mine:search"][0] == 2 * 20**2 and table("claims").empty


@pytest.mark.parametrize(("number", "name"), [(4, "table2"), (8, "accuracy")])
def test_your_table_gets_tables_but_no_verdicts(mine, tmp_path, number, name):
    mine(0.5)
    (tmp_path / "iris.csv").write_text(ROWS)  # its name does not make it the papers'
    method = ["method=mine:search"] if number == 8 else []
    table = lesson(tmp_path, number, "path=iris.csv", "label=kind", *method)
    text = table(name).to_csv()
    assert YOUR_TABLE in text and ("mine:search" in text) == bool(method)
    assert table("claims").empty


def test_an_added_map_and_function_show_in_lesson_7_and_enter_no_claim(tmp_path):
    for folder in ("paperlib", "data", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    maps = (tmp_path / "paperlib/chaos.py").read_text("utf-8")
    first = "@_map(low=-1)\ndef chebyshev"  # before the paper's, which must keep their numbers
    added = f"@_map()\ndef halve(x, i):\n    return x / 2\n\n\n{first}"
    assert first in maps
    (tmp_path / "paperlib/chaos.py").write_text(maps.replace(first, added), "utf-8")
    with open(tmp_path / "paperlib/problems.py", "a") as file:
        file.write('@_define("F14", bound=10)\ndef sunken(x, _):\n    return x[0] ** 2 - 7\n')
    table = lesson(tmp_path, 7)
    means = table("table3").set_index(["Unnamed: 0", "Unnamed: 1"]).xs("mean", level=1)
    assert means.loc["F14", "CWOA halve"] == pytest.approx(-7, abs=0.01)
    claims = table("claims")
    assert len(claims) == 15 and not any(word in claims.to_csv() for word in ("F14", "halve"))
    assert "CWOA1 chebyshev" in (tmp_path / "build/07_chaotic_woa.ipynb").read_text("utf-8")
