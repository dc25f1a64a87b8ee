"""A stored study grows, is never served stale, is never deleted, and can be loaded."""

import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from test_compare import LINE, guess, small

from paperlib import benchmark, load_study
from paperlib.files import ROOT

FORMAT_1 = ROOT / "tests/reference/format1"


def test_one_more_rival_problem_or_run_computes_only_what_is_new(tmp_path):
    started = []

    def once(fun, bounds, max_evaluations, rng):
        started.append(fun(rng.random(len(bounds))))

    methods, problems = {"once": once, "random": "random"}, [benchmark("F1", 2)]
    small(methods, problems, out=tmp_path)
    methods["PSO"] = "pso"
    assert "6 kept from earlier, 3 computed" in small(methods, problems, out=tmp_path).provenance
    problems.append(benchmark("F1", 3))
    assert "9 kept from earlier, 9 computed" in small(methods, problems, out=tmp_path).provenance
    started.clear()
    grown = small(methods, problems, runs=4, out=tmp_path)
    assert "18 kept from earlier, 6 computed" in grown.provenance
    assert len(started) == 2 + 2  # on each problem, a replay and the new run
    fresh = small(methods, problems, runs=4)
    assert_frame_equal(grown.runs.drop(columns="seconds"), fresh.runs.drop(columns="seconds"))
    loaded = load_study(grown.file)
    assert_frame_equal(loaded.runs, grown.runs, check_exact=True)
    assert loaded.to_latex() == grown.to_latex() and loaded.minima == grown.minima


def test_a_change_that_no_source_shows_is_seen_and_nothing_is_deleted(tmp_path):
    def from_folder():
        return sum(float(path.read_text()) for path in (tmp_path / "in").iterdir())

    def fun(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(from_folder).result() + x[0]

    def study(**options):
        problems = [("p", fun, [(0, 1)]), LINE]
        return small({"g": guess}, problems, max_evaluations=2, out=tmp_path, **options)

    (tmp_path / "in").mkdir()
    earlier = []
    for file, text, total in [("a", "1", 1), ("a", "5", 5), ("b", "2", 7)]:
        (tmp_path / "in" / file).write_text(text)
        earlier.append(study())
        assert np.floor(earlier[-1].runs.best).tolist() == [total] * 3 + [0] * 3
    assert "3 computed now. In 1 of 2 cases a stored run did not repeat" in earlier[-1].provenance
    earlier.append(study(recompute=True))
    assert study().runs.seconds.tolist() == earlier[-1].runs.seconds.tolist()
    for result in earlier:
        assert_frame_equal(load_study(result.file).runs, result.runs, check_exact=True)


def test_an_edit_that_the_replayed_run_never_meets_is_seen(tmp_path):
    text = """
LIMIT = 7
def rare(x): return 5
def fun(x): return rare(x) if x[0] > LIMIT else 0
"""
    for edit, word in [("", "Computed"), ("", "Reused"), ("5", "Computed"), ("7", "Computed")]:
        names = {"__name__": "__main__"}
        exec(text.replace(edit, edit * 2), names)
        result = small({"g": guess}, [("p", names["fun"], [(0, 1)])], out=tmp_path)
        assert result.provenance.startswith(word)


NOTEBOOK = """
import dataclasses, functools, numpy as np, pandas as pd
from scipy import stats
GLOBAL, DATA, FRAME, WORDS = 1, np.full(5000, 1.0), pd.DataFrame({"a": [1]}), {"x", "y", "z"}
@functools.cache
def helper(): return 1
@dataclasses.dataclass
class Scale:
    by: float = 1
    def __call__(self): return self.by * 1.00
scale = Scale()
def fun(x, default=1):
    parts = [GLOBAL, DATA[2500], FRAME.a[0], helper(), scale(), default, np.loadtxt(FILE)]
    return sum(p for p in parts) + len(WORDS) + stats.norm.cdf(0)
def method(fun, *_): fun([0.5])
"""


def test_stored_runs_never_outlive_an_edit(tmp_path):
    def study(text=NOTEBOOK):
        names = {"__name__": "__main__", "FILE": tmp_path / "data.txt"}
        exec(text, names)
        result = small({"m": names["method"]}, [("p", names["fun"], [(0, 1)])], out=tmp_path)
        return result.provenance.split()[0], result.runs.best[0]

    (tmp_path / "data.txt").write_text("1")
    assert study() == ("Computed", 10.5)
    assert study("UNUSED = 1 # a comment\n" + NOTEBOOK) == ("Reused", 10.5)
    edits = ["= 1, np", "1.0)", "[1]}", "return 1", "float = 1", "* 1.00", "default=1"]
    for old in edits:
        assert study(NOTEBOOK.replace(old, old.replace("1", "2")))[1] == 11.5, old
    (tmp_path / "data.txt").write_text("2")
    assert study()[1] == 11.5
    (tmp_path / "data.txt").write_text("1")
    assert study() == ("Reused", 10.5)


def test_workers_see_a_reloaded_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_helpers.py").write_text("def value(): return 1")
    helpers = importlib.import_module("my_helpers")

    def late(x):
        import my_helpers

        return my_helpers.value()

    problems = [("early", lambda x: helpers.value(), [(0, 1)]), ("late", late, [(0, 1)])]
    for value in (1, 22):
        (tmp_path / "my_helpers.py").write_text(f"def value(): return {value}")
        importlib.reload(helpers)
        assert set(small({"g": guess}, problems, out=tmp_path, n_jobs=2).runs.best) == {value}


KILLED = """
import os, sys
from paperlib import compare
def dying(inner, bounds, budget, rng):
    if "DIE" in os.environ and os.path.getsize("log") > 5:
        os.kill(os.getpid(), 9)
    print(end="x", file=open("log", "a"))
    inner(rng.random(1))
problems = [("p", lambda x: fun(x) * x[0], [(0, 1)])]
result = compare({"m": dying}, problems, runs=12, n_jobs=1, out=sys.argv[1])
print(result.provenance, result.runs.best.tolist(), sep="\\n")
"""


def test_a_killed_study_resumes_in_a_new_process(tmp_path):
    def study(out, **env):
        env = {**os.environ, "PYTHONPATH": str(ROOT), **env}
        command = [sys.executable, "-c", f"FILE = 'data.txt'{NOTEBOOK}{KILLED}", out]
        done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
        return done.stdout.splitlines()

    (tmp_path / "data.txt").write_text("1")
    (tmp_path / "log").touch()
    assert study("a", DIE="1") == []
    sentence, values = study("a")
    assert (
        "6 kept from earlier" in sentence and (tmp_path / "log").stat().st_size == 12 + 1
    )  # a replay
    assert values == study("b")[1]


def test_a_released_study_of_optimisers_opens_whole(tmp_path):
    (file,) = FORMAT_1.glob("optimizers-*")
    study = load_study(file)
    raw = pd.read_csv(file, skiprows=2, converters={"best": float})
    for column in ("optimizer", "problem", "run", "best", "evaluations", "outside", "seed"):
        assert study.runs[column].tolist() == raw[column].tolist()
    assert study.runs.curve[0][[0, 4, -1]].tolist() == [np.inf, 1100 + raw.best[0], raw.best[0]]
    assert study.checkpoints[-1] == 600 and list(study.medians()) == ["WOA", "Pšo, tuned"]
    assert load_study(file, max_evaluations=620).checkpoints[-1] == 620
    study.save(tmp_path)
    plt.close(study.plot_convergence())
    with pytest.raises(ValueError, match="no improvements"):
        study.plot_ecdf()


def test_a_released_study_of_clusterers_opens_whole():
    study = load_study(*FORMAT_1.glob("clusterers-*"))
    assert len(study.runs) == 12 and study.medians().loc["wine", "FCM"] == 0.3539016593182404
    assert study.summary().best["iris", "k-means"] == 0.7302382722834697


def test_what_is_not_a_whole_study_is_refused(tmp_path):
    (file,) = FORMAT_1.glob("clusterers-*")
    (tmp_path / "cut.csv").write_bytes(file.read_bytes()[:-20])
    for path, cause in [
        (tmp_path / "cut.csv", "checksum"),
        (tmp_path, "name a file: .*cut.csv"),
        (ROOT / "data/iris.csv", "not a paperlib record"),
        (next(ROOT.glob("data/results/paper_a*")), "not one of compare"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load_study(path)
