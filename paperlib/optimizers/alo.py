"""The ant lion optimiser (Mirjalili 2015)."""

import numpy as np
from numpy.typing import NDArray

from paperlib.compiled import Array, rule
from paperlib.optimizers._draws import uniform, walk_fractions
from paperlib.optimizers._search import Search, evaluate_all, fittest

MAX_ITERATIONS = 100_000  # every walk has T steps, so the time grows as T²


@rule
def shrinkage(s: float) -> float:
    """The ratio I by which the traps have shrunk, a share s of the way through the run."""
    w = 2 + (s > 0.5) + (s > 0.75) + (s > 0.9) + (s > 0.95)
    return 1 + 10.0**w * s if s > 0.1 else 1.0


@rule
def roulette(f: Array, U: Array) -> NDArray[np.int64]:
    """For each uniform draw, an antlion, with chance in proportion to 1/f. f is sorted."""
    if not 0 < f[0] < np.inf:
        return np.zeros(len(U), np.int64)  # 1/f is no chance: take the best
    wheel = np.cumsum(f[0] / f)
    return np.searchsorted(wheel, U * wheel[-1])


@rule
def move_ants(search: Search, antlions: Array, f: Array, t: int, T: int) -> Array:
    """Each ant is the mean of two random walks: around a chosen antlion, and around the best."""
    N, dim = antlions.shape
    ants, I = np.zeros((N, dim)), shrinkage((t + 1) / T)
    chosen = roulette(f, uniform(search.rng, 1, N)[0])
    for around_best in (False, True):
        U, W = uniform(search.rng, N, 2), walk_fractions(search.rng, N, dim, t, T)
        for i in range(N):
            z = search.best if around_best else antlions[chosen[i]]
            sign_c, sign_d = np.copysign(1, U[i, 0] - 0.5), np.copysign(1, U[i, 1] - 0.5)
            for j in range(dim):
                c, d = z[j] + sign_c * search.lower[j] / I, z[j] + sign_d * search.upper[j] / I
                ants[i, j] += (c + (d - c) * W[i, j]) / 2
    return ants


@rule
def run(search: Search, X: Array, T: int) -> None:
    f = evaluate_all(search, X)
    antlions, f = fittest(X, f, X[:0], f[:0], len(X))
    for t in range(1, T):
        ants = move_ants(search, antlions, f, t, T)
        antlions, f = fittest(antlions, f, ants, evaluate_all(search, ants), len(X))
