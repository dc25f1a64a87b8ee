"""Particle swarm optimisation (Kennedy and Eberhart 1995), with the Yarpiz program's settings."""

import numpy as np

from paperlib.compiled import Array, in_place, rule
from paperlib.compiled.lanes import WIDTH, below, least, load, most, store
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, assign, evaluate, evaluate_all


@rule
def velocity(
    v: float, x: float, P: float, B: float, w: float, pull_P: float, pull_B: float
) -> float:
    """Keep a share w of v, and be drawn to the particle's best point P and the swarm's best B."""
    return w * v + pull_P * (P - x) + pull_B * (B - x)


@in_place
def _fly(
    search: Search, x: Array, v: Array, P: Array, w: float, c1: float, c2: float, U: Array
) -> None:
    """Move at `velocity`, at most a tenth of the range. A coordinate that hits a wall bounces."""
    for j in range(0, len(x), WIDTH):
        lower, upper, at = load(search.lower, (j,)), load(search.upper, (j,)), load(x, (j,))
        pull_P, pull_B = c1 * load(U, (j,)), c2 * load(U, (len(x) + j,))
        speed = velocity(
            load(v, (j,)), at, load(P, (j,)), load(search.best, (j,)), w, pull_P, pull_B
        )
        speed = least(most(speed, 0.1 * (lower - upper)), 0.1 * (upper - lower))
        at = at + speed
        store(x, (j,), at)
        store(v, (j,), speed * (1.0 - 2.0 * (below(at, lower) + below(upper, at))))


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
            _fly(search, X[i], V[i], P[i], w, c1, c2, U[i])
            value = evaluate(search, X[i])
            if value < f[i]:
                assign(P[i], X[i])
                f[i] = value
        w *= damping


def cost(N: int) -> tuple[int, int]:
    return N, N
