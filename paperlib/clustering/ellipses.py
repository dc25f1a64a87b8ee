"""Gath and Geva's model and its iteration: each cluster has its own covariance and proportion."""

from typing import NamedTuple

import numpy as np

from paperlib.clustering.arithmetic import add_moments, column_min, raised_to
from paperlib.clustering.compiling import compile_methods, exp
from paperlib.clustering.equations import memberships, to_dissimilarities
from paperlib.clustering.threads import in_pieces
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import load, matrix, store, stretches, zeros

FLOOR = 1e-10  # of a feature's variance: the least that a cluster has


class Elliptical(NamedTuple):
    """D = √det C · exp(r2 / 2) / π: one over the cluster's density, with Mahalanobis's r2."""

    m: float
    whiteners: Array  # for each cluster, the lower triangular A with AᵀA = C⁻¹
    offsets: Array  # log det C - 2 log π

    def fill_distances(self, r2: Array, X: Array, V: Array) -> Array:
        """Write r2 + offset, less each row's least, which keeps ratios of D. Return those least."""
        return _fill_mahalanobis(r2, X, V, self.whiteners, self.offsets)

    def dissimilarity(self, r2: float) -> float:
        return exp(r2 / 2)


compile_methods(Elliptical)


class Ellipses(NamedTuple):
    """A state of the iteration, in standard units."""

    V: Array
    covariances: Array
    proportions: Array
    model: Elliptical


class Sums(NamedTuple):
    """What a pass over the rows collects for each cluster, about its present centre."""

    scatter: Array  # Σ w·u^m·(x - v)(x - v)ᵀ
    shift: Array  # Σ w·u^m·(x - v)
    weight: Array  # Σ w·u^m
    size: Array  # Σ w·u
    owned: Array  # Σ w of the rows that it is nearest to
    J: Array  # its part of Σ_j w_j log (Σ_k D_kj^(-1/(m-1)))^(1-m)


def collect(blocks: Array, V: Array, model: Elliptical) -> Sums:
    """One pass over the rows."""
    work = len(V) * blocks.shape[2] * (blocks.shape[1] ** 2 + 32)
    parts = in_pieces(lambda part: _sweep(blocks[part], V, model), len(blocks), work)
    moments, totals = map(sum, zip(*parts, strict=True))
    return Sums(moments[..., :-1], moments[..., -1], *totals)  # type: ignore[index, misc]


def update(V: Array, sums: Sums, m: float, shrinkage: float, variances: Array) -> Ellipses:
    """The next centres and covariances. `variances` are those of the whole data's features."""
    weight, d = np.maximum(sums.weight, 1e-290), V.shape[1]
    move = sums.shift / weight[:, None]
    scatter = sums.scatter - sums.shift[:, :, None] * move[:, None, :]  # about the new centres

    # Few rows cannot fix a covariance. So each leans on the pooled one, and that on its diagonal.
    pooled = scatter.sum(axis=0) / weight.sum()
    lean = max(d / (sums.size.sum() + d), 1e-9)
    pooled = (1 - lean) * pooled + lean * np.diag(pooled.diagonal())
    C = (scatter + shrinkage * pooled) / (weight + shrinkage)[:, None, None]
    C += np.diag(FLOOR * variances)

    proportions = np.maximum(sums.size / sums.size.sum(), 1e-290)
    varies = variances > 0  # a constant feature is left out
    roots = np.linalg.cholesky(C + np.diag(~varies))
    offsets = 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1) - 2 * np.log(proportions)
    whiteners = np.ascontiguousarray(np.linalg.inv(roots) * varies)
    return Ellipses(V + move, C, proportions, Elliptical(m, whiteners, offsets))


@kernel
def _sweep(blocks: Array, V: Array, model: Elliptical) -> tuple[Array, Array]:
    (c, d), n = V.shape, blocks.shape[2]
    moments, totals = np.zeros((c, d, d + 1)), np.zeros((4, c))
    D, offset, weighted = matrix(c, n), matrix(d, n), matrix(d, n)
    for b in range(len(blocks)):
        X, w = blocks[b][:d], blocks[b, d]
        least = model.fill_distances(D, X, V)
        to_dissimilarities(model, D)
        U = memberships(D, model.m)
        shares = raised_to(U, model.m)
        for j in range(n):
            nearest = 0
            for k in range(c):
                nearest = k if D[k, j] < D[nearest, j] else nearest
            totals[2, nearest] += w[j]
            totals[3, nearest] += w[j] * (least[0, j] / 2 + (model.m - 1) * np.log(U[nearest, j]))
        for k in range(c):
            weight = size = 0.0
            for j in range(n):
                weight, size = weight + w[j] * shares[k, j], size + w[j] * U[k, j]
            totals[0, k], totals[1, k] = totals[0, k] + weight, totals[1, k] + size
            for f in range(d):
                for j in range(n):
                    offset[f, j] = X[f, j] - V[k, f]
                    weighted[f, j] = offset[f, j] * shares[k, j] * w[j]
            add_moments(moments[k], weighted, offset)
    return moments, totals


@kernel
def _fill_mahalanobis(r2: Array, X: Array, V: Array, whiteners: Array, offsets: Array) -> Array:
    d, n = X.shape
    offset = matrix(d, n)
    for k in range(len(V)):
        for f in range(d):
            for j in range(n):
                offset[f, j] = X[f, j] - V[k, f]
        for j in stretches(n):
            squares = zeros() + offsets[k]
            for f in range(d - 1, -1, -2):  # two rows of A·(x - v) at a time
                a = b = zeros()
                for g in range(f + 1):
                    x = load(offset, (g, j))
                    a, b = a + whiteners[k, f, g] * x, b + whiteners[k, f - 1, g] * x
                squares = squares + a * a + (b * b if f else zeros())
            store(r2, (k, j), squares)
    least = column_min(r2)
    for k in range(len(V)):
        for j in range(n):
            r2[k, j] -= least[0, j]
    return least
