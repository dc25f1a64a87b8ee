"""A real-coded genetic algorithm.

The settings are those of the Yarpiz MATLAB program, by Mostapha Kalami Heris.
"""

import numpy as np
from numpy.random import Generator

from paperlib.compiled import Array, rule
from paperlib.optimizers._draws import distinct, uniform
from paperlib.optimizers._search import Search, assign, evaluate_all, fittest


@rule
def crossover(X: Array, pairs: int, rng: Generator) -> Array:
    """Pairs of children, which blend two parents gene by gene. X is sorted, best first."""
    N, dim = X.shape
    tournaments = distinct(uniform(rng, 2 * pairs, 3), N)
    U, children = uniform(rng, pairs, dim), np.empty((2 * pairs, dim))
    for i in range(pairs):
        x, y = tournaments[2 * i].min(), tournaments[2 * i + 1].min()  # the winners
        for j in range(dim):
            alpha = -0.4 + 1.8 * U[i, j]
            children[2 * i, j] = alpha * X[x, j] + (1 - alpha) * X[y, j]
            children[2 * i + 1, j] = alpha * X[y, j] + (1 - alpha) * X[x, j]
    return children


@rule
def mutation(X: Array, count: int, lower: Array, upper: Array, rng: Generator) -> Array:
    """Copies of random members, with normal noise on a tenth of their genes."""
    N, dim = X.shape
    genes = distinct(uniform(rng, count, (dim + 9) // 10), dim)
    U, mutants = uniform(rng, count, 1), np.empty((count, dim))
    for i in range(count):
        assign(mutants[i], X[int(N * U[i, 0])])
        for j in genes[i]:
            mutants[i, j] += 0.1 * (upper[j] - lower[j]) * rng.standard_normal()
    return mutants


@rule
def offspring(N: int) -> tuple[int, int]:
    """The pairs of children, 0.7N/2, and the mutants, 0.3N, with halves rounded up."""
    return (7 * N + 10) // 20, (3 * N + 5) // 10


@rule
def run(search: Search, X: Array, T: int) -> None:
    N = len(X)
    pairs, count = offspring(N)
    f = evaluate_all(search, X)
    X, f = fittest(X, f, X[:0], f[:0], N)
    for _ in range(T):
        children = crossover(X, pairs, search.rng)
        mutants = mutation(X, count, search.lower, search.upper, search.rng)
        X, f = fittest(X, f, children, evaluate_all(search, children), N)
        X, f = fittest(X, f, mutants, evaluate_all(search, mutants), N)


def cost(N: int) -> tuple[int, int]:
    pairs, mutants = offspring(N)
    return N, 2 * pairs + mutants
