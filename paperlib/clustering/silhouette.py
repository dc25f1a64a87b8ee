"""The mean silhouette, estimated from a sample that includes every cluster."""

import numpy as np
from numpy.random import Generator
from sklearn.metrics import silhouette_samples

from paperlib.clustering.rows import Data, Labels, Units
from paperlib.compiled import Array

SAMPLE = 2000


def mean_silhouette(
    X: Data, labels: Labels, rng: Generator, size: int = SAMPLE, w: Array | None = None
) -> float:
    """NaN for one cluster, or a row in each. Any weights are those of the mean."""
    counts = np.bincount(labels)
    if not 1 < (c := np.count_nonzero(counts)) < len(X):
        return np.nan
    least = min(20, 10 * size / c)
    chance = np.minimum(np.maximum(size / len(X), least / counts[labels]), 1)
    kept = rng.random(len(X)) < chance
    scores = silhouette_samples(Units.of(X).standard(X[kept]), labels[kept])
    return float(np.average(scores, weights=(1 if w is None else w[kept]) / chance[kept]))
