"""Fuzzy c-means on the spectral embedding of a neighbour graph, for clusters of any shape."""

from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from paperlib.checks import Seed, generator, whole_number
from paperlib.clustering.base import FuzzyClusterer
from paperlib.clustering.eigenvectors import smoothest_vectors
from paperlib.clustering.equations import memberships
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.proximity import Nodes
from paperlib.clustering.rows import Data, Labels
from paperlib.clustering.sampling import coreset
from paperlib.compiled import Array

BATCH = 2**16  # rows to place in the embedding at a time


class SpectralFuzzyCMeans(FuzzyClusterer):
    """Fuzzy clusters that follow the data's shape: crescents, rings, arcs.

    Rows are linked to their nearest neighbours, the graph's first c eigenvectors give each row
    new coordinates, and `FuzzyCMeans` clusters those. Any other row takes coordinates between
    those of its nearest nodes.

    Parameters
    ----------
    n_neighbors : links from each node. "auto" is 15, or fewer for small data.
    max_nodes : beyond this many rows, the graph is built on a sample of about that size, which
        favours small and remote groups.
    m, random_state, set_aside : as in `FuzzyCMeans`.

    Attributes
    ----------
    Those of `FuzzyCMeans`. objective_ is J in the embedding. cluster_centers_ are the clusters'
    weighted means in the data's units: a curved cluster's may lie outside it, and `predict` does
    not use them. nodes_ are the graph's rows, and embedding_ their new coordinates.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        m: float | str = "auto",
        n_neighbors: int | str = "auto",
        max_nodes: int = 5000,
        random_state: Seed = None,
        *,
        set_aside: bool | str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.n_neighbors = n_neighbors
        self.max_nodes = max_nodes
        self.random_state = random_state
        self.set_aside = set_aside

    def _sets_aside_by_default(self) -> bool:
        return True

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of X."""
        every, rows, _, c = self._training_rows(X, None)
        size = whole_number("max_nodes", self.max_nodes, 10 * c, 1_000_000)
        rng = generator("random_state", self.random_state)
        some = rows
        if len(rows) > size:
            some = rows[coreset(rows, None, self._units, min(50 + c, size), size, rng)[0]]
        self.nodes_ = np.unique(some, axis=0)
        nodes = self._units.standard(self.nodes_)
        k = (
            np.clip(len(nodes) // (4 * c), 3, 15)
            if self.n_neighbors == "auto"
            else self.n_neighbors
        )
        k = whole_number('n_neighbors, unless "auto",', k, 1, 1000)
        self._nodes, self._links = Nodes(nodes), max(min(k, len(nodes) - 1), 1)
        self.embedding_ = embed(self._nodes, self._links, c, rng)

        fcm = FuzzyCMeans(c, self.m, random_state=rng, set_aside=False).fit(self.embedding_)
        self._fcm, self.m_, self.objective_, self.n_iter_ = fcm, fcm.m_, fcm.objective_, fcm.n_iter_
        labels, self.membership_ = self._assign(every)
        W = (self.membership_ if rows is every else self.membership_[~self.outliers_]) ** self.m_
        means = W.T @ self._units.standard(rows) / W.sum(axis=0)[:, None]
        self.cluster_centers_, self.labels_ = self._units.original(means), labels
        return self

    def _assign(self, X: Data, soft: bool = True) -> tuple[Labels, Array]:
        return self._fcm._assign(self._placed(X), soft)

    def _score(self, X: Data, w: Array | None) -> float:
        return self._fcm._score(self._placed(X), w)

    def _placed(self, X: Data) -> Array:
        placed = np.empty((len(X), self.embedding_.shape[1]))
        for start in range(0, len(X), BATCH):
            part = slice(start, start + BATCH)
            with np.errstate(over="ignore"):
                Z = np.clip(self._units.standard(X[part]), -1e100, 1e100)
            distances, nodes = self._nodes.nearest(Z, self._links)
            shares = memberships(np.ascontiguousarray(distances.T**2), 2.0)
            placed[part] = _sparse(shares.T, nodes, len(self.embedding_)) @ self.embedding_
        return placed


def neighbor_graph(nodes: Nodes, links: int) -> sparse.csr_matrix:
    """Link each node to its neighbours, weakly where the link is long or the data is thin."""
    distances, others = nodes.nearest(nodes.Z, links + 1)
    distances, others = distances[:, 1:], others[:, 1:]  # the nearest is the node itself
    r = np.sqrt((distances**2).mean(axis=1)) + 1e-150  # a neighbourhood's radius
    closeness = np.exp(-(distances**2) / (r[:, None] * r[others])) + 1e-4
    thinness = np.clip(np.maximum(r[:, None], r[others]) / np.median(r), 1e-3, 1e3)
    weights = closeness / thinness**6  # so that a bridge of noise is the cheapest place to cut
    graph = _sparse(weights, others, len(others))
    return (graph + graph.T) / 2


def _sparse(values: Array, columns: Labels, width: int) -> sparse.csr_matrix:
    """The matrix whose rows hold `values` in those `columns`."""
    n, k = columns.shape
    return sparse.csr_matrix((values.ravel(), columns.ravel(), np.arange(n + 1) * k), (n, width))


def embed(nodes: Nodes, links: int, c: int, rng: Generator) -> Array:
    """Unit vectors of c coordinates, alike for nodes that the graph links well."""
    if c in (1, len(nodes.Z)):
        return np.eye(c)[np.arange(len(nodes.Z)) % c]
    graph = neighbor_graph(nodes, links)
    count, islands = connected_components(graph)
    if count >= c:  # the eigenvectors would only mark islands, and c of them at random
        return np.eye(c)[join_islands(nodes.Z, islands, c)]
    return normalize(smoothest_vectors(graph, nodes.Z.shape[1], c, rng)[1])


def join_islands(nodes: Array, islands: Labels, c: int) -> Labels:
    """Merge a graph's components down to c, the small and narrowly parted first."""
    sizes = np.bincount(islands).astype(float)
    gaps, group = np.full((len(sizes), len(sizes)), np.inf), np.arange(len(sizes))
    for i in range(len(sizes) if len(sizes) > c else 0):
        distances, _ = Nodes(nodes[islands == i]).nearest(nodes, 1)
        np.minimum.at(gaps[i], islands, distances[:, 0])
    for _ in range(len(sizes) - c):
        np.fill_diagonal(gaps, np.inf)
        a, b = divmod(np.argmin(gaps**2 / np.add.outer(1 / sizes, 1 / sizes)), len(sizes))
        gaps[a] = gaps[:, a] = np.minimum(gaps[a], gaps[b])
        gaps[b] = gaps[:, b] = np.inf
        sizes[a] += sizes[b]
        group[group == b] = a
    return np.unique(group, return_inverse=True)[1][islands]
