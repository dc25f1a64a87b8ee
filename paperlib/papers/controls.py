"""The controls that the papers lack: placebos for chaos, moved optima and moved data."""

import warnings
from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.optimize import differential_evolution
from sklearn.exceptions import ConvergenceWarning

from paperlib.chaos import chaotic_map, schedule
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.hybrid import MetaheuristicFCM
from paperlib.compiled import Array
from paperlib.datasets import load_dataset
from paperlib.experiments.controls import PLACEBOS, placebo, scattered
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, RunSeed
from paperlib.optimizers import minimize
from paperlib.papers.paper_b_functions.protocol import CHAOTIC, GAINS, PAPER_FUNCTIONS, VARIANTS
from paperlib.papers.paper_b_functions.readings import READINGS
from paperlib.problems import FUNCTIONS, Benchmark, benchmark

OPTIMIZERS = ("woa", "gwo", "sca", "tlbo", "pso", "ga")


def arm_schedule(arm: str, T: int, rng: Generator) -> Array:
    """WOA's `a` under a variant, an unnormalised one such as "CWOA5*", or a placebo for CWOA5."""
    if arm not in PLACEBOS:
        return schedule(T, VARIANTS[arm.rstrip("*")], normalized=not arm.endswith("*"))
    return schedule(T, placebo(arm, chaotic_map("logistic", T, normalized=True), rng))


def placed(name: str, optimum: str, rng: Generator) -> Benchmark:
    """A function "plain", "shifted" by a tenth of its range, or "scattered" to a random place."""
    bound = FUNCTIONS[name].bound
    shifts = {
        "plain": None,
        "shifted": 0.2 * bound,
        "scattered": scattered(bound, 30, rng),
    }
    return benchmark(name, shift=shifts[optimum])


def evolve(f: Benchmark, N: int, T: int, rng: Generator) -> float:
    """The best of N·T evaluations by SciPy's differential evolution, with no polishing."""
    return differential_evolution(
        lambda points: [f(x, rng) for x in points.T],
        f.bounds,
        init=rng.uniform(-1, 1, (N, f.dim)) * f.definition.bound,
        maxiter=T - 1,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    ).fun


def function_run(case: Row, seed: RunSeed) -> Row:
    """The best value that a method finds in at most population × iterations evaluations."""
    method, N, T = case["method"], case["population"], case["iterations"]
    rng = np.random.Generator(np.random.SFC64(seed.own))
    f = placed(case["function"], case["optimum"], rng)
    if method == "de":
        return {"best": evolve(f, N, T, rng)}
    options: Row = {"method": method}
    if method.rstrip("*") in (*VARIANTS, *PLACEBOS):
        options = {"method": "woa", "schedule": arm_schedule(method, T, rng)}
    return {"best": minimize(f, population=N, max_evaluations=N * T, rng=rng, **options).fun}


def twin_run(case: Row, seed: RunSeed) -> Row:
    """The best value of a variant's twin, which takes the same terms in a random order."""
    N, T = case["population"], case["iterations"]
    rng = np.random.Generator(np.random.SFC64(seed.own))
    terms = placebo("shuffled", chaotic_map(str(VARIANTS[case["method"]]), T, normalized=True), rng)
    options: Row = {"method": "woa", "schedule": schedule(T, terms, mixing=case["mixing"])}
    result = minimize(benchmark(case["function"]), population=N, iterations=T, rng=rng, **options)
    return {"best": result.fun}


def origin_run(case: Row, seed: RunSeed) -> Row:
    """The J that a hybrid reaches when the same data are moved, which leaves J's minimum alone."""
    dataset, N = load_dataset(case["dataset"]), case["population"]
    X, c = dataset.data, len(np.unique(dataset.target))
    X = X + {"centred": -X.mean(axis=0), "raw": 0, "far": 100}[case["origin"]]
    if case["method"] == "fcm":
        model = FuzzyCMeans(c, m=2, swaps=0, init="random", random_state=seed.own)
        return {"objective": model.fit(X).objective_}
    budget = {"population": N, "max_evaluations": N * case["iterations"]}
    hybrid = MetaheuristicFCM(c, case["method"], random_state=seed.own, **budget)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # J tells
        return {"objective": hybrid.fit(X).objective_}


def _cases(**levels: Iterable[object]) -> list[Row]:
    return [dict(zip(levels, case, strict=True)) for case in product(*levels.values())]


def _on_functions(name: str, cases: list[Row], runs: int, seed: int, **settings: int) -> Experiment:
    return Experiment(f"controls_{name}", function_run, cases, runs, seed, settings)


def _moves(*methods: str) -> list[Row]:
    movable = [name for name in PAPER_FUNCTIONS if name != "F8"]  # F8's optimum is far out already
    return [
        *_cases(function=PAPER_FUNCTIONS, optimum=["plain"], method=methods),
        *_cases(function=movable, optimum=["shifted"], method=methods),
        *_cases(function=["F1"], optimum=["scattered"], method=methods),
    ]


def placebos(
    runs: int = 500, population: int = 50, iterations: int = 1000, seed: int = 0
) -> Experiment:
    """WOA, the logistic map and its placebos, and the two variants that Paper B finds best."""
    arms = ["WOA", "CWOA4", "CWOA8", "CWOA5", *PLACEBOS]
    cases = _cases(function=GAINS, optimum=["plain"], method=arms)
    cases += _cases(function=["F1", "F5"], optimum=["plain"], method=["CWOA5*"])
    return _on_functions(
        "placebos", cases, runs, seed, population=population, iterations=iterations
    )


def twins(
    runs: int = 30, population: int = 50, iterations: int = 1000, seed: int = 0
) -> Experiment:
    """A shuffled twin for each of Paper B's significant gains, under each schedule."""
    mixings = [reading.value for reading in READINGS["schedule"]]
    cases = _cases(function=GAINS, method=CHAOTIC, mixing=mixings)
    cases += _cases(function=["F7"], method=["CWOA4"], mixing=mixings)
    settings = {"population": population, "iterations": iterations}
    return Experiment("controls_twins", twin_run, cases, runs, seed, settings)


def shifts(
    runs: int = 20, population: int = 50, iterations: int = 1000, seed: int = 0
) -> Experiment:
    """The quick optimisers, with the optimum in its usual place and moved."""
    cases = _moves("CWOA4", "CWOA8", *OPTIMIZERS, "random")
    return _on_functions("shifts", cases, runs, seed, population=population, iterations=iterations)


def slow_shifts(
    runs: int = 8, population: int = 50, iterations: int = 1000, seed: int = 0
) -> Experiment:
    """The same for ALO and differential evolution, whose runs cost some thirty times as much."""
    cases = _moves("alo", "de")
    return _on_functions("slow", cases, runs, seed, population=population, iterations=iterations)


def populations(runs: int = 100, iterations: int = 1000, seed: int = 0) -> Experiment:
    """Plain WOA with the 50 whales that Paper B states, and with fewer."""
    cases = _cases(
        function=PAPER_FUNCTIONS, optimum=["plain"], method=["WOA"], population=[20, 30, 50]
    )
    return _on_functions("populations", cases, runs, seed, iterations=iterations)


def origins(
    runs: int = 15, population: int = 50, iterations: int = 1000, seed: int = 0
) -> Experiment:
    """Plain FCM and the hybrids on two data sets: centred, raw, and with 100 added."""
    data = {name: load_dataset(name).data for name in ("iris", "seeds")}
    methods = [*OPTIMIZERS, "alo", "fcm"]
    cases = _cases(dataset=data, origin=["centred", "raw", "far"], method=methods)
    settings = {"population": population, "iterations": iterations}
    return Experiment("controls_origins", origin_run, cases, runs, seed, settings, data)


EXPERIMENTS = (placebos, twins, shifts, slow_shifts, populations, origins)
