"""Quick hard partitions into every number of clusters, for `choose_n_clusters` to judge."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.linalg import qr
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from paperlib.clustering.base import count_distinct
from paperlib.clustering.eigenvectors import smoothest_vectors
from paperlib.clustering.models import Euclidean
from paperlib.clustering.proximity import Nodes
from paperlib.clustering.rows import Labels, Units, assign
from paperlib.clustering.sampling import spread_out
from paperlib.clustering.spectral import join_islands, neighbor_graph
from paperlib.clustering.valleys import means
from paperlib.compiled import Array


def compact_partitions(Z: Array, most: int, rng: Generator) -> Iterator[Labels]:
    """From many small cells down to two: join the pair that costs least, and let k-means settle."""
    cells = min(most + most // 2 + 10, max(len(Z) // 4, most))
    cells = min(cells, count_distinct(Z, cells))
    labels = k_means(Z, spread_out(Z, None, cells, rng))
    while (c := labels.max() + 1) > 1:
        if c <= most:
            yield labels
        V, sizes = means(Z, labels), np.bincount(labels)
        costs = cdist(V, V, "sqeuclidean") / np.add.outer(1 / sizes, 1 / sizes)  # Ward's
        np.fill_diagonal(costs, np.inf)
        a, b = divmod(costs.argmin(), c)
        joined = renumbered(np.where(labels == a, b, labels))
        settled = k_means(Z, means(Z, joined), 2 if c > min(most + 1, 20) else 10)
        labels = settled if settled.max() == joined.max() else joined  # skip no number


def stretched(Z: Array, labels: Labels) -> tuple[Array, Labels]:
    """Coordinates in which the average cluster is round, and the partition settled in them."""
    for _ in range(6):
        offsets = Z - means(Z, labels)[labels]
        variances, axes = np.linalg.eigh(offsets.T @ offsets)
        view = Z @ axes / np.sqrt(variances + 1e-9 * variances[-1] + 1e-30)
        labels = k_means(view, means(view, labels), 2)
    return view, labels


def curved_partitions(
    Z: Array, most: int, links: int, rng: Generator
) -> Iterator[tuple[Labels, float]]:
    """Spectral partitions into 2, 3, ... clusters, which share one set of eigenvectors.

    With each comes the ratio of the next eigenvalue to its last: how much dearer one more cut is.
    """
    nodes, node_of = np.unique(Z, axis=0, return_inverse=True)
    if (most := min(most, len(nodes) // (2 * links))) < 2:
        return
    graph = neighbor_graph(Nodes(nodes), links)
    count, islands = connected_components(graph)
    start = np.random.default_rng(rng.integers(2**32))
    eigenvalues, vectors = smoothest_vectors(graph, Z.shape[1], most + 1, start)
    eigenvalues += 1e-6  # an island's is 0
    for c in range(2, most + 1):
        if c <= count:
            labels = join_islands(nodes, islands, c)
        else:
            points = normalize(vectors[:, :c])
            corners = qr(points.T, mode="r", pivoting=True)[1][:c]  # rows at right angles
            labels = k_means(points, points[corners])
        yield labels[node_of], eigenvalues[c] / eigenvalues[c - 1] if c >= count else 1.0


def k_means(Z: Array, V: Array, steps: int = 10) -> Labels:
    """The labels after a few of Lloyd's steps from V, short of any that would empty a cluster."""
    units, model = Units(np.zeros(Z.shape[1]), 1.0), Euclidean(2.0)
    labels = renumbered(assign(Z, units, V, model, soft=False)[0])
    for _ in range(steps - 1):
        following = assign(Z, units, V := means(Z, labels), model, soft=False)[0]
        if (following == labels).all() or not np.bincount(following, minlength=len(V)).all():
            break
        labels = following
    return labels


def renumbered(labels: Labels) -> Labels:
    """The same clusters, numbered without gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
