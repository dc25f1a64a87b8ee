"""The whale optimisation algorithm (Mirjalili and Lewis 2016), plain or chaotic."""

from math import exp

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from paperlib.chaos import schedule as chaotic_schedule
from paperlib.compiled import Array, rule
from paperlib.compiled.elementary import cos_2pi
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, evaluate_all


@rule
def encircle(x: float, target: float, A: float, C: float) -> float:
    return target - A * abs(C * target - x)


@rule
def spiral(x: float, B: float, l: float) -> float:
    return B + abs(B - x) * (exp(l) * cos_2pi(l))


@rule
def move_whales(X: Array, B: Array, a: float, progress: float, rng: Generator) -> None:
    """Move each whale in turn. B is the best point so far, and progress is t/T."""
    N, dim = X.shape
    U = uniform(rng, N, 4)
    for i in range(N):
        A, C, l, p = a * (2 * U[i, 0] - 1), 2 * U[i, 1], 1 - (2 + progress) * U[i, 2], U[i, 3]
        if p >= 0.5:
            for j in range(dim):
                X[i, j] = spiral(X[i, j], B[j], l)
        elif abs(A) < 1:
            for j in range(dim):
                X[i, j] = encircle(X[i, j], B[j], A, C)
        else:  # search: encircle a random whale, a new one for every coordinate
            donor = uniform(rng, 1, dim)
            for j in range(dim):
                X[i, j] = encircle(X[i, j], X[int(N * donor[0, j]), j], A, C)


@rule
def woa(search: Search, X: Array, a: Array) -> None:
    T = len(a)
    for t in range(T):
        evaluate_all(search, X)  # clips X to the box and updates search.best
        move_whales(X, search.best, a[t], t / T, search.rng)


def run(
    search: Search,
    X: Array,
    T: int,
    chaos: str | None = None,
    normalized: bool = True,
    schedule: ArrayLike | None = None,
) -> None:
    """`chaos` names a map; or `schedule` gives `a` itself, a value for each iteration."""
    if chaos is not None and (schedule is not None or not isinstance(chaos, str)):
        raise ValueError("give either chaos, the name of a map, or schedule, the values of a")
    a = chaotic_schedule(T, chaos, normalized) if schedule is None else np.array(schedule, float)
    if a.shape != (T,) or not np.isfinite(a).all():
        raise ValueError(f"schedule must hold {T} finite numbers, one for each iteration")
    woa(search, X, a)


def cost(N: int) -> tuple[int, int]:
    return 0, N
