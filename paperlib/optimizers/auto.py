"""The default method: CMA-ES and L-SHADE in turn, since each solves what the other cannot.

Neither uses the origin, so moving a problem does not change how well it is solved.
"""

import numpy as np

from paperlib.compiled import Array
from paperlib.optimizers import cmaes, lshade
from paperlib.optimizers._search import Search, evaluate_all, remaining

HASTE = 1.5  # a small CMA-ES learns its shape this much faster than Hansen's cautious default
SIGMA = 0.2  # a wide search's first steps, as a share of the box


def run(search: Search, X: Array, T: int, x0: Array | None = None) -> None:
    dim, lower, upper, rng = X.shape[1], search.lower, search.upper, search.rng
    f = evaluate_all(search, X)
    record, usual = f.min(), cmaes.usual_size(dim)
    reserve = min(remaining(search) // 50, 200 * dim)

    def descend(mean: Array, sigma: float, size: int, most: float = np.inf) -> None:
        nonlocal record
        budget = int(min(remaining(search) - reserve, most))
        rates = cmaes.rates(dim, size, HASTE if size == usual else 1.0)
        record = min(record, cmaes.descend(search, mean, sigma, rates, budget, record))

    # 1. A small CMA-ES is the quickest way down a single valley, however narrow and slanted.
    # If that takes far longer than learning a shape does, it is crawling along a constraint.
    enough = max(remaining(search) / 5, 200 * dim**2)
    if x0 is not None:
        descend(x0.copy(), 1e-3, usual, enough)  # short steps, to stay in the user's own valley
    descend(X[np.argsort(f)[: 1 + len(X) // 5]].mean(axis=0), SIGMA, usual, enough)

    # 2. L-SHADE suits coordinates that can be improved apart, constraints and whole numbers.
    # The fewer the dimensions, the stronger it is.
    budget = int(min(0.4 + 1 / dim, 0.9) * remaining(search))
    X = rng.uniform(lower, upper, (np.clip(budget // (40 * dim), 10, 18 * dim), dim))
    record = min(record, lshade.evolve(search, X, evaluate_all(search, X), budget, record))

    # 3. A large CMA-ES sees the trend under many dips. Small ones find basins that have no trend.
    generations = min(30 * dim, 300)
    while (before := remaining(search)) > reserve:
        size = np.clip((before - reserve) // generations, usual, 64 * usual)
        descend(lower + (upper - lower) * rng.uniform(0.2, 0.8, dim), SIGMA, size)
        after = remaining(search)
        while remaining(search) > max(reserve, after - 0.3 * (before - after)):
            descend(rng.uniform(lower, upper), SIGMA * 10 ** rng.uniform(-1.5, 0), usual)

    # 4. The reserve polishes the best point.
    reserve = 0
    while remaining(search):
        descend(search.best.copy(), 1e-4, usual)
