"""Paper B's Table 3: WOA and its ten chaotic variants on thirteen functions."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult

from paperlib.chaos import MAPS
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, RunSeed, curve
from paperlib.optimizers import minimize
from paperlib.papers.inputs import method_of, own_function
from paperlib.problems import FUNCTIONS, Benchmark, benchmark

# The paper's own, by name: whatever is added to the package stays out of its claims.
PAPER_FUNCTIONS = tuple(f"F{k}" for k in range(1, 14))
PAPER_MAPS = (
    *("chebyshev", "circle", "gauss", "iterative", "logistic"),
    *("piecewise", "sine", "singer", "sinusoidal", "tent"),
)
VARIANTS = {"WOA": None} | {f"CWOA{k}": name for k, name in enumerate(PAPER_MAPS, start=1)}
CHAOTIC = list(VARIANTS)[1:]
GAINS = ("F1", "F2", "F3", "F5", "F6")  # where the paper finds every map significantly better


def added_variants() -> dict[str, str]:
    """A label for each map of the package that is not the paper's."""
    return {f"CWOA {name}": name for name in MAPS if name not in PAPER_MAPS}


def problem(name: str, dim: int = 30, shift: float = 0.0) -> Benchmark:
    """A function, moved by `shift` times its bound. F8's optimum is far out already, and stays."""
    return benchmark(name, dim, shift * FUNCTIONS[name].bound if shift and name != "F8" else None)


def curve_points(iterations: int) -> NDArray[np.int64]:
    """The iterations t at which a run's curve is kept."""
    return np.unique(np.linspace(0, iterations - 1, 21).astype(np.int64))


def search(f: Benchmark, case: Row, seed: int) -> OptimizeResult:
    """One run of a variant, or of any other method with the same budget."""
    label, N, T = (
        case["method"],
        round(case["population"] * case.get("whales", 1)),
        case["iterations"],
    )
    maps = VARIANTS | added_variants()
    options: Row = {
        "method": "woa",
        "chaos": maps.get(label),
        "mixing": case.get("mixing", "faded"),
    }
    if label not in maps:
        options = {"method": method_of(label)}
    return minimize(f, population=N, max_evaluations=N * T, rng=seed, **options)


def one_run(case: Row, seed: RunSeed) -> Row:
    """The best value of one run, and its curve: how far above any stated minimum it was."""
    f = problem(case["function"], case["dim"], case["shift"])
    result = search(f, case, seed.own)
    when, values = np.vstack([[0, np.inf], result.improvements]).T
    spent = case["population"] * (curve_points(case["iterations"]) + 1)
    best = values[np.searchsorted(when, spent, side="right") - 1]
    return {"best": result.fun, "curve": curve(best - (f.minimum or 0))}


def reading_run(case: Row, seed: RunSeed) -> Row:
    """A run of Table 3 under another reading, from the same seed."""
    same = seed._replace(case={"function": case["function"], "method": case["method"]})
    return {"best": search(benchmark(case["function"]), case, same.own).fun}


def table3(
    functions: Iterable[str] = PAPER_FUNCTIONS,
    runs: int = 30,
    population: int = 50,
    iterations: int = 1000,
    seed: int = 0,
    dim: int = 30,
    shift: float = 0.0,
    methods: Iterable[str] = tuple(VARIANTS),
) -> Experiment:
    """Every variant on every function, under the main reading."""
    cases = [{"function": name, "method": method} for name in functions for method in methods]
    settings = {"population": population, "iterations": iterations, "dim": dim, "shift": shift}
    return Experiment(
        "paper_b_table3", one_run, cases, runs, seed, settings, user_code=own_function
    )


EXPERIMENTS = (table3,)
