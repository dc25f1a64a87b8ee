"""Nearest nodes and a graph's eigenvectors, against SciPy's plain answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from paperlib.clustering import eigenvectors
from paperlib.clustering.eigenvectors import smoothest_vectors
from paperlib.clustering.proximity import Nodes
from paperlib.clustering.spectral import neighbor_graph

DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "copies": lambda rng, shape: rng.integers(2, size=shape).astype(float),
    "wild": lambda rng, shape: rng.normal(size=shape) * 10 ** rng.uniform(-90, 90, (shape[0], 1)),
}


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.sampled_from(list(DRAWS)),
    st.sampled_from([1, 2, 17, 240, 241, 1700]),
    st.sampled_from([1, 2, 3, 20]),
    st.sampled_from([1, 5, 31, 300]),
    st.integers(0, 2**32),
)
def test_the_nearest_nodes_are_those_of_a_full_sort(kind, n, d, k, seed):
    rng = np.random.default_rng(seed)
    Z = DRAWS[kind](rng, (n, d))
    rows = np.r_[Z[:9], DRAWS[kind](rng, (10, d))]
    every, nodes = cdist(rows, Z), Nodes(Z)
    distances, numbers = nodes.nearest(rows, k)
    np.testing.assert_allclose(distances, np.sort(every)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, numbers, 1), rtol=1e-12)
    assert np.diff(np.sort(numbers)).all()  # none twice
    np.testing.assert_allclose(nodes.squared_distances(rows)[:, :n], every**2, rtol=1e-12)


@pytest.mark.parametrize("c", [2, 4, 11])
@pytest.mark.parametrize(("d", "spread"), [(2, 3), (4, 3), (4, 0.2), (30, 9)])
def test_eigenvectors_are_those_of_the_dense_laplacian(d, spread, c):
    """At a spread of 0.2 the graph is three islands, so 0 is an eigenvalue three times."""
    X, _ = make_blobs(400, d, cluster_std=spread, random_state=1)
    graph = neighbor_graph(Nodes(X), 10)
    L = laplacian(graph.toarray(), normed=True)
    values, Y = smoothest_vectors(graph, d, c, np.random.default_rng(0))
    assert values == approx(eigh(L)[0][:c], abs=1e-10)
    assert approx(Y * values, abs=1e-9) == L @ Y
    assert approx(np.eye(c), abs=1e-9) == Y.T @ Y


def test_a_long_ring_is_factored_and_a_cloud_is_not(monkeypatch):
    calls, factor = [], eigenvectors.by_factoring
    monkeypatch.setattr(eigenvectors, "by_factoring", lambda *a: calls.append(1) or factor(*a))
    n, rng = 5000, np.random.default_rng(0)
    smoothest_vectors(neighbor_graph(Nodes(rng.normal(size=(n, 5))), 15), 5, 3, rng)
    assert not calls
    ring = sparse.diags([1.0] * 4, [1, -1, n - 1, 1 - n], (n, n), format="csr")
    wave = 1 - np.cos(2 * np.pi / n)  # of the sine and the cosine that go round once
    assert smoothest_vectors(ring, 3, 3, rng)[0] == approx([0, wave, wave], abs=1e-12)
    assert calls
