"""Particle swarm optimisation (Kennedy and Eberhart 1995).

The settings are those of the Yarpiz MATLAB program, by Mostapha Kalami Heris.
"""

import numpy as np

from paperlib.compiled import Array, in_place, rule
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, assign, evaluate, evaluate_all


@rule
def velocity(
    v: float, x: float, P: float, B: float, w: float, pull_P: float, pull_B: float
) -> float:
    """Keep a share w of v, and be drawn to the particle's best point P and the swarm's best B."""
    return w * v + pull_P * (P - x) + pull_B * (B - x)


@in_place
def fly(
    search: Search, x: Array, v: Array, P: Array, w: float, c1: float, c2: float, U: Array
) -> None:
    """Move at `velocity`, at most a tenth of the range. A coordinate that hits a wall bounces."""
    lower, upper, B, dim = search.lower, search.upper, search.best, len(x)
    for j in range(dim):
        v[j] = velocity(v[j], x[j], P[j], B[j], w, c1 * U[j], c2 * U[dim + j])
    for j in range(dim):
        limit = 0.1 * (upper[j] - lower[j])
        speed = min(max(v[j], -limit), limit)
        x[j] += speed
        v[j] = -speed if (x[j] < lower[j]) | (x[j] > upper[j]) else speed


@rule
def run(
    search: Search, X: Array, T: int, damping: float = 0.99, c1: float = 1.5, c2: float = 2.0
) -> None:
    N, dim = X.shape
    f = evaluate_all(search, X)
    P, V, w = X.copy(), np.zeros((N, dim)), 1.0
    for _ in range(T):
        U = uniform(search.rng, N, 2 * dim)
        for i in range(N):
            fly(search, X[i], V[i], P[i], w, c1, c2, U[i])
            value = evaluate(search, X[i])
            if value < f[i]:
                assign(P[i], X[i])
                f[i] = value
        w *= damping


def cost(N: int) -> tuple[int, int]:
    return N, N
