import functools
import importlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.optimize import differential_evolution

from paperlib import benchmark, compare, compare_clusterers, minimize
from paperlib.compiled.sources import PACKAGE
from paperlib.experiments import comparison
from paperlib.experiments.report import Comparison

LINE = ("line", lambda x: x[0], [(0, 1)])


def guess(fun, bounds, max_evaluations, rng):
    while True:
        with suppress(Exception):
            fun(rng.uniform(*bounds.T))


def small(optimizers, problems=(LINE,), **options):
    return compare(
        optimizers, problems, **{"runs": 3, "max_evaluations": 200, "n_jobs": 1} | options
    )


def test_a_method_is_stopped_at_the_budget_though_it_catches_exceptions():
    seen = []
    problem = ("line", lambda x: seen.append(x[0]) or x[0], [(0, 1)])
    result = small({"guess": guess}, [problem], runs=1)
    (row,) = result.runs.itertuples()
    assert row.evaluations == len(seen) == 200 and row.best == min(seen)
    assert row.curve == pytest.approx(np.minimum.accumulate(seen)[result.checkpoints - 1], 0.01)


def test_only_real_values_inside_the_box_count():
    def cheat(fun, bounds, max_evaluations, rng):
        bounds[:] = -9
        assert [fun([x]) for x in (0.1, -5, np.nan, 0.5, 0.7)] == [np.inf] * 3 + [0.5, 0.7]
        return -100

    runs = small(
        {"cheat": cheat}, [("gap", lambda x: np.nan if x[0] == 0.1 else x[0], [(0, 1)])]
    ).runs
    assert runs[["best", "evaluations", "outside"]].values.tolist() == [[0.5, 5, 2]] * 3


def test_built_in_methods_take_the_compiled_path(monkeypatch):
    monkeypatch.setattr(comparison.Benchmark, "__call__", None)
    options = {"method": "woa", "chaos": "logistic", "population": 30}
    for row in small({"CWOA": options}, [benchmark("F7", 3)]).runs.itertuples():
        direct = minimize(benchmark("F7", 3), max_evaluations=200, rng=row.seed, **options)
        assert (row.best, row.evaluations) == (direct.fun, 180)
        assert row.curve[0] == np.inf and row.curve[-1] == row.best


def test_failed_runs_are_reported_rank_worst_and_are_tried_again(tmp_path, monkeypatch):
    def fragile(fun, bounds, max_evaluations, rng):
        fun([0.0])
        if rng.random() < 0.9 and "MENDED" not in os.environ:
            raise RuntimeError("broke")

    methods = {"fragile": fragile, "guess": guess}
    with pytest.warns(UserWarning, match=r"runs failed.*seed \d+: RuntimeError: broke"):
        result = small(methods, runs=20, out=tmp_path)
    failed = len(result.failures)
    assert all(np.random.Generator(np.random.SFC64(s)).random() < 0.9 for s in result.failures.seed)
    assert len(result.runs) == 40 and result.summary().failed.tolist() == [failed, 0]
    assert result.summary()["mean"].iloc[0] == np.inf
    assert result.tests().outcome.tolist() == ["loss"] and f"{failed} failed" in result.to_latex()
    plt.close(result.plot_convergence())
    monkeypatch.setenv("MENDED", "1")
    assert f"{failed} computed now" in small(methods, runs=20, out=tmp_path).provenance


def test_two_copies_of_a_method_differ_no_more_often_than_the_level():
    def once(fun, bounds, max_evaluations, rng):
        fun(rng.random(1))

    problems = [(str(i), *LINE[1:]) for i in range(1000)]
    result = small({"a": once, "b": once}, problems, runs=12, max_evaluations=1)
    tests = result.tests()  # each problem is an independent trial, with its own seeds
    assert 25 <= (tests.p <= 0.05).sum() <= 66  # the 99th percentile of Binomial(1000, 0.05)
    assert result.wins().values.tolist() == [[0, 1000, 0]]


def test_tables_and_figures_from_known_values(tmp_path):
    level = {"my_algo 50%": 1, "_twin $^$": 1 + 1e-9, "=worse & co": 2}
    methods = {k: lambda fun, *_, x=x: fun([x]) for k, x in level.items()}
    result = small(methods, [(f"p#{i}", LINE[1], [(0, 2)]) for i in range(8)], runs=10)
    assert result.wins().values.tolist() == [[0, 8, 0], [8, 0, 0]]
    assert result.wins("=worse & co").losses.tolist() == [8, 8]
    assert result.tests().effect.tolist() == [0, 1] * 8
    assert result.tests().p_holm.min() == pytest.approx(16 * result.tests().p.min())
    assert result.friedman().ranks.tolist() == [1.5, 1.5, 3]
    ranks, convergence = result.plot_ranks(), result.plot_convergence()
    assert [line.get_xdata().tolist() for line in ranks.axes[0].lines] == [[1.5, 1.5]]
    assert len(convergence.legends[0].texts) == 3
    for figure in (ranks, convergence):
        figure.canvas.draw()
        plt.close(figure)
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "runs.csv").optimizer.iloc[-1] == "'=worse & co"
    assert r"my\_algo 50\%" in (tmp_path / "table.tex").read_text()
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    page = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_wide_table_is_split_and_keeps_one_best():
    methods = {f"m{x}": lambda fun, *_, x=x: fun([x / 10]) for x in (5, 4, 3, 2, 1, 6)}
    first, second, _ = small(methods).to_latex().split(r"\end{table}")
    assert "problem & m5 & m4 & m3 " in first and "textbf" not in first
    assert r"line & 0.2 (=) & \textbf{0.1 (=)} & 0.6 (=)" in second
    assert "3 runs of 200 evaluations, the best of all 6 methods" in second


def evolution(fun, bounds, max_evaluations, rng):
    differential_evolution(fun, bounds, maxiter=max_evaluations, tol=0, rng=rng)


def test_differential_evolution_on_bbob_with_one_worker_two_and_dask():
    import ioh
    from distributed import Client

    def bbob(number):
        make = functools.partial(ioh.get_problem, number, 1, 2)
        return f"BBOB {number}", lambda x: make()(x) - make().optimum.y, [(-5, 5)] * 2

    def study(**options):
        methods = {"DE": evolution, "random": "random"}
        problems = [bbob(1), benchmark("F7", 2)]
        return compare(methods, problems, runs=6, max_evaluations=600, **options)

    one = study(n_jobs=1)
    assert one.tests().outcome["BBOB 1", "random"] == "win" and one.runs.evaluations.max() == 600
    assert_frame_equal(study(n_jobs=2).runs, one.runs, check_exact=True)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **cluster) as client, joblib.parallel_config("dask"):
        assert_frame_equal(study().runs, one.runs, check_exact=True)
        assert all(client.run(lambda: "paperlib.experiments.comparison" in sys.modules).values())

    problem = ioh.get_problem(1, 1, 2)  # cannot be pickled
    with pytest.warns(UserWarning, match="one core"):
        small({"DE": evolution}, [("sphere", problem, [(-5, 5)] * 2)], n_jobs=2)
    assert problem.state.evaluations == 600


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
        assert study(NOTEBOOK.replace(old, old.replace("1", "2"))) == ("Computed", 11.5), old
    (tmp_path / "data.txt").write_text("2")
    assert study() == ("Computed", 11.5)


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
        env = {**os.environ, "PYTHONPATH": str(PACKAGE.parent), **env}
        command = [sys.executable, "-c", f"FILE = 'data.txt'{NOTEBOOK}{KILLED}", out]
        done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
        return done.stdout.splitlines()

    (tmp_path / "data.txt").write_text("1")
    (tmp_path / "log").touch()
    assert study("a", DIE="1") == []
    sentence, values = study("a")
    assert "6 kept from earlier" in sentence and (tmp_path / "log").stat().st_size == 12
    assert values == study("b")[1]


def test_clusterers(tmp_path, monkeypatch):
    from sklearn.cluster import DBSCAN, KMeans
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([0, 20], 20)[:, None]
    methods = {
        "k-means": KMeans,
        "scaled": lambda c: make_pipeline(StandardScaler(), KMeans(c + 3, n_init=1)),
        "one lump": DBSCAN(eps=100),
    }
    arguments = methods, [("blobs", X, ["a"] * 20 + ["b"] * 20), "iris"]
    result = compare_clusterers(*arguments, runs=8, n_jobs=1)
    assert isinstance(result, Comparison) and not list(tmp_path.iterdir())
    assert result.medians().loc["blobs", ["k-means", "one lump"]].tolist() == [1, 0]
    assert result.wins().loc["one lump"].tolist() == [2, 0, 0]
    assert result.friedman().ranks.idxmin() == "k-means"
    for word in ("Computed", "Reused"):
        again = compare_clusterers(*arguments, runs=8, n_jobs=1, out="out")
        assert again.provenance.startswith(word)
        assert_frame_equal(again.runs, result.runs, check_exact=True)


@pytest.mark.parametrize(
    ("optimizers", "options", "message"),
    [
        ({"a": "whale"}, {}, "must be one of"),
        ({"a": {"method": "woa", "kaos": 1}}, {}, "no option 'kaos'"),
        ({"a": {"iterations": 5}}, {}, "may not set iterations"),
        ({"a": "woa"}, {"max_evaluations": 10}, "at least 50"),
        ({"a": guess}, {"runs": 10**9}, "limit of 1,000,000"),
        ({"a": guess}, {"problems": [LINE, LINE]}, "its own name"),
        (["woa"], {}, "must be a dict"),
    ],
)
def test_bad_requests_are_refused(optimizers, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        small(optimizers, **options)
