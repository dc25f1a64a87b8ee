"""The grey wolf optimiser (Mirjalili, Mirjalili and Lewis 2014)."""

from numpy.random import Generator

from paperlib.compiled import Array, rule
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, assign, evaluate_all, fittest


@rule
def move_wolves(X: Array, leaders: Array, a: float, rng: Generator) -> None:
    """Move each wolf to the mean of three points, one near each leader."""
    N, dim = X.shape
    for i in range(N):
        U = uniform(rng, 6, dim)
        for j in range(dim):
            total = 0.0
            for k in range(3):
                A, C, L = a * (2 * U[k, j] - 1), 2 * U[3 + k, j], leaders[k, j]
                total += L - A * abs(C * L - X[i, j])
            X[i, j] = total / 3


@rule
def update_leaders(leaders: Array, scores: Array, X: Array, f: Array) -> None:
    """A wolf replaces the first leader that it beats, unless it ties with one before that."""
    for i in range(len(X)):
        for k in range(3):
            if f[i] < scores[k] and (k == 0 or f[i] > scores[k - 1]):
                assign(leaders[k], X[i])  # the old leader is dropped, not demoted
                scores[k] = f[i]


@rule
def run(search: Search, X: Array, T: int, a: Array) -> None:
    f = evaluate_all(search, X)
    leaders, scores = fittest(X, f, X[:0], f[:0], 3)
    for t in range(T - 1):
        move_wolves(X, leaders, a[t], search.rng)
        update_leaders(leaders, scores, X, evaluate_all(search, X))
