"""The sine cosine algorithm (Mirjalili 2016)."""

from numpy.random import Generator

from paperlib.compiled import Array, rule
from paperlib.compiled.elementary import cos_2pi
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, evaluate_all


@rule
def oscillate(X: Array, B: Array, a: float, rng: Generator) -> None:
    """Swing each coordinate by a sine or a cosine, in proportion to its distance from B."""
    N, dim = X.shape
    angle, weight, coin = uniform(rng, N, dim), uniform(rng, N, dim), uniform(rng, N, dim)
    for i in range(N):
        for j in range(dim):
            lag = 0.25 if coin[i, j] < 0.5 else 0.0  # a sine is a cosine a quarter turn late
            g = cos_2pi(angle[i, j] - lag)
            X[i, j] += a * g * abs(2 * weight[i, j] * B[j] - X[i, j])


@rule
def run(search: Search, X: Array, T: int, a: Array) -> None:
    evaluate_all(search, X)
    for t in range(2, T + 1):  # the program counts from 1, and so ends at a = 0
        oscillate(X, search.best, a[t] if t < T else 0.0, search.rng)
        evaluate_all(search, X)
