"""The equations that every model shares. Equation numbers are Paper A's.

r2, D and U have an entry for each centre k and data row j (c × n), and w holds the rows' weights.
The iteration, the swap search, prediction and the hybrids' fitness all compile this text.
`k` is there for a model with a number for each cluster.
"""

import numpy as np

from paperlib.clustering.arithmetic import (
    column_min,
    fill_euclidean,
    nearness,
    normalized,
    raised_to,
    weighted_total,
)
from paperlib.clustering.compiling import Model, compiled_as, equation, replaceable
from paperlib.compiled import Array, in_place, kernel


@equation
def memberships(D: Array, m: float) -> Array:
    """u_kj = D_kj^(-1/(m-1)) / Σ_i D_ij^(-1/(m-1))  (Eq. 2 and 7)."""
    closeness = nearness(D)  # min_i D_ij / D_kj: the same ratios as 1/D_kj, but none can overflow
    return normalized(raised_to(closeness, 1 / (m - 1)))


@replaceable
def cost(model: Model, share: float, D: float, k: int) -> float:
    """What a row adds to J through centre k, where its share is u^m  (Eq. 1 and 6)."""
    return share * D


@replaceable
def weight(model: Model, share: float, D: float, k: int) -> float:
    """How much a row counts in the mean that places centre k, where its share is u^m."""
    return share * model.pull(D)


@equation
def centre(old: float, weighted_sum: float, total_weight: float) -> float:
    """v = Σ weight·x / Σ weight  (Eq. 3 and 8). A centre that no row pulls on stays where it is."""
    return weighted_sum / total_weight if total_weight > 1e-290 else old


@equation
def fuzzy_fitness(model: Model, r2: Array, w: Array) -> float:
    """J from the centres alone: every row takes its best memberships."""
    D = dissimilarities(model, r2)
    U = memberships(D, model.m)
    return total_cost(model, raised_to(U, model.m), D, w)


@equation
def hard_fitness(model: Model, r2: Array, w: Array) -> float:
    """Σ_j w_j min_k D_kj  (our reading of Eq. 15). The nearest centre has the least D."""
    return weighted_total(dissimilarities(model, column_min(r2)), w)


# A model's equations, applied to every entry of a matrix.


@replaceable
def fill_distances(model: Model, r2: Array, X: Array, V: Array) -> None:
    """Write the squared distance between each centre and each column of X into r2."""
    fill_euclidean(r2, X, V)


@in_place
def to_dissimilarities(model: Model, r2: Array) -> None:
    """Replace each squared distance by the model's D."""
    for k in range(len(r2)):
        for j in range(r2.shape[1]):
            r2[k, j] = model.dissimilarity(r2[k, j])


@kernel
def _dissimilarities(model: Model, r2: Array) -> Array:
    to_dissimilarities(model, r2)
    return r2


@compiled_as(_dissimilarities)
def dissimilarities(model: Model, r2: Array) -> Array:
    """The model's D for each squared distance. In compiled code, it takes r2's place in memory."""
    return model.dissimilarity(np.asarray(r2, float))


@kernel
def _total_cost(model: Model, shares: Array, D: Array, w: Array) -> float:
    J = 0.0
    for k in range(len(D)):
        for j in range(len(w)):
            J += w[j] * cost(model, shares[k, j], D[k, j], k)
    return J


@compiled_as(_total_cost)
def total_cost(model: Model, shares: Array, D: Array, w: Array) -> float:
    """Σ_k Σ_j w_j·cost."""
    costs = [cost(model, shares[k], D[k], k) for k in range(len(D))]
    return weighted_total(np.array(costs), w)
