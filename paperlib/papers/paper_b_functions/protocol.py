"""Paper B's Table 3: WOA and its ten chaotic variants on thirteen functions."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from paperlib.chaos import MAPS
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, RunSeed, curve
from paperlib.optimizers import minimize
from paperlib.problems import FUNCTIONS, benchmark

VARIANTS = {"WOA": None} | {f"CWOA{k}": name for k, name in enumerate(MAPS, start=1)}


def curve_points(iterations: int) -> NDArray[np.int64]:
    """The iterations t at which a run's curve is kept."""
    return np.unique(np.linspace(0, iterations - 1, 21).astype(np.int64))


def one_run(case: Row, seed: RunSeed) -> Row:
    """The best value of one run, and its curve of errors: how far above the minimum it was."""
    f, N, T = benchmark(case["function"]), case["population"], case["iterations"]
    chaos = VARIANTS[case["method"]]
    result = minimize(f, method="woa", population=N, iterations=T, chaos=chaos, rng=seed.own)
    return {"best": result.fun, "curve": curve(result.history[curve_points(T)] - f.minimum)}


def table3(
    functions: Iterable[str] = tuple(FUNCTIONS),
    runs: int = 30,
    population: int = 50,
    iterations: int = 1000,
    seed: int = 0,
) -> Experiment:
    """Every variant on every function, in 30 dimensions."""
    cases = [{"function": name, "method": method} for name in functions for method in VARIANTS]
    settings = {"optimizer": "woa", "population": population, "iterations": iterations}
    return Experiment("paper_b_table3", one_run, cases, runs, seed, settings)


EXPERIMENTS = (table3,)
