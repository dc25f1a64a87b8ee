"""Quicker ways to what the equations give as published.

Each is used only after the equations have been asked whether it holds, so none can hide an edit.
"""

from math import isclose

import numpy as np

from paperlib.clustering.arithmetic import column_max, nearness, raised_to
from paperlib.clustering.compiling import Model
from paperlib.clustering.equations import memberships, total_cost
from paperlib.compiled import Array, in_place, kernel
from paperlib.compiled.lanes import load, most, store, stretches, total, zeros


def _trial(c: int) -> Array:
    """Varied dissimilarities between c centres and five rows."""
    return np.geomspace(1e-3, 7, 5 * c).reshape(c, 5) ** np.array([1, -1, 0.1, 2, 0.5])


def is_harmonic(model: Model, c: int) -> bool:
    """Do the equations come to J = Σ_j 1 / Σ_k (1/D_kj), as they do at m = 2?"""
    D = _trial(c)
    J = total_cost(model, memberships(D, model.m) ** model.m, D, np.ones(5))
    return model.m == 2 and isclose(J, (1 / (1 / D).sum(axis=0)).sum(), rel_tol=1e-12)


@in_place
def harmonic_total(D: Array, w: Array) -> float:
    """Σ_j w_j / Σ_k (1/D_kj), as a running fraction that takes a division every fourth centre."""
    J = zeros()
    for j in stretches(len(w)):
        top, bottom = load(D, (0, j)), zeros() + 1.0
        for k in range(1, len(D)):
            if k % 4 == 0:  # before the products can underflow
                top, bottom = most(top / bottom, 0.0), zeros() + 1.0
            entry = load(D, (k, j))
            top, bottom = top * entry, bottom * entry + top
        J = J + most(top / bottom, 0.0) * load(w, (j,))  # 0/0, a row on two centres, is 0
    return total(J)


def _is_balanced(m: float) -> bool:
    """Is u^(m-1)·D the same for all of a row's centres?"""
    D = _trial(7)
    terms = memberships(D, m) ** (m - 1) * D
    return np.allclose(terms, terms[0], rtol=1e-12, atol=0)


_BALANCED = _is_balanced(1.3) and _is_balanced(2.7)


@kernel
def shares(U: Array, D: Array, m: float) -> Array:
    """u^m = u · (least D / D) · (greatest u)^(m-1): a power for each row, not for each entry."""
    if not _BALANCED:
        return raised_to(U, m)
    W, factor = nearness(D), raised_to(column_max(U), m - 1)
    for k in range(len(U)):
        for j in stretches(U.shape[1]):
            store(W, (k, j), load(U, (k, j)) * load(W, (k, j)) * load(factor, (0, j)))
    return W
