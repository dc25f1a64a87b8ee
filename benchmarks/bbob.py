"""The default optimiser beside pycma and minionpy on the 24 BBOB functions."""

from time import perf_counter

import cma
import ioh
import minionpy
import numpy as np
from joblib import Parallel, delayed

from paperlib import minimize

TARGETS = np.logspace(2, -8, 51)
SIZES = (  # dimensions, evaluations, instances
    (10, 50_000, range(1, 6)),
    (2, 2_000, range(6, 11)),
    (5, 5_000, range(6, 11)),
    (5, 50_000, range(6, 9)),
    (10, 2_000, range(6, 11)),
    (10, 5_000, range(6, 11)),
    (20, 10_000, range(6, 9)),
    (20, 40_000, range(6, 11)),
    (40, 40_000, range(6, 8)),
)


def pycma(fun, bounds, max_evaluations, rng):
    options = {"bounds": [*bounds.T], "verbose": -9, "seed": int(rng.integers(1, 2**31))}
    start = lambda: rng.uniform(-4, 4, len(bounds))  # noqa: E731
    cma.fmin2(fun, start, 2, options, restarts=9)


def minion(fun, bounds, max_evaluations, rng):
    def each(X):
        return [fun(x) for x in X]

    seed, options = int(rng.integers(2**31)), {"x_tol": 0.0}
    box = [*map(tuple, bounds)]
    minionpy.LSHADE(each, box, maxevals=max_evaluations, seed=seed, options=options).optimize()


METHODS = {"auto": "auto", "pycma, restarts": pycma, "minionpy's L-SHADE": minion}


def reached(method, function, instance, dim, budget):
    problem = ioh.get_problem(function, instance, dim)
    run = {"max_evaluations": budget, "rng": [function, instance], "method": method}
    best = minimize(problem, [(-5, 5)] * dim, target=problem.optimum.y + TARGETS[-1], **run).fun
    return np.mean(best <= problem.optimum.y + TARGETS)


def shares(sizes=SIZES, n_jobs=-1):
    """The share of the 51 targets from 1e2 to 1e-8 reached on BBOB's 24 functions"""
    print(f"| Dimensions | Evaluations | Instances | {' | '.join(METHODS)} |\n{'|--:' * 6}|")
    for dim, budget, instances in sizes:
        runs = [(f, i, dim, budget) for f in range(1, 25) for i in instances]
        found = [
            np.mean(Parallel(n_jobs)(delayed(reached)(method, *run) for run in runs))
            for method in METHODS.values()
        ]
        cells = " | ".join(f"{share:.3f}" for share in found)
        print(f"| {dim} | {budget:,} | {instances[0]} to {instances[-1]} | {cells} |", flush=True)


def own_time():
    """An optimiser's time for each evaluation of Rastrigin's function, beyond the function's own"""
    print(f"| Dimensions | {' | '.join(f'{name}, µs' for name in METHODS)} |\n{'|--:' * 4}|")
    for dim in (2, 10, 40):
        problem, box, cells = ioh.get_problem(15, 1, dim), [(-5, 5)] * dim, []

        def each(method, problem=problem, box=box):
            started = perf_counter()
            spent = minimize(problem, box, method=method, max_evaluations=20_000, rng=0).nfev
            return (perf_counter() - started) / spent

        def idle(fun, bounds, max_evaluations, rng):
            for x in rng.uniform(*bounds.T, (max_evaluations, len(bounds))):
                fun(x)

        for method in METHODS.values():
            calling = min(each(idle if callable(method) else "random") for _ in range(3))
            cells.append(f"{1e6 * (min(each(method) for _ in range(3)) - calling):.2f}")
        print(f"| {dim} | {' | '.join(cells)} |")


if __name__ == "__main__":
    for section in (shares, own_time):
        print(f"\n### {section.__doc__}\n")
        section()
