import multiprocessing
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

from paperlib import benchmark, compare, minimize
from paperlib.experiments import comparison
from paperlib.experiments.runner import checkpoints
from paperlib.experiments.targets import TARGETS, best_after, first_hits, worth_keeping
from paperlib.files import ROOT

LINE = ("line", lambda x: x[0], [(0, 1)])


def guess(fun, bounds, max_evaluations, rng):
    while True:
        with suppress(Exception):
            fun(rng.uniform(*bounds.T))


def small(optimizers, problems=(LINE,), **options):
    return compare(
        optimizers, problems, **{"runs": 3, "max_evaluations": 200, "n_jobs": 1} | options
    )


def same_runs(a, b):
    assert_frame_equal(*(one.runs.drop(columns="seconds") for one in (a, b)), check_exact=True)


def test_a_method_is_stopped_at_the_budget_though_it_catches_exceptions():
    seen = []
    problem = ("line", lambda x: seen.append(x[0]) or x[0], [(0, 1)])
    result = small({"guess": guess}, [problem], runs=1)
    (row,) = result.runs.itertuples()
    assert row.evaluations == len(seen) == 200 and row.best == min(seen)
    assert row.curve == pytest.approx(np.minimum.accumulate(seen)[result.checkpoints - 1])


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
        assert row.curve[0] == direct.improvements[0, 1] and row.curve[-1] == row.best
        assert row.x.tolist() == direct.x.tolist() and row.seconds > 0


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

    problems = [(str(i), *LINE[1:]) for i in range(400)]
    result = small({"a": once, "b": once}, problems, runs=12, max_evaluations=1)
    tests = result.tests()  # each problem is an independent trial, with its own seeds
    assert 8 <= (tests.p <= 0.05).sum() <= 31  # the 99th percentile of Binomial(400, 0.05)
    assert result.wins().values.tolist() == [[0, 400, 0]]


def test_tables_and_figures_from_known_values(tmp_path):
    level = {"my_algo 50%": 1, "_twin $^$": 1 + 1e-9, "=worse & co": 2}
    methods = {k: lambda fun, *_, x=x: fun([x]) for k, x in level.items()}
    result = small(methods, [(f"p#{i}", LINE[1], [(0, 2)]) for i in range(8)], runs=10, floor=1e-8)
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
    assert r"my\_algo 50\%" in (tmp_path / "table.tex").read_text("utf-8")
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

    def study(**options):
        methods = {"DE": evolution, "random": "random"}
        problems = [ioh.get_problem(1, 1, 2), benchmark("F7", 2)]
        return compare(methods, problems, runs=6, max_evaluations=600, **options)

    one = study(n_jobs=1)
    assert (
        one.tests().outcome["f1 Sphere i1", "random"] == "win" and one.runs.evaluations.max() == 600
    )
    assert one.medians().iloc[0, 0] == pytest.approx(one.runs.best[:6].median() - 79.48)
    same_runs(study(n_jobs=2), one)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **cluster) as client, joblib.parallel_config("dask"):
        same_runs(study(), one)
        assert all(client.run(lambda: "paperlib.experiments.comparison" in sys.modules).values())

    problem = ioh.get_problem(1, 1, 2)  # cannot be pickled
    with pytest.warns(UserWarning, match="one core"):
        small({"DE": evolution}, [("sphere", problem, [(-5, 5)] * 2)], n_jobs=2)
    assert problem.state.evaluations == 600


@pytest.mark.parametrize("kind", [RuntimeError, SystemError, SystemExit])
def test_a_run_that_spent_its_budget_has_finished_whatever_it_raises(kind):
    def wrapping(*arguments):
        try:
            guess(*arguments)
        except BaseException as stop:
            raise kind("the callback failed") from stop

    result = small({"wrapping": wrapping})
    assert result.failures.empty and set(result.runs.evaluations) == {200}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="one of the methods forks")
def test_a_method_that_evaluates_in_other_processes_cannot_win():
    def pooled(fun, bounds, max_evaluations, rng):
        fun([0.0])
        joblib.Parallel(2)(joblib.delayed(fun)(x) for x in rng.random((500, 1)))

    def forking(fun, bounds, max_evaluations, rng):
        child = multiprocessing.get_context("fork").Process(target=fun, args=([0.5],))
        child.start()
        child.join()
        fun([0.0])

    with pytest.warns(UserWarning, match="10 of 15 runs failed"):
        result = small({"guess": guess, "pooled": pooled, "forking": forking}, runs=5)
    assert result.tests().outcome.tolist() == ["win", "win"]
    assert "another process" in result.failures.error.iloc[-1]


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1, 1e12])
def test_no_verdict_depends_on_the_unit(unit):
    methods = {"guess": guess, "once": lambda fun, box, _, rng: fun(0.5 + rng.random(1) / 2)}
    result = small(methods, [("line", lambda x: unit * x[0], [(0, 1)])], runs=6)
    assert result.tests().outcome.tolist() == ["win"]
    assert result.friedman().ranks.tolist() == [1, 2]
    assert result.to_latex().count("textbf") == 1


def test_shifts_and_dimensions_of_one_benchmark_get_their_own_names():
    problems = [benchmark("F1", 2, 1), benchmark("F1", 2, -3), benchmark("F1", 3, 1)]
    two, three = (small({"r": "random"}, problems[:n], runs=1) for n in (2, 3))
    assert list(two.minima) == ["F1 shifted", "F1 shifted 2"]
    assert list(three.minima) == ["F1 shifted (2-D)", "F1 shifted 2 (2-D)", "F1 shifted (3-D)"]
    assert three.runs.best[:2].tolist() == two.runs.best.tolist()


def test_keywords_without_a_method_mean_the_default():
    (row,) = small({"a": {"population": 10}}, runs=1).runs.itertuples()
    direct = minimize(*LINE[1:], population=10, max_evaluations=200, rng=row.seed)
    assert row.improvements.tolist() == direct.improvements.tolist()


def test_a_run_with_no_feasible_point_fails():
    with pytest.warns(UserWarning, match="feasible"):
        small({"a": {"method": "random", "constraints": lambda x: 1.0}})


def test_hitting_times_expected_running_times_and_the_ecdf_by_hand(tmp_path):
    hit_at = iter([996, 4, None])

    def scripted(fun, bounds, max_evaluations, rng):
        when = next(hit_at)
        for evaluation in range(1, 1001):
            fun([0.004 if evaluation == when else 1.0])

    offset = ("offset", lambda x: 79.48 + x[0], [(0, 1)], 79.48)
    result = small({"m": scripted}, [offset], max_evaluations=500_000)
    assert result.medians().iloc[0, 0] == pytest.approx(0.004) and "0.004" in result.to_latex()
    assert result.hitting_times([2, 0.01]).values.tolist() == [[1, 996], [1, 4], [1, np.inf]]
    assert result.expected_running_times(0.01).iloc[0, 0] == (996 + 4 + 1000) / 2
    assert result.expected_running_times().iloc[0, 0] == np.inf
    figure = result.plot_ecdf([2, 0.01])
    steps = figure.axes[0].lines[0].get_xydata()
    plt.close(figure)
    assert steps.tolist() == [[1, 3 / 6], [4, 4 / 6], [996, 5 / 6], [500_000, 5 / 6]]
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "progress.csv").evaluation.tolist() == [1, 996, 1, 4, 1]
    assert pd.read_csv(tmp_path / "runs.csv").x[0] == "[0.004]"


@pytest.mark.parametrize("seed", range(5))
def test_thinning_a_long_run_moves_no_target_and_no_checkpoint(seed):
    rng, marks = np.random.default_rng(seed), checkpoints(50_000) + 1
    when = np.sort(rng.choice(50_000, 4000, replace=False)) + 1
    values = 3 + np.sort(10 ** rng.uniform(-9, 3, 4000))[::-1]
    kept = worth_keeping(np.c_[when, values], 3, 50_000)
    assert len(kept) < 120 and len(TARGETS) == 51
    assert first_hits(kept, 3, TARGETS).tolist() == [when[values - 3 <= t][0] for t in TARGETS]
    assert best_after(kept, marks).tolist() == [
        values[when <= m].min(initial=np.inf) for m in marks
    ]


SCRIPT = """
import numba, numpy as np
from paperlib import compare
from paperlib.compiled import rule
from paperlib.optimizers._search import evaluate

@rule
def halving(search, X, T):
    for t in range(T * len(X)):
        evaluate(search, np.full(1, 0.5**t))

def identity(x):
    return x[0]

compiled = numba.njit(identity)
problems = [("line", compiled, [(0, 1)])]
for runs in (2, 3):
    result = compare({"mine": halving}, problems, runs=runs, max_evaluations=50, n_jobs=2, out="o")
    print(result.provenance.split()[0], result.runs.best.tolist() == [0.5**49] * runs)
print(len(compiled.signatures))
"""


def test_a_rule_and_a_compiled_objective_from_a_script_run_in_workers(tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-W", "error::UserWarning", "mine.py"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["Computed", "True", "Resumed", "True", "0"], done.stderr


@pytest.mark.parametrize(
    ("optimizers", "options", "message"),
    [
        ({"a": "whale"}, {}, "must be one of"),
        ({"a": {"method": "woa", "kaos": 1}}, {}, "no option 'kaos'"),
        ({"a": {"iterations": 5}}, {}, "may not set iterations"),
        ({"a": "woa"}, {"max_evaluations": 10}, "at least 50"),
        ({"a": guess}, {"runs": 10**9}, "limit of 1,000,000"),
        ({"a": guess}, {"problems": [LINE, LINE]}, "its own name"),
        ({"a": guess}, {"problems": [benchmark("F1", 2, 1)] * 2}, "twice"),
        ({"a": guess}, {"problems": [(*LINE, "low")]}, "the minimum of 'line'"),
        (["woa"], {}, "must be a dict"),
    ],
)
def test_bad_requests_are_refused(optimizers, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        small(optimizers, **options)
