"""The whale optimisation algorithm (Mirjalili and Lewis 2016), plain or chaotic."""

from math import exp

from numpy.random import Generator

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
def run(search: Search, X: Array, T: int, a: Array) -> None:
    for t in range(T):
        evaluate_all(search, X)  # clips X to the box and updates search.best
        move_whales(X, search.best, a[t], t / T, search.rng)
