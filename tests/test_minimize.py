import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from paperlib import benchmark, minimize
from paperlib.chaos import schedule
from paperlib.optimizers import METHODS
from paperlib.optimizers.woa import move_whales

SAMPLES = json.loads(Path(__file__).with_name("reference").joinpath("optimizers.json").read_text())
SAMPLES = SAMPLES["samples"]
LEVEL = 0.01 / 28  # Bonferroni, over seven methods and four functions
BOX = [(-1, 2)] * 3


@pytest.mark.parametrize("method", SAMPLES)
def test_results_are_distributed_as_the_original_programs(method):
    for name, theirs in SAMPLES[method].items():
        f = benchmark(name, 10)
        ours = [
            minimize(f, method=method, population=20, iterations=100, rng=seed).fun
            for seed in range(200)
        ]
        assert mannwhitneyu(ours, theirs).pvalue > LEVEL, name


def test_that_comparison_rejects_a_greedy_woa():
    def greedy(rng):
        X = rng.uniform(-100, 100, (20, 10))
        for t in range(99):
            f, moved = (X**2).sum(axis=1), X.copy()
            move_whales(moved, X[f.argmin()], 2 - t / 50, t / 100, rng)
            moved = moved.clip(-100, 100)
            X = np.where(((moved**2).sum(axis=1) < f)[:, None], moved, X)
        return (X**2).sum(axis=1).min()

    results = [greedy(np.random.default_rng(seed)) for seed in range(200)]
    assert mannwhitneyu(results, SAMPLES["woa"]["F1"]).pvalue < LEVEL


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    box=st.lists(st.tuples(st.floats(-1e3, 1e3), st.floats(0, 1e3)), min_size=1, max_size=40),
    N=st.integers(3, 12),
    budget=st.integers(40, 300),
    seed=st.integers(0, 2**32),
)
def test_bounds_budget_and_bookkeeping(method, box, N, budget, seed):
    box, points, values = np.cumsum(box, axis=1), [], []

    def fun(x):
        points.append(x)
        values.append(np.sin(x).sum())
        return values[-1]

    result = minimize(fun, box, method=method, population=N, max_evaluations=budget, rng=seed)
    assert ((box[:, 0] <= points) & (points <= box[:, 1])).all()
    assert budget - 2 * N < result.nfev == len(points) == result.evaluations[-1] <= budget
    assert result.fun == min(values) == np.sin(result.x).sum()
    assert len(result.history) == result.nit
    assert (result.history == np.minimum.accumulate(values)[result.evaluations - 1]).all()


@pytest.mark.parametrize(
    ("method", "count"), [("woa", 350), ("alo", 350), ("tlbo", 750), ("pso", 400), ("ga", 407)]
)
def test_evaluation_counts(method, count):  # GA: 50 + 7·(36 children + 15 mutants)
    assert minimize(benchmark("F1"), method=method, iterations=7).nfev == count


@pytest.mark.parametrize("method", METHODS)
def test_python_and_compiled_objectives_take_the_same_path(method):
    f = benchmark("F4", 5, shift=3)
    compiled = minimize(f, method=method, iterations=20, rng=1)
    plain = minimize(lambda x: abs(x - 3).max(), f.bounds, method=method, iterations=20, rng=1)
    assert (compiled.history == plain.history).all() and (compiled.x == plain.x).all()


@pytest.mark.parametrize("method", METHODS)
def test_nan_ranks_worst(method):
    run = lambda fun: minimize(fun, BOX, method=method, iterations=30, rng=0)  # noqa: E731
    assert run(lambda x: x @ x if x[0] < 0 else np.nan).fun < 0.2
    assert run(lambda x: np.inf if x[0] < 0 else np.nan).x[0] < 0
    with pytest.raises(ValueError, match="NaN at all"):
        run(lambda x: np.nan)


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), InterruptedError()])
def test_an_objectives_exception_reaches_the_caller_at_once(error):
    calls = []

    def fun(x):
        calls.append(x)
        if len(calls) == 70:
            raise error
        return 1

    with pytest.raises(type(error)) as caught:
        minimize(fun, BOX)
    assert caught.value is error and len(calls) == 70


def test_an_objective_may_change_its_argument_or_call_minimize():
    def fun(x):
        value = x @ x + 0 * minimize(np.sum, BOX, population=3, iterations=1).fun
        x[:] = 99
        return np.array([value])

    result = minimize(fun, BOX, population=5, iterations=5, rng=0)
    assert result.fun == result.x @ result.x


def test_seeds_decide_everything_and_global_state_is_untouched():
    before = np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
    a, b, c, _ = (minimize(benchmark("F7"), iterations=9, rng=s) for s in (1, 1, 2, None))
    assert a.fun == b.fun != c.fun
    assert 0 < a.fun - np.arange(1, 31) @ a.x**4 < 1  # F7's noise
    assert before == (np.random.get_state()[1].tolist(), random.getstate())  # noqa: NPY002


def test_chaos_is_only_a_schedule():
    def run(**options):
        return minimize(benchmark("F1"), method="woa", max_evaluations=1030, rng=0, **options).fun

    assert run(chaos="Tent") == run(schedule=schedule(20, "tent")) != run()
    assert run(chaos="tent", normalized=False) == run(schedule=schedule(20, "tent", False))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"bounds": None}, "bounds is needed"),
        ({"bounds": [1, 2]}, "pairs"),
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\]"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"method": "whale"}, "alo, auto, cmaes"),
        ({"population": 10**9}, "limit of 1,000,000"),
        ({"population": 2.5}, "whole number"),
        ({"iterations": 10**6, "method": "alo"}, "limit of 100,000"),
        ({"max_evaluations": 149, "method": "tlbo"}, "at least 150"),
        ({"method": "pso", "chaos": "tent"}, "no option 'chaos'"),
        ({"chaos": "lorenz"}, "logistic"),
        ({"normalized": "false"}, "True or False"),
        ({"init": [[0, 0, 0]]}, "50 × 3"),
        ({"rng": -1}, "rng"),
        ({"fun": lambda x: x}, "one real number"),
        ({"fun": lambda x: None}, "one real number"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        minimize(**{"fun": np.sum, "bounds": BOX} | arguments)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "call",
    [
        "minimize(benchmark('F1', 1000), iterations=T)",
        "FuzzyCMeans(9, m=2, swaps=0, tol=0, max_iter=T).fit(X)",
    ],
)
def test_ctrl_c_stops_compiled_code(call):
    script = f"""
import signal, numpy
from paperlib import FuzzyCMeans, benchmark, minimize
signal.signal(signal.SIGINT, signal.default_int_handler)
X = numpy.random.default_rng(0).random((300_000, 3))
for T in (1, 10**7):
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped")
    print("warm", flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0].split() == [b"stopped", b"warm"]
        finally:
            child.kill()
