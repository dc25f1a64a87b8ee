"""A few rows that stand in for many."""

from math import log
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from paperlib.clustering.forecasts import Cells
from paperlib.clustering.iteration import Problem, squared_spread
from paperlib.clustering.rows import Data, Labels, Units, nearest
from paperlib.compiled import Array

Weights = TypeVar("Weights", Array, Array | None)
SAMPLE = 10_000  # rows to choose a model on, or 200 for each cluster if that is more
COARSE = 2000  # rows to try swaps on, or 100 for each cluster
SIDE = 0.65  # of a grid's box, in standard deviations of the rows around their rough centres
BOXES = 12  # for each cluster, at least


def spread_out(Z: Array, w: Array | None, c: int, rng: Generator) -> Array:
    """c rows of Z by k-means++, which favours rows far from those already chosen."""
    w = np.ones(len(Z)) if w is None else w
    chosen = [draw(w, rng.random(1))[0]]
    r2 = cdist(Z[chosen], Z, "sqeuclidean")[0]
    for quantiles in rng.random((c - 1, tries(c))):
        picks = draw(w * r2, quantiles)
        with_each = np.minimum(cdist(Z[picks], Z, "sqeuclidean"), r2)
        best = (with_each @ w).argmin()
        r2 = with_each[best]
        chosen.append(picks[best])
    return Z[chosen]


def tries(c: int) -> int:
    """How many rows k-means++ tries for each of c centres."""
    return 2 + int(log(c))


def pilot(X: Data, w: Array | None, c: int, rng: Generator) -> tuple[Data, Array | None]:
    """Enough rows to place c rough centres, and their weights. A small cluster may be missed."""
    size = 30 * c + 300
    if len(X) <= 2 * size:
        return X, w
    return X[rng.integers(len(X), size=size) if w is None else draw(w, rng.random(size))], None


def draw(chances: Array, quantiles: Array) -> NDArray[np.intp]:
    """The rows at some quantiles of the chances. Uniform quantiles make a random draw."""
    cumulative = chances.cumsum()
    return cumulative.searchsorted(quantiles * cumulative[-1])


def stand_ins(
    X: Data, w: Weights, units: Units, c: int, rng: Generator, least: int = SAMPLE
) -> tuple[Data, Weights]:
    """The rows to work on for c clusters, and their weights: X and w, unless they are many."""
    size = max(least, 200 * c)
    if len(X) <= 2 * size:
        return X, w
    kept, weights = coreset(X, w, units, c, size, rng)
    return X[kept], weights


def coarser(problem: Problem, V: Array, rng: Generator) -> Problem:
    """A problem of fewer rows with about the same optima, if that pays. V are rough centres.

    With few features, the rows in each box of a grid become one, which adds no noise. With more,
    it is a sample.
    """
    (c, d), w = V.shape, problem.weights
    size = max(COARSE, 100 * c)
    few_features = d <= 4 and len(w) >= 3 * BOXES * c and len(w) * c >= 20_000
    if not few_features and len(w) <= 2 * size:
        return problem
    cells = Cells.of(problem, V)
    problem.passes += 1
    if few_features:
        spread = squared_spread(problem.model, cells.mean_error()) ** 0.5
        rows, weights = merged(problem, max(SIDE * spread / d**0.5, 1e-12))
        if BOXES * c <= len(rows) <= min(len(w) / 2, 2 * size):
            return Problem.of(rows, problem.model, weights)
    if len(w) <= 2 * size:
        return problem
    kept, weights = _favouring_rare(cells.labels, cells.errors, w, c, size, rng)
    return Problem.of(problem.rows(kept), problem.model, weights)


def merged(problem: Problem, side: float) -> tuple[Array, Array]:
    """The mean and the weight of the rows in each box of a grid."""
    d, w = problem.blocks.shape[1] - 1, problem.weights
    features = problem.blocks[:, :d].transpose(1, 0, 2).reshape(d, -1)
    names = np.pi ** np.arange(d) @ np.floor(features / side)  # no two boxes share one
    box = np.unique(names, return_inverse=True)[1]
    mass = np.bincount(box, w).astype(float)
    sums = np.transpose([np.bincount(box, w * x) for x in features])
    return sums[mass > 0] / mass[mass > 0, None], mass[mass > 0]


def coreset(
    X: Data, w: Array | None, units: Units, cells: int, size: int, rng: Generator
) -> tuple[NDArray[np.intp], Array]:
    """About `size` rows of X, by index, with weights that let them stand for all.

    A uniform sample would miss a small, distant cluster. So half of the chance goes to rows that
    are far from `cells` rough centres, or whose centre has few rows.
    """
    few, weights = pilot(X, w, cells, rng)
    labels, errors = nearest(X, units, spread_out(units.standard(few), weights, cells, rng))
    return _favouring_rare(labels, errors, w, cells, size, rng)


def _favouring_rare(
    labels: Labels, errors: Array, w: Array | None, cells: int, size: int, rng: Generator
) -> tuple[NDArray[np.intp], Array]:
    """The sample of `coreset`, from each row's nearest centre and error. It overwrites `errors`."""
    mass, chance = np.bincount(labels, w, cells), errors
    chance /= 4 * (chance.sum() if w is None else chance @ w) or 1.0
    chance += (0.5 / mass.sum() + 0.25 / (cells * np.where(mass > 0, mass, 1)))[labels]
    chance *= size if w is None else size * w
    kept = np.flatnonzero(rng.random(len(labels)) < chance)
    labels, weights = labels[kept], (1 if w is None else w[kept]) / np.minimum(chance[kept], 1)
    drawn = np.bincount(labels, weights)
    return kept, weights * (mass[labels] / drawn[labels])  # each cell keeps its whole weight
