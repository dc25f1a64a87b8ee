"""A few rows that stand in for many."""

from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from paperlib.clustering.iteration import Problem, State
from paperlib.clustering.rows import Data, Units, nearest
from paperlib.compiled import Array

Weights = TypeVar("Weights", Array, Array | None)
SAMPLE = 10_000  # rows to search on, or 200 for each cluster if that is more
SIDE = 0.8  # of a grid's box, in standard deviations of the rows around their centres
BOXES = 12  # for each cluster, at least


def spread_out(Z: Array, w: Array | None, c: int, rng: Generator) -> Array:
    """c rows of Z by k-means++, which favours rows far from those already chosen."""
    w, tries = np.ones(len(Z)) if w is None else w, 2 + int(np.log(c))
    chosen = [draw(w, rng.random(1))[0]]
    r2 = cdist(Z[chosen], Z, "sqeuclidean")[0]
    for quantiles in rng.random((c - 1, tries)):
        picks = draw(w * r2, quantiles)
        with_each = np.minimum(cdist(Z[picks], Z, "sqeuclidean"), r2)
        best = (with_each @ w).argmin()
        r2 = with_each[best]
        chosen.append(picks[best])
    return Z[chosen]


def draw(chances: Array, quantiles: Array) -> NDArray[np.intp]:
    """The rows at some quantiles of the chances. Uniform quantiles make a random draw."""
    cumulative = chances.cumsum()
    return cumulative.searchsorted(quantiles * cumulative[-1])


def stand_ins(
    X: Data, w: Weights, units: Units, c: int, rng: Generator, least: int = SAMPLE
) -> tuple[Data, Weights]:
    """The rows to search on for c clusters, and their weights: X and w, unless they are many."""
    size = max(least, 200 * c)
    if len(X) <= 2 * size:
        return X, w
    kept, weights = coreset(X, w, units, c, size, rng)
    return X[kept], weights


def merged(problem: Problem, state: State) -> Problem:
    """The problem with the rows in each box of a fine grid as one, at their mean.

    Unlike a sample, that adds no noise. It only pays with few features and many rows for each
    centre; otherwise the problem itself is returned.
    """
    (c, d), w = state.V.shape, problem.weights
    side = SIDE * state.spread(problem.model) / d**0.5
    if d > 4 or len(w) < 3 * BOXES * c or len(w) * c < 20_000 or not side > 1e-12:
        return problem
    features = problem.blocks[:, :d].transpose(1, 0, 2).reshape(d, -1)
    names = np.pi ** np.arange(d) @ np.floor(features / side)  # no two boxes share one
    box = np.unique(names, return_inverse=True)[1]
    mass = np.bincount(box, w).astype(float)
    if not BOXES * c <= np.count_nonzero(mass) <= len(w) / 2:
        return problem
    means = (
        np.transpose([np.bincount(box, w * x) for x in features])
        / np.maximum(mass, 1e-300)[:, None]
    )
    return Problem.of(means, problem.model, mass)


def coreset(
    X: Data, w: Array | None, units: Units, cells: int, size: int, rng: Generator
) -> tuple[NDArray[np.intp], Array]:
    """About `size` rows of X, by index, with weights that make their sums unbiased.

    A uniform sample would miss a small, distant cluster. So half of the chance goes to rows that
    are far from `cells` rough centres, or whose centre has few rows.
    """
    pilot = units.standard(X[rng.integers(len(X), size=max(size // 4, cells))])
    labels, chance = nearest(X, units, spread_out(pilot, None, cells, rng))
    mass = np.bincount(labels, w, cells)
    chance /= 4 * (chance.sum() if w is None else chance @ w) or 1.0
    chance += (0.5 / mass.sum() + 0.25 / (cells * np.where(mass > 0, mass, 1)))[labels]
    del labels
    chance *= size if w is None else size * w
    kept = np.flatnonzero(rng.random(len(X)) < chance)
    return kept, (1 if w is None else w[kept]) / np.minimum(chance[kept], 1)
