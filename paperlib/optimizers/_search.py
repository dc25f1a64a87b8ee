"""What a compiled method works with: the box, the best point, and `evaluate`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperlib.compiled import Array, in_place, kernel, rule
from paperlib.optimizers._books import assign, score


class Search(NamedTuple):
    """One run, as its method sees it."""

    lower: Array
    upper: Array
    best: Array  # the best point so far
    rng: np.random.Generator
    books: Any  # for `evaluate`


@in_place
def evaluate(search: Search, x: Array) -> float:
    """Clip x to the box, in place, and return a value to rank it by. Lower is better.

    Once the budget is spent, this ends the run instead.
    """
    return score(search.books, x)


@kernel
def evaluate_all(search: Search, X: Array) -> Array:
    """`evaluate` each row."""
    f = np.empty(len(X))
    _evaluate_rows(search, X, f)
    return f


@in_place
def _evaluate_rows(search: Search, X: Array, f: Array) -> None:
    for i in range(len(X)):
        f[i] = evaluate(search, X[i])


@in_place
def remaining(search: Search) -> int:
    """The evaluations that are left of the budget."""
    tally = search.books.tally[0]
    return tally.budget - tally.spent


@kernel
def ranking(f: Array) -> NDArray[np.int64]:
    """The positions of the values, from the lowest to the highest. Ties keep their order."""
    n = len(f)
    order, merged, run = np.arange(n), np.arange(n), 1
    while run < n:  # a merge sort, since numba takes a second to compile NumPy's
        for start in range(0, n, 2 * run):
            middle, end = min(start + run, n), min(start + 2 * run, n)
            i, j = start, middle
            for k in range(start, end):
                if j < end and (i == middle or f[order[j]] < f[order[i]]):
                    merged[k], j = order[j], j + 1
                else:
                    merged[k], i = order[i], i + 1
        order, merged, run = merged, order, 2 * run
    return order


@kernel
def fittest(X: Array, f: Array, Y: Array, g: Array, count: int) -> tuple[Array, Array]:
    """The best `count` rows of X and Y, and their values in rising order. X wins a tie."""
    n = len(f)
    if len(X) != n or len(Y) != len(g) or count > n + len(g):
        raise ValueError("fittest needs a value for each row, and at least `count` rows")
    values = np.empty(n + len(g))
    assign(values[:n], f)
    assign(values[n:], g)
    order = ranking(values)
    rows, kept = np.empty((count, X.shape[1])), np.empty(count)
    for i in range(count):
        assign(rows[i], X[order[i]] if order[i] < n else Y[order[i] - n])
        kept[i] = values[order[i]]
    return rows, kept


@rule
def settled(best: float, worst: float, record: float) -> bool:
    """Do a population's values agree to rounding, or so well that it will not beat `record`?"""
    return worst - best <= max(1e-13 * abs(best), 1e-2 * (best - record))
