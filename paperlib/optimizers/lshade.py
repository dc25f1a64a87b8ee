"""L-SHADE (Tanabe and Fukunaga 2014): differential evolution that learns its own settings.

It remembers which scale factors F and crossover rates CR have succeeded, and its population
shrinks in a straight line from N members to four.
"""

from math import pi, tan

import numpy as np
from numpy.random import Generator

from paperlib.compiled import Array, rule
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, assign, evaluate_all, fittest, remaining, settled

MEMORY = 6  # generations whose successful settings are remembered
ELITE = 0.11  # the share of the population that mutants are drawn toward
ARCHIVE = 2.6  # replaced members kept, as a multiple of the population
SMALLEST = 4


@rule
def mutant(x: float, elite: float, y: float, z: float, F: float) -> float:
    """Step toward one of the best members, and along the difference of two random ones."""
    return x + F * (elite - x) + F * (y - z)


@rule
def lehmer_mean(values: Array, gains: Array) -> float:
    """Σ gain·value² / Σ gain·value, a mean that leans toward large values."""
    squares = total = 0.0
    for i in range(len(values)):
        squares += gains[i] * values[i] ** 2
        total += gains[i] * values[i]
    return squares / total if total else 0.0


@rule
def draw_settings(memory: Array, N: int, rng: Generator) -> tuple[Array, Array]:
    """F and CR for each member: Cauchy and normal noise on a remembered pair."""
    F, CR = np.zeros(N), np.empty(N)
    for i in range(N):
        k = int(MEMORY * rng.random())
        while F[i] <= 0:
            F[i] = min(memory[k, 0] + 0.1 * tan(pi * (rng.random() - 0.5)), 1.0)
        CR[i] = memory[k, 1] + 0.1 * rng.standard_normal() if memory[k, 1] else 0.0
        CR[i] = min(max(CR[i], 0.0), 1.0)
    return F, CR


@rule
def trials(search: Search, X: Array, archive: Array, F: Array, CR: Array) -> Array:
    """Each member, with a share CR of its coordinates mutated. X is sorted, best first."""
    N, dim = X.shape
    lower, upper, rng = search.lower, search.upper, search.rng
    Y, U = np.empty((N, dim)), uniform(rng, N, dim)
    for i in range(N):
        elite = int(max(2.0, np.rint(ELITE * N)) * rng.random())
        y = z = (i + 1 + int((N - 1) * rng.random())) % N  # anyone but i
        while z in (i, y):
            z = int((N + len(archive)) * rng.random())
        other = X[z] if z < N else archive[z - N]
        U[i, int(dim * rng.random())] = -1.0  # at least one coordinate changes
        for j in range(dim):
            x = X[i, j]
            v = mutant(x, X[elite, j], X[y, j], other[j], F[i])
            v = (x + lower[j]) / 2 if v < lower[j] else (x + upper[j]) / 2 if v > upper[j] else v
            Y[i, j] = v if U[i, j] < CR[i] else x
    return Y


@rule
def evolve(search: Search, X: Array, f: Array, budget: int, record: float) -> float:
    """Improve the population X, whose values are f, until it settles or has spent `budget`."""
    start, end = len(X), remaining(search) - budget
    memory, slot = np.full((MEMORY, 2), 0.5), 0
    archive, stored = np.empty((int(ARCHIVE * start) + 1, X.shape[1])), 0
    while remaining(search) > end:
        left = (remaining(search) - end) / budget
        N = min(int(SMALLEST + (start - SMALLEST) * left + 0.5), len(X))
        X, f = fittest(X, f, X[:0], f[:0], N)
        if settled(f[0], f[N - 1], record):
            break
        room = int(ARCHIVE * N)
        stored = min(stored, room)

        F, CR = draw_settings(memory, N, search.rng)
        Y = trials(search, X, archive[:stored], F, CR)
        g, gains, improved = evaluate_all(search, Y), np.zeros(N), False
        for i in range(N):
            if g[i] < f[i]:
                gains[i], improved = min(f[i] - g[i], 1e300), True
                assign(archive[stored if stored < room else int(room * search.rng.random())], X[i])
                stored = min(stored + 1, room)
            if g[i] <= f[i]:
                assign(X[i], Y[i])
                f[i] = g[i]
        if improved:
            memory[slot, 0], memory[slot, 1] = lehmer_mean(F, gains), lehmer_mean(CR, gains)
            slot = (slot + 1) % MEMORY
    return f.min()


def run(search: Search, X: Array, T: int) -> None:
    """If the population settles on one value early, a new one spends what is left."""
    while remaining(search):
        f = evaluate_all(search, X)
        evolve(search, X, f, remaining(search), np.inf)
        X = search.rng.uniform(search.lower, search.upper, X.shape)
