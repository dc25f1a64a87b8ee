"""Arithmetic on small vectors and matrices, as loops, which beat a library's calls at these sizes.

A symmetric or triangular matrix keeps only its lower triangle.
"""

from math import sqrt

import numpy as np
from numpy.random import Generator

from paperlib.compiled import Array, kernel


@kernel
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel
def cholesky(C: Array, A: Array) -> bool:
    """Write into A the triangular matrix with A·Aᵀ = C, or return False if rounding forbids one."""
    for i in range(len(C)):
        for j in range(i + 1):
            rest = C[i, j]
            for k in range(j):
                rest -= A[i, k] * A[j, k]
            if i == j and not rest > 1e-15 * C[i, i]:
                return False
            A[i, j] = sqrt(rest) if i == j else rest / A[j, j]
    return True


@kernel
def normal_steps(rng: Generator, A: Array, count: int, n: int) -> tuple[Array, Array]:
    """Rows z of standard normal draws, and the rows y = A·z. An empty A stands for I."""
    Z, Y = np.empty((count, n)), np.empty((count, n))
    for i in range(count):
        for j in range(n):
            Z[i, j] = Y[i, j] = rng.standard_normal()
    for j in range(len(A)):
        for i in range(count):
            total = 0.0
            for k in range(j + 1):
                total += A[j, k] * Z[i, k]
            Y[i, j] = total
    return Z, Y


@kernel
def weighted_sum(w: Array, Y: Array) -> Array:
    """The sum of the rows of Y that have positive weights, each times its weight."""
    total = np.zeros(Y.shape[1])
    for i in range(len(Y)):
        if w[i] > 0:
            for j in range(len(total)):
                total[j] += w[i] * Y[i, j]
    return total


@kernel
def mix(path: Array, rate: float, mu: float, step: Array) -> None:
    """Fade a path and add a step, scaled so that random steps keep its variance at 1."""
    for j in range(len(path)):
        path[j] = (1 - rate) * path[j] + sqrt(rate * (2 - rate) * mu) * step[j]


@kernel
def add_outer(C: Array, keep: float, weight: float, y: Array) -> None:
    """C ← keep·C + weight·y·yᵀ."""
    for i in range(len(C)):
        scaled = weight * y[i]
        for j in range(i + 1):
            C[i, j] = keep * C[i, j] + scaled * y[j]
