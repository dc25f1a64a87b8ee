"""The bulk arithmetic under the clustering equations.

X holds a data row in each *column* (d × n), and D, U and W a centre in each row (c × n), so that
work runs along the data, WIDTH rows at a time. Where centres or features go several at a time to
share what is loaded, one past the end repeats the last. A function under `compiled_as` says in
NumPy what the one above it does quickly.
"""

from math import frexp

import numpy as np

from paperlib.clustering.compiling import compiled_as
from paperlib.compiled import Array, in_place, kernel, rule
from paperlib.compiled.elementary import exp, power
from paperlib.compiled.lanes import (
    WIDTH,
    Vector,
    below,
    flushed,
    gap,
    least,
    load,
    matrix,
    most,
    prefetch,
    root,
    store,
    stretches,
    total,
    zeros,
)

CALLS = 1 + WIDTH // 8  # to `prefetch`, for each stretch


@in_place
def fill_euclidean(D: Array, X: Array, V: Array) -> None:
    """The squared distance between each centre (row of V) and each column of X."""
    c = len(V)
    for k in range(0, c - 3, 4):
        _fill_some(D, X, V, k, 4)
    if c % 4 == 3:
        _fill_some(D, X, V, c - 3, 3)
    elif c % 4:  # doing a centre twice costs no more than doing one alone
        _fill_some(D, X, V, max(c - 2, 0), 2)


@in_place
def _fill_some(D: Array, X: Array, V: Array, k: int, count: int) -> None:
    """The rows of D for `count` centres from k on. It compiles apart for each count."""
    l = min(k + 1, len(V) - 1)
    for j in stretches(X.shape[1]):
        s0 = s1 = s2 = s3 = zeros()
        for f in range(len(X)):
            x = load(X, (f, j))
            s0, s1 = s0 + _squared(x - V[k, f]), s1 + _squared(x - V[l, f])
            s2 = s2 + _squared(x - V[k + 2, f]) if count > 2 else s2
            s3 = s3 + _squared(x - V[k + 3, f]) if count > 3 else s3
        store(D, (k, j), s0)
        store(D, (l, j), s1)
        if count > 2:
            store(D, (k + 2, j), s2)
        if count > 3:
            store(D, (k + 3, j), s3)


@in_place
def _squared(x: Vector) -> Vector:
    return x * x


@in_place
def fill_chebyshev(D: Array, X: Array, V: Array) -> None:
    """The square of the largest coordinate difference between each centre and column."""
    for k in range(len(V)):
        for j in stretches(X.shape[1]):
            largest = zeros()
            for f in range(len(X)):
                largest = most(largest, gap(load(X, (f, j)), V[k, f]))
            store(D, (k, j), _squared(largest))


@in_place
def _least_of_columns(D: Array, j: int) -> Vector:
    nearest = load(D, (0, j))
    for k in range(1, len(D)):
        nearest = least(nearest, load(D, (k, j)))
    return nearest


@kernel
def _column_min(D: Array) -> Array:
    nearest = matrix(1, D.shape[1])
    for j in stretches(D.shape[1]):
        store(nearest, (0, j), _least_of_columns(D, j))
    return nearest


@compiled_as(_column_min)
def column_min(D: Array) -> Array:
    """Each column's least entry, as a matrix of one row."""
    return np.min(D, axis=0, keepdims=True)


@kernel
def column_max(U: Array) -> Array:
    """Each column's greatest entry, as a matrix of one row. No entry may be negative."""
    greatest = matrix(1, U.shape[1])
    for j in stretches(U.shape[1]):
        u = zeros()
        for k in range(len(U)):
            u = most(u, load(U, (k, j)))
        store(greatest, (0, j), u)
    return greatest


@kernel
def _nearness(D: Array) -> Array:
    R = matrix(len(D), D.shape[1])
    for j in stretches(D.shape[1]):
        nearest = _least_of_columns(D, j)
        for k in range(len(D)):
            store(R, (k, j), least(nearest / load(D, (k, j)), 1.0))
    return R


@compiled_as(_nearness)
def nearness(D: Array) -> Array:
    """min_i D_ij / D_kj, with 0/0 as 1."""
    with np.errstate(invalid="ignore"):
        return np.fmin(np.divide(column_min(D), D, dtype=float), 1)


@kernel
def _normalized(U: Array) -> Array:
    for j in stretches(U.shape[1]):
        sums = zeros()
        for k in range(len(U)):
            sums = sums + load(U, (k, j))
        inverse = 1.0 / sums
        for k in range(len(U)):
            store(U, (k, j), load(U, (k, j)) * inverse)
    return U


@compiled_as(_normalized)
def normalized(U: Array) -> Array:
    """Each column over its sum. In compiled code, it takes U's place in memory."""
    return U / np.sum(U, axis=0)


@rule
def _raised_to(U: Array, p: float) -> Array:
    if p == 1:
        return U
    raised, (mantissa, exponent) = matrix(len(U), U.shape[1]), frexp(p)
    negligible = exp(-690 / p)  # its power is 1e-300, below which processors are slow
    if not 1e-15 < p < 1e15:  # hard clusters: each power is as good as 0 or 1
        for k in range(len(U)):
            for j in stretches(U.shape[1]):
                store(raised, (k, j), below(negligible, load(U, (k, j))))
    elif mantissa == 0.5 and -2 <= exponent <= 12:  # a power of two, as for every automatic m
        for k in range(len(U)):
            for j in stretches(U.shape[1]):
                u = flushed(load(U, (k, j)), negligible)
                for _ in range(1, exponent):
                    u = _squared(u)
                for _ in range(exponent, 1):
                    u = root(u)
                store(raised, (k, j), u)
    else:
        for k in range(len(U)):
            for j in range(U.shape[1]):
                raised[k, j] = power(U[k, j], p)
    return raised


@compiled_as(_raised_to)
def raised_to(U: Array, p: float) -> Array:
    """Each entry to the power p."""
    return np.float_power(U, p)


@in_place
def _weighted_total(D: Array, w: Array) -> float:
    products = zeros()
    for k in range(len(D)):
        for j in stretches(len(w)):
            products = products + load(D, (k, j)) * load(w, (j,))
    return total(products)


@compiled_as(_weighted_total)
def weighted_total(D: Array, w: Array) -> float:
    """Σ_k Σ_j w_j·D_kj."""
    return float(np.sum(D * w))


@in_place
def add_moments(totals: Array, W: Array, X: Array) -> None:
    """Add W·Xᵀ to the first d columns of `totals`, and the row sums of W to the next."""
    (d, n), c = X.shape, len(W)
    # Meanwhile, the next block is called up from memory at an even pace. It starts at row d + 1.
    ahead, pace = 0, 256 * WIDTH * (d + 1) // (CALLS * ((d + 2) // 3) * ((c + 1) // 2))
    for f in range(0, d, 3):
        g, h = min(f + 1, d - 1), min(f + 2, d - 1)
        for k in range(0, c, 2):
            l = min(k + 1, c - 1)
            a0 = a1 = a2 = b0 = b1 = b2 = zeros()
            for j in stretches(n):
                for _ in range(CALLS):
                    prefetch(X, (d + 1, ahead >> 8))  # counted in 256ths of an entry
                    ahead += pace
                a, b = load(W, (k, j)), load(W, (l, j))
                x0, x1, x2 = load(X, (f, j)), load(X, (g, j)), load(X, (h, j))
                a0, a1, a2 = a0 + a * x0, a1 + a * x1, a2 + a * x2
                b0, b1, b2 = b0 + b * x0, b1 + b * x1, b2 + b * x2
            first, second = (total(a0), total(a1), total(a2)), (total(b0), total(b1), total(b2))
            for e in range(min(3, d - f)):
                totals[k, f + e] += first[e]
                totals[l, f + e] += second[e] if l > k else 0.0
    for k in range(c):
        sums = zeros()
        for j in stretches(n):
            sums = sums + load(W, (k, j))
        totals[k, d] += total(sums)


@kernel
def two_nearest(D: Array) -> Array:
    """Three rows. For each column: where its least entry first stands, that entry, and the next."""
    found = matrix(3, D.shape[1])
    for j in stretches(D.shape[1]):
        label, first, second = zeros(), zeros() + np.inf, zeros() + np.inf
        for k in range(len(D)):
            entry = load(D, (k, j))
            label = most(label, below(entry, first) * float(k))
            first, second = least(first, entry), least(second, most(first, entry))
        store(found, (0, j), label)
        store(found, (1, j), first)
        store(found, (2, j), second)
    return found
