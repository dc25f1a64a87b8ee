"""Sizes that are read off the data, and that stray rows cannot inflate: σ, and medians."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import entr

from paperlib.clustering.compiling import Model
from paperlib.clustering.iteration import Problem
from paperlib.clustering.rows import Data, Labels, Units, nearest, nearest_others
from paperlib.clustering.swaps import settle
from paperlib.compiled import Array, rule

OUTLIER = 4  # root mean square distances from the mean
STRAY = 10  # median absolute deviations beyond a cluster's median distance from its centre
STRAYS_SHARE = 0.1  # of the objective
CAPTURED = 0.8  # of a cluster's rows
WIDENINGS = (256, 16, 4)
DIFFUSE = 10  # a cluster with so many times the median squared distance of all rows may be noise
GROUP = 8  # rows
ENOUGH = 20_000  # rows for a median


def typical_squared_distance(X: Data, w: Array | None, units: Units) -> float:
    """The mean squared distance to the mean, in standard units, with gross outliers left out."""
    typical, weights = 0.0, np.ones(len(X)) if w is None else w
    for _ in range(4):
        mean = weights @ units.standard(X) / weights.sum()
        r2 = nearest(X, units, mean[None])[1]
        if (spread := weights @ r2 / weights.sum()) <= 1e-24 * typical:
            break  # only copies of one row are left
        typical, outliers = spread, r2 > OUTLIER**2 * spread
        if not weights[outliers].any():
            break
        weights = np.where(outliers, 0.0, weights)
    return float(typical)


def widened(
    problem: Problem, V: Array, X: Data, w: Array | None, units: Units, searched: bool
) -> tuple[Model, Array]:
    """The widest form of the problem's kernel under which stray rows make up little of J.

    A kernel discounts the far side of a broad cluster as it does a stray row, which biases the
    centre. So it should be no narrower than the strays require. X and w are the problem's rows.
    It also gives the centres to go on from: V, unless they were `searched` and can be `rehomed`.
    """
    w = np.ones(len(X)) if w is None else w
    narrow, settled = problem.model, V if searched else settle(problem, V).V
    labels, r2 = nearest(X, units, settled)
    strays = _are_strays(labels, r2, w)
    if searched and strays.any():
        V = settled = rehomed(V, X, w, units)
        labels, r2 = nearest(X, units, V)
        strays = _are_strays(labels, r2, w)
    for factor in WIDENINGS:
        wider = Problem(problem.blocks, narrow._replace(sigma=factor * narrow.sigma))
        if _matter_little(wider.model, r2, w, strays):
            return wider.model, V
        # They may be the far side of a cluster, which a wider kernel takes in. But a cluster of
        # nothing else is a centre that they have captured.
        labels, r2_then = nearest(X, units, settle(wider, settled).V)
        problem.passes += wider.passes
        captured = np.bincount(labels, w * strays) > CAPTURED * np.bincount(labels, w)
        strays_then = _are_strays(labels, r2_then, w)
        if not captured.any() and _matter_little(wider.model, r2_then, w, strays_then):
            return wider.model, V
    return narrow, V


def rehomed(V: Array, X: Data, w: Array | None, units: Units) -> Array:
    """V, with any centre that only halves a cloud moved to a tight group of stray rows.

    J is a sum over rows, so it can write a small, far cluster off and split a large one instead.
    V itself is returned if no centre moves.
    """
    w = np.ones(len(X)) if w is None else w
    for _ in range(len(V) - 1):
        labels, r2 = nearest(X, units, V)
        strays = _are_strays(labels, r2, w)
        if np.count_nonzero(w[strays]) < GROUP:
            break
        reach = 16 * medians(r2, np.zeros_like(labels), w)[0]  # four median distances
        Z = units.standard(X[strays])
        sites = Z[:: max(len(Z) // 100, 1)]
        members = max(cdist(sites, Z, "sqeuclidean") <= reach, key=lambda near: w[strays] @ near)
        tight = members.sum() >= GROUP and w[strays] @ members >= w[strays].sum() / 5
        if not tight or (halves := _halves(V, labels, r2, w * ~strays)) is None:
            break
        V = V.copy()
        V[halves] = V[halves].mean(axis=0), np.average(Z, axis=0, weights=w[strays] * members)
    return V


def _halves(V: Array, labels: Labels, r2: Array, w: Array) -> Labels | None:
    """Two neighbouring clusters that one round Gaussian describes better than two, if any."""
    gaps, others = nearest_others(V)
    pairs = np.c_[np.arange(len(V)), others]
    masses = np.bincount(labels, w, len(V))[pairs] + 1e-300
    within = np.bincount(labels, w * r2, len(V))[pairs].sum(axis=1) / masses.sum(axis=1)
    shares = masses / masses.sum(axis=1, keepdims=True)
    between = shares.prod(axis=1) * gaps**2
    gain = V.shape[1] / 2 * np.log1p(between / (within + 1e-300)) - entr(shares).sum(axis=1)
    return pairs[gain.argmin()] if gain.min() < 0 else None


def _are_strays(labels: Labels, r2: Array, w: Array) -> NDArray[np.bool_]:
    excess = np.sqrt(r2) - np.sqrt(medians(r2, labels, w))[labels]
    return excess > STRAY * medians(abs(excess), labels, w)[labels]


def _matter_little(model: Model, r2: Array, w: Array, strays: NDArray[np.bool_]) -> bool:
    return _total(model, r2, w * strays) <= STRAYS_SHARE * _total(model, r2, w)


def medians(values: Array, labels: Labels, w: Array, c: int = 0) -> Array:
    """The weighted median of each cluster's values, or 0 for a cluster with none."""
    c = max(c, labels.max() + 1)
    if len(values) >= 2 * ENOUGH:  # all of a small cluster, and an even sample of a large one
        steps = np.maximum(np.bincount(labels) // ENOUGH, 1)[labels]
        kept = np.random.default_rng(0).random(len(values)) * steps < 1
        values, labels, w = values[kept], labels[kept], w[kept]
    order = values.argsort()
    order = order[labels[order].astype(np.int16).argsort(kind="stable")]  # quicker than lexsort
    mass = np.bincount(labels, w, c)
    middles = w[order].cumsum().searchsorted(mass.cumsum() - mass / 2)
    return np.where(mass > 0, values[order[np.minimum(middles, len(order) - 1)]], 0.0)


@rule
def _total(model: Model, r2: Array, w: Array) -> float:
    total = 0.0
    for j in range(len(r2)):
        total += w[j] * model.dissimilarity(r2[j])
    return total
