"""A user's own method, objective and map; and slips, which must be errors."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numba
import numpy as np
import pytest
from scipy.optimize import differential_evolution

from paperlib import MetaheuristicFCM, benchmark, compare, minimize
from paperlib.chaos import schedule
from paperlib.compiled import rule
from paperlib.optimizers import METHODS
from paperlib.optimizers._search import evaluate, evaluate_all

BOX = [(-1, 2)] * 3


def bowl(x):
    return (x - 0.5) @ (x - 0.5)


def plain_climb(fun, bounds, max_evaluations, rng, step=0.1):
    x, lowest = bounds.mean(axis=1), np.inf
    for t in range(max_evaluations):
        y = rng.normal(x, step * (1 - t / max_evaluations) * np.ptp(bounds, axis=1))
        if (value := fun(y)) < lowest:
            x, lowest = y, value


@rule
def climb(search, X, T, step=0.1):
    for t in range(T):
        evaluate_all(search, X)
        if search.rng.random() < 0.5:
            evaluate_all(search, X)  # an occasional extra step
        for i in range(len(X)):
            for j in range(X.shape[1]):
                reach = step * (1 - t / T) * (search.upper[j] - search.lower[j])
                X[i, j] = search.best[j] + reach * search.rng.standard_normal()


@pytest.mark.parametrize("method", [plain_climb, climb, climb.py_func])
def test_one_function_is_a_method_everywhere(method):
    calls = []
    result = minimize(
        lambda x: calls.append(x) or bowl(x), BOX, method=method, iterations=100, step=0.05, rng=0
    )
    assert result.nfev == len(calls) == result.evaluations[-1] == 5000
    assert result.fun == bowl(result.x) == result.history[-1] < 1e-3

    model = MetaheuristicFCM(3, method, iterations=200, random_state=0)
    assert model.fit([[0], [1], [4], [5], [9], [10]]).objective_ < 1.5  # 6 × 0.5² if hard
    study = compare({"mine": method}, [("bowl", bowl, BOX)], runs=2, max_evaluations=999, n_jobs=1)
    assert study.runs.evaluations.tolist() == [999, 999] and study.runs.best.max() < 0.01


def test_a_method_that_stops_early_reports_what_it_spent():
    result = minimize(bowl, BOX, method=lambda fun, *_: [fun([x, 0.5, 0.5]) for x in (2, 9, 1, 2)])
    assert (result.nfev, result.outside, result.nit, result.fun) == (4, 1, 1, 0.25)
    assert result.improvements.tolist() == [[1, 2.25], [3, 0.25]]


def test_every_improvement_is_logged_however_many():
    values = iter(range(10_000, 0, -1))
    result = minimize(lambda x: next(values), BOX, method="random", iterations=200)
    assert result.improvements.tolist() == [[k, 10_001 - k] for k in range(1, 10_001)]


@rule
def past_the_end(search, X, T):
    for i in range(len(X) + 1):
        X[i, 0] = 0.0


@rule
def short_point(search, X, T):
    evaluate(search, X[0, 1:])


@pytest.mark.parametrize(
    ("method", "error", "cause"),
    [
        (past_the_end, IndexError, "out of bounds"),
        (short_point, ValueError, "wrong number of coordinates"),
        (lambda search, X, T: None, ValueError, "evaluated no point"),
        (lambda search, X: None, TypeError, r"\(search, X, T\)"),
        (lambda search, X, T, step: None, TypeError, "value for its option 'step'"),
        (lambda fun, *_: fun([0, 0]), ValueError, "shape"),
        (lambda fun, *_: fun([9, 9, 9]), ValueError, "no point inside"),
    ],
)
def test_a_slip_in_a_method_is_an_error(method, error, cause):
    with pytest.raises(error, match=cause):
        minimize(bowl, BOX, method=method)


def test_a_method_cannot_falsify_the_result():
    def vandal(search, X, T):
        evaluate_all(search, X)
        search.best[:] = search.upper[:] = 50.0
        evaluate(search, search.best.copy())

    result = minimize(lambda x: -x[0] + bowl(x), BOX, method=vandal, rng=0)
    assert result.fun == -result.x[0] + bowl(result.x) and result.x.max() <= 2


def test_once_the_budget_is_spent_the_run_has_finished_whatever_it_raises():
    def wrapper(fun, bounds, max_evaluations, rng):
        try:
            differential_evolution(fun, bounds, tol=0, rng=rng)
        except BaseException as error:
            raise RuntimeError("as a C++ library would") from error

    assert minimize(bowl, BOX, method=wrapper, max_evaluations=100).nfev == 100


@pytest.mark.parametrize("compile_", [lambda f: f, numba.njit], ids=["Python", "numba"])
def test_a_method_cannot_hide_the_objectives_exception(compile_):
    def fragile(x):
        if x[0] > 1:
            raise KeyError("mine")
        return x[0]

    def careless(fun, bounds, max_evaluations, rng):
        while True:
            with suppress(Exception):
                fun(rng.uniform(*bounds.T))

    for method in (careless, "woa"):
        with pytest.raises(KeyError, match="mine"):
            minimize(compile_(fragile), BOX, method=method, rng=0)


def test_threads_and_copies_are_counted():
    def threaded(fun, bounds, max_evaluations, rng):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(copy.deepcopy(fun), rng.uniform(*bounds.T, (500, 3))))

    calls = []
    result = minimize(lambda x: calls.append(x) or 0.0, BOX, method=threaded, max_evaluations=100)
    assert result.nfev == len(calls) == 100


@pytest.mark.filterwarnings("ignore:.*fork")
def test_other_processes_are_refused():
    def forking(fun, bounds, max_evaluations, rng):
        fun([0, 0, 0])
        child = multiprocessing.get_context("fork").Process(target=fun, args=([0, 0, 0],))
        child.start()
        child.join()

    for method in [lambda fun, *_: pickle.dumps(fun)] + [forking] * hasattr(os, "fork"):
        with pytest.raises(RuntimeError, match="another process"):
            minimize(bowl, BOX, method=method)


@pytest.mark.parametrize("signature", [None, "float64(float64[:])"])
def test_a_numba_objective_takes_the_same_path_without_python(signature, monkeypatch):
    def largest(x):
        return np.abs(x - 1).max()

    expected = minimize(largest, BOX, method="pso", iterations=20, rng=0)
    compiled = numba.njit(signature)(largest)
    compiled(np.zeros(3))
    monkeypatch.setattr("paperlib.optimizers._run.OBJECTIVE", -1)  # Python would now not answer
    found = minimize(compiled, BOX, method="pso", iterations=20, rng=0)
    assert (found.history == expected.history).all() and found.fun > 0


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x, "one real number"),
        (lambda x, y: x[0], "cannot compile|one argument"),
        (lambda x: x.no_such_thing, "cannot compile"),
    ],
)
def test_a_bad_numba_objective_names_the_cause(function, cause):
    with pytest.raises(TypeError, match=cause):
        minimize(numba.njit(function), BOX)


@pytest.mark.parametrize("method", ["woa", "gwo", "sca"])
def test_chaos_takes_a_function_and_applies_wherever_there_is_an_a(method):
    def run(**options):
        return minimize(benchmark("F5", 4), method=method, iterations=20, rng=0, **options).fun

    logistic = run(chaos=lambda x: 4 * x * (1 - x))
    assert logistic == run(chaos="logistic") == run(schedule=schedule(20, "logistic")) != run()
    assert run(chaos="sine", mixing="replaced") == run(
        schedule=schedule(20, "sine", True, "replaced")
    )


def test_a_rule_that_takes_a_is_given_the_schedule():
    seen = []

    def mine(search, X, T, a):
        seen.extend(a)
        evaluate_all(search, X)

    minimize(bowl, BOX, method=mine, iterations=2, chaos="logistic")
    assert seen == pytest.approx([2.035, 1.021])


def test_everything_runs_as_python_for_a_debugger():
    script = """
import sys, paperlib
from paperlib.optimizers import METHODS
stepped = set()
sys.settrace(lambda frame, *_: stepped.add(frame.f_code.co_name))
f = paperlib.benchmark("F10", 3, shift=1, rotation=0)
for method in METHODS:
    print(paperlib.minimize(f, method=method, population=6, iterations=4, rng=0).fun)
X = paperlib.load_dataset("iris").data[::5]
sys.settrace(None)
print(paperlib.KernelFuzzyCMeans(2, m=1.7, swaps=1, random_state=0).fit(X).objective_)
print(paperlib.MetaheuristicFCM(2, "woa", iterations=2, random_state=0).fit(X).objective_)
assert bool(int(sys.argv[1])) == ({"spiral", "teacher_step", "ackley"} <= stepped)
"""

    def values(interpreted):
        env = os.environ | {"NUMBA_DISABLE_JIT": interpreted}
        command = [sys.executable, "-c", script, interpreted]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [*map(float, done.stdout.split())]

    stepped = values("1")
    assert len(stepped) == len(METHODS) + 2 and stepped == pytest.approx(values("0"))
