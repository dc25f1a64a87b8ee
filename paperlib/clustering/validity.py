"""How good a clustering is when there are no labels: three classical indices."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length

from paperlib.checks import Seed, generator, whole_number
from paperlib.clustering.base import FuzzyClusterer, check_m
from paperlib.clustering.rows import Units
from paperlib.clustering.silhouette import SAMPLE, mean_silhouette
from paperlib.clustering.threads import in_pieces
from paperlib.compiled import Array


def partition_coefficient(membership: ArrayLike) -> float:
    """The mean of Σ_k u²: 1 for hard clusters, 1/c when every row belongs equally to all."""
    U = _checked_memberships(membership)
    return float(np.einsum("jk,jk->", U, U) / len(U))


def xie_beni(X: ArrayLike, centers: ArrayLike, membership: ArrayLike, m: float = 2) -> float:
    """J per row over the least squared distance between two centres. Lower is better."""
    rows, U, m = check_array(X), _checked_memberships(membership), check_m(m)
    given = check_array(centers, ensure_min_samples=2, input_name="centers")
    if (len(rows), len(given)) != U.shape or given.shape[1] != rows.shape[1]:
        raise ValueError(f"shapes disagree: X {rows.shape}, centers {given.shape}, U {U.shape}")
    units = Units.of(rows)
    V = units.standard(given)

    def objective(part: slice) -> float:
        D = cdist(V, units.standard(rows[part]), "sqeuclidean")
        return np.einsum("jk,kj->", U[part] ** m, D)

    J = sum(in_pieces(objective, len(rows), 64 * (len(V) + rows.shape[1])))
    closest = KDTree(V).query(V, k=2)[0][:, 1].min() ** 2
    return float(J / len(rows) / closest) if closest else np.inf


def sampled_silhouette(
    X: ArrayLike, labels: ArrayLike, sample_size: int = SAMPLE, random_state: Seed = 0
) -> float:
    """The mean silhouette, from -1 (bad) to 1, or NaN for one cluster or a row in each.

    Beyond `sample_size` rows it is estimated from about that many, at least 20 of each cluster.
    """
    rows, codes = check_array(X), pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]
    check_consistent_length(rows, codes)
    size = whole_number("sample_size", sample_size, 2, 100_000)
    return mean_silhouette(rows, codes, generator("random_state", random_state), size)


def index_table(X: ArrayLike, template: FuzzyClusterer, counts: Iterable[int]) -> pd.DataFrame:
    """The indices of the template's fit with each number of clusters.

    The partition coefficient falls with c whatever the data, so it is also given rescaled, as
    (c·PC - 1)/(c - 1).
    """
    scores = {}
    for c in counts:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = clone(template).set_params(n_clusters=c).fit(X)
        scores[c] = [
            PC := partition_coefficient(fit.membership_),
            (c * PC - 1) / (c - 1),
            xie_beni(X, fit.cluster_centers_, fit.membership_, fit.m_),
            sampled_silhouette(X, fit.labels_),
        ]
    names = ["partition coefficient", "rescaled coefficient", "Xie-Beni", "silhouette"]
    return pd.DataFrame.from_dict(scores, orient="index", columns=names).rename_axis("clusters")


def _checked_memberships(membership: ArrayLike) -> Array:
    U = check_array(membership, dtype=float, input_name="membership")
    if U.min() < 0 or abs(U @ np.ones(U.shape[1]) - 1).max() > 1e-3:
        raise ValueError("membership must be n × c, with rows that are not negative and sum to 1")
    return U
