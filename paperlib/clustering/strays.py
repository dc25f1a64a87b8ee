"""Sizes that are read off the data, and that stray rows cannot inflate: σ, and medians."""

import numpy as np

from paperlib.clustering.compiling import Model
from paperlib.clustering.iteration import Problem, converge
from paperlib.clustering.models import Euclidean
from paperlib.clustering.rows import Data, Labels, Units, nearest, to_blocks
from paperlib.compiled import Array, rule

OUTLIER = 4  # root mean square distances from the mean
STRAY = 10  # median absolute deviations beyond a cluster's median distance from its centre
STRAYS_SHARE = 0.1  # of the objective
WIDENINGS = (256, 64, 16, 4, 2)
ENOUGH = 20_000  # rows for a median


def typical_squared_distance(X: Data, w: Array | None, units: Units) -> float:
    """The mean squared distance to the mean, in standard units, with gross outliers left out."""
    typical, weights = 0.0, np.ones(len(X)) if w is None else w
    for _ in range(4):
        start = np.zeros((1, X.shape[1]))  # one update takes a lone centre to the mean
        mean = converge(Problem(to_blocks(X, weights, units), Euclidean(2.0)), start, 1)
        if (spread := mean.J / weights.sum()) <= 1e-24 * typical:
            break  # only copies of one row are left
        typical = spread
        outliers = nearest(X, units, mean.V)[1] > OUTLIER**2 * typical
        if not weights[outliers].any():
            break
        weights = np.where(outliers, 0.0, weights)
    return float(typical)


def widened(model: Model, labels: Labels, r2: Array, w: Array | None) -> Model:
    """The widest form of a kernel under which stray rows make up little of the objective.

    A kernel discounts the far side of a broad cluster as it does a stray row, which biases the
    centre. So it should be no narrower than the strays require. Each row is at squared distance r2
    from the centre that `labels` gives.
    """
    r, w = np.sqrt(r2), np.ones(len(r2)) if w is None else w
    excess = r - medians(r, labels, w)[labels]
    of_strays = w * (excess > STRAY * medians(abs(excess), labels, w)[labels])
    for factor in WIDENINGS:
        wider = model._replace(sigma=factor * model.sigma)
        if _total(wider, r2, of_strays) <= STRAYS_SHARE * _total(wider, r2, w):
            return wider
    return model


def medians(values: Array, labels: Labels, w: Array, c: int = 0) -> Array:
    """The weighted median of each cluster's values, or 0 for a cluster with none."""
    c = max(c, labels.max() + 1)
    step = max(len(values) // ENOUGH, 1)
    if step > 1:  # every row of a small cluster, and an even sample of a large one's
        steps = np.maximum(np.bincount(labels) // ENOUGH, 1)[labels]
        kept = np.random.default_rng(0).random(len(values)) * steps < 1
        values, labels, w = values[kept], labels[kept], w[kept]
    order = np.lexsort((values, labels))
    mass = np.bincount(labels, w, c)
    middles = w[order].cumsum().searchsorted(mass.cumsum() - mass / 2)
    return np.where(mass > 0, values[order[np.minimum(middles, len(order) - 1)]], 0.0)


@rule
def _total(model: Model, r2: Array, w: Array) -> float:
    total = 0.0
    for j in range(len(r2)):
        total += w[j] * model.dissimilarity(r2[j])
    return total
