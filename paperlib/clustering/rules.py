"""The equations of fuzzy c-means and its kernel form. Equation numbers are Paper A's.

V holds a centre in each row (c × d), X a data row in each column (d × n), and w the rows' weights.
D and U have an entry for each centre k and data row j (c × n).
"""

import numpy as np

from paperlib.clustering.kernels import (
    add_moments,
    column_min,
    dot,
    harmonic_total,
    nearness,
    normalize_columns,
    raise_to,
    squared_distances,
    weigh,
)
from paperlib.compiled import Array, rule
from paperlib.compiled.elementary import exp, expm1
from paperlib.compiled.lanes import matrix


@rule
def memberships(D: Array, m: float) -> Array:
    """u_kj = D_kj^(-1/(m-1)) / Σ_i D_ij^(-1/(m-1))  (Eq. 2 and 7)."""
    U = nearness(D)  # min_i D_ij / D_kj: the same ratios as 1/D_kj, but none can overflow
    raise_to(U, 1 / (m - 1))
    normalize_columns(U)
    return U


@rule
def dissimilarities(squared: Array, sigma: float) -> Array:
    """KFCM's D = 2(1 - K), where K = exp(-squared distance / σ)  (Eq. 5)."""
    if sigma == 0:  # stands for no kernel: FCM's D is the squared distance itself
        return squared
    c, n = squared.shape
    D, rate = matrix(c, n), 1 / sigma
    for k in range(c):
        for j in range(n):
            D[k, j] = -2 * expm1(-squared[k, j] * rate)  # 1 - exp(...) would cancel near 0
    return D


@rule
def add_sums(totals: Array, X: Array, w: Array, V: Array, m: float, sigma: float) -> None:
    """Add these rows to each centre's Σ W·x, Σ W and share of J."""
    squared = squared_distances(X, V)
    D = dissimilarities(squared, sigma)
    W = memberships(D, m)
    for k in range(len(V)):
        totals[k, -1] += weigh(W, k, m, w, D)  # W becomes w·u^m; J = Σ W·D  (Eq. 1 and 6)
        if sigma:
            for j in range(len(w)):
                W[k, j] *= exp(-squared[k, j] * (1 / sigma))  # W = w·u^m·K
    add_moments(totals, W, X)


@rule
def move_centres(V: Array, totals: Array) -> Array:
    """v_k = Σ W·x / Σ W  (Eq. 3 and 8). A centre that no row pulls on stays where it is."""
    c, d = V.shape
    moved = np.empty((c, d))
    for k in range(c):
        for f in range(d):
            moved[k, f] = totals[k, f] / totals[k, d] if totals[k, d] > 1e-290 else V[k, f]
    return moved


@rule
def fuzzy_fitness(squared: Array, w: Array, m: float, sigma: float) -> float:
    """J from the centres alone: Σ_j w_j (Σ_k D_kj^(-1/(m-1)))^(1-m)."""
    D = dissimilarities(squared, sigma)
    if m == 2:
        return harmonic_total(D, w)  # Σ_j w_j / Σ_k (1/D_kj): no powers
    W, J = memberships(D, m), 0.0
    for k in range(len(D)):
        J += weigh(W, k, m, w, D)
    return J


@rule
def hard_fitness(squared: Array, w: Array, sigma: float) -> float:
    """Σ_j w_j min_k D_kj  (our reading of Eq. 15). The kernel keeps the nearest centre nearest."""
    return dot(dissimilarities(column_min(squared), sigma)[0], w)
