"""How good a clustering is when there are no labels, and how many clusters to ask for."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length

from paperlib.checks import Seed, generator, whole_number
from paperlib.clustering.base import MAX_CLUSTERS, check_m, count_distinct
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.iteration import measure
from paperlib.clustering.models import Euclidean
from paperlib.clustering.rows import Units, in_pieces
from paperlib.clustering.silhouette import SAMPLE, mean_silhouette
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
        D = measure(Euclidean(m), np.ascontiguousarray(units.standard(rows[part]).T), V)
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


@dataclass(frozen=True)
class Choice:
    """What `choose_n_clusters` found. Print it for a summary."""

    n_clusters: int
    m: float  # the one m of every fit
    votes: dict[str, int]  # the number that each index prefers
    table: pd.DataFrame  # the indices, a row for each number of clusters
    model: FuzzyCMeans  # fitted with n_clusters

    @property
    def agree(self) -> bool:
        return len(set(self.votes.values())) == 1

    def __str__(self) -> str:
        votes = ", ".join(f"{index} prefers {c}" for index, c in self.votes.items())
        verdict = "all three indices agree" if self.agree else f"the indices disagree: {votes}"
        return f"{self.n_clusters} clusters at m = {self.m:g}; {verdict}."


def choose_n_clusters(
    X: ArrayLike,
    candidates: Iterable[int] = range(2, 11),
    *,
    estimator: FuzzyCMeans | None = None,
    m: float | str | None = None,
    random_state: Seed = 0,
) -> Choice:
    """Fit each number of clusters, and choose by the silhouette; two more indices have a say.

    Those two drift toward many clusters when features are noise, so they only confirm or dissent.
    All three favour compact clusters, and compare only at one m: `m`, or else the estimator's.
    "auto" means the m chosen for the largest candidate. Candidates that would leave no cluster
    with two distinct rows are skipped. The partition coefficient is judged in its rescaled form,
    (c·PC - 1)/(c - 1), since the raw one falls with c whatever the data.
    """
    rows = check_array(X)
    counts = sorted({whole_number("a candidate", c, 2, MAX_CLUSTERS) for c in candidates})
    distinct = count_distinct(rows, max(counts, default=0) + 1)
    counts = [c for c in counts if c < distinct or c == distinct == counts[0] < len(rows)]
    if not counts:
        raise ValueError(f"no candidate number of clusters suits {distinct} distinct rows")
    template = clone(FuzzyCMeans() if estimator is None else estimator)
    seed = int(generator("random_state", random_state).integers(2**32))
    template.set_params(m=template.m if m is None else m, random_state=seed)
    scores = {}
    for c in reversed(counts):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = clone(template).set_params(n_clusters=c).fit(rows)
        template.set_params(m=model.m_)
        scores[c] = {
            "partition coefficient": (PC := partition_coefficient(model.membership_)),
            "rescaled coefficient": (c * PC - 1) / (c - 1),
            "Xie-Beni": xie_beni(rows, model.cluster_centers_, model.membership_, model.m_),
            "silhouette": sampled_silhouette(rows, model.labels_, random_state=seed),
        }
    table = pd.DataFrame.from_dict(scores, orient="index").sort_index().rename_axis("clusters")
    votes = {
        "the partition coefficient": int(table["rescaled coefficient"].idxmax()),
        "Xie-Beni": int(table["Xie-Beni"].idxmin()),
        "the silhouette": int(table["silhouette"].fillna(-1).idxmax()),
    }
    chosen = votes["the silhouette"]
    return Choice(chosen, model.m_, votes, table, template.set_params(n_clusters=chosen).fit(X))


def _checked_memberships(membership: ArrayLike) -> Array:
    U = check_array(membership, dtype=float, input_name="membership")
    if U.min() < 0 or abs(U @ np.ones(U.shape[1]) - 1).max() > 1e-3:
        raise ValueError("membership must be n × c, with rows that are not negative and sum to 1")
    return U
