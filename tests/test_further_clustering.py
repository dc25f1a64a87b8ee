"""Possibilistic and elliptical clusters against their equations, and every estimator's score."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist, pdist
from scipy.stats import multivariate_normal
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV

from paperlib import (
    EllipticalFuzzyCMeans,
    FuzzyCMeans,
    KernelFuzzyCMeans,
    MetaheuristicFCM,
    PossibilisticFuzzyCMeans,
    SpectralFuzzyCMeans,
    load_dataset,
)

IRIS, WINE = load_dataset("iris"), load_dataset("wine")
quick = settings(derandomize=True, deadline=None, max_examples=15)


def pal(X, V, m, a, b, eta, gamma):
    """Typicalities, J and the next centres, as Pal et al. state them."""
    D = cdist(X, V, "sqeuclidean")
    U = 1 / ((D[:, :, None] / D[:, None, :]) ** (1 / (m - 1))).sum(axis=2)
    T = 1 / (1 + (b * D / gamma) ** (1 / (eta - 1)))
    W = a * U**m + b * T**eta
    return T, (W * D + gamma * (1 - T) ** eta).sum(), W.T @ X / W.sum(axis=0)[:, None]


@quick
@given(st.integers(0, 2**32), st.sampled_from([1.5, 2, 3]), st.sampled_from([1.3, 2, 4]))
def test_possibilistic_ends_where_its_equations_rest(seed, m, eta):
    X, gamma = make_blobs(90, 3, random_state=seed % 2**31)[0], np.array([3, 9, 20])
    model = PossibilisticFuzzyCMeans(3, m, tol=1e-9, random_state=0, a=1, b=2, eta=eta, gamma=gamma)
    T, J, following = pal(X, model.fit(X).cluster_centers_, m, 1, 2, eta, gamma)
    assert model.cluster_centers_ == approx(following, abs=1e-6) and model.objective_ == approx(J)
    assert model.typicality_ == approx(T) and model.predict_typicality(X[:5]) == approx(T[:5])


@pytest.mark.parametrize(("d", "margin"), [(2, 4), (2, 20), (2, 200), (5, 10), (20, 10)])
def test_possibilistic_defaults_ignore_a_fifth_of_noise(d, margin):
    rng, truth = np.random.default_rng(d), 7 * np.eye(3, d)
    X = np.vstack([rng.normal(truth.repeat(400, 0)), rng.uniform(-margin, 7 + margin, (300, d))])
    model = PossibilisticFuzzyCMeans(3, random_state=0).fit(X)
    assert cdist(truth, model.cluster_centers_).min(axis=1).max() < 0.5
    typicality = model.typicality_.max(axis=1)
    assert np.median(typicality[1200:]) < 0.05 and np.median(typicality[:1200]) > 0.4


def test_possibilistic_keeps_touching_clusters_apart_and_ignores_a_wild_row():
    gaps = [
        pdist(PossibilisticFuzzyCMeans(3, random_state=0, a=a).fit(IRIS.data).cluster_centers_)
        for a in (0, "auto")
    ]
    assert gaps[0].min() < 1 and gaps[1].min() > 1.2
    wild = PossibilisticFuzzyCMeans(3, random_state=0).fit(np.vstack([IRIS.data, [1e6] * 4]))
    assert abs(wild.cluster_centers_).max() < 8 and pdist(wild.cluster_centers_).min() > 1


def test_an_optimiser_searches_the_possibilistic_objective():
    fit = PossibilisticFuzzyCMeans(3, 2, random_state=0).fit(IRIS.data)
    hybrid = MetaheuristicFCM(3, "pso", metric=fit.model_, random_state=0).fit(IRIS.data)
    assert hybrid.objective_ == approx(pal(IRIS.data, hybrid.cluster_centers_, *fit.model_)[1])
    assert hybrid.objective_ < 1.01 * fit.objective_
    with pytest.raises(ValueError, match="hard"):
        MetaheuristicFCM(3, metric="possibilistic", fitness="hard").fit(IRIS.data)


def densities(model, X):
    parts = zip(model.weights_, model.cluster_centers_, model.covariances_, strict=True)
    return np.transpose([share * multivariate_normal(v, C).pdf(X) for share, v, C in parts])


@pytest.mark.parametrize("m", [1.5, 2, 2.5])
def test_elliptical_ends_where_gath_and_gevas_equations_rest(m):
    X = IRIS.data[:, 1:]
    model = EllipticalFuzzyCMeans(2, m, tol=1e-13, random_state=0, shrinkage=1e-6).fit(X)
    closeness = densities(model, X) ** (1 / (m - 1))
    U = closeness / closeness.sum(axis=1, keepdims=True)
    assert model.membership_ == approx(U, abs=1e-9) and model.weights_ == approx(U.mean(axis=0))
    assert model.objective_ == approx((1 - m) * np.log(closeness.sum(axis=1)).sum())
    assert model.score(X) == approx(np.log(densities(model, X).max(axis=1)).mean())
    for u, v, C in zip(U.T, model.cluster_centers_, model.covariances_, strict=True):
        assert v == approx(np.average(X, axis=0, weights=u**m))
        assert np.cov(X.T, aweights=u**m, bias=True) == approx(C, rel=1e-4)


@pytest.mark.parametrize("n", [900, 45_000])
def test_elliptical_equals_a_gaussian_mixture_on_separate_ellipses(n):
    X, y = make_blobs(n, centers=[[0, 0], [0, 9], [0, 18]], random_state=0)
    X = X @ [[9, 4], [0, 1]]
    model = EllipticalFuzzyCMeans(3, random_state=0).fit(X)
    means = model.cluster_centers_
    peer = GaussianMixture(3, means_init=means, precisions_init=np.linalg.inv(model.covariances_))
    assert peer.set_params(random_state=0).fit(X).means_ == approx(means, abs=0.01)
    assert model.covariances_ == approx(peer.covariances_, rel=0.02)
    assert ari(y, model.labels_) > 0.99 > ari(y, FuzzyCMeans(3, random_state=0).fit_predict(X))


@pytest.mark.parametrize("c", [2, 3, 4])
def test_elliptical_separates_long_clusters_that_lie_side_by_side(c):
    y = np.repeat(range(c), 80)
    X = np.random.default_rng(c).normal(size=(len(y), 2)) @ [[2.2, 3.7], [0.43, -0.26]]
    X[:, 0] += 3.5 * y
    assert ari(y, EllipticalFuzzyCMeans(c, random_state=0).fit_predict(X)) > 0.95


def test_elliptical_does_not_collapse():
    model = EllipticalFuzzyCMeans(3, random_state=0)
    labels = model.fit_predict(WINE.data)
    assert ari(WINE.target, labels) > 0.9
    assert ari(labels, model.fit_predict(np.c_[WINE.data, np.full(178, 7)])) == 1
    assert not model.covariances_[:, -1].any()
    assert ari(WINE.target, model.fit_predict(np.c_[WINE.data, 2 * WINE.data[:, 0]])) > 0.85
    for step in (9, 15, 60):  # down to three rows of 13 features
        assert len(set(model.fit_predict(WINE.data[::step]))) == 3
    shares = np.full(178, 1 / 178)
    assert (model.fit(WINE.data, sample_weight=shares).labels_ == labels).all()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (PossibilisticFuzzyCMeans(eta=1), "eta"),
        (PossibilisticFuzzyCMeans(a=-1), "a, unless"),
        (PossibilisticFuzzyCMeans(gamma=[1, 2, 3]), "one number or 2"),
        (PossibilisticFuzzyCMeans(gamma=0), "positive"),
        (EllipticalFuzzyCMeans(shrinkage=-1), "shrinkage"),
        (EllipticalFuzzyCMeans(init=[[0], [1]]), "init must hold"),
    ],
)
def test_bad_parameters_name_the_cause(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(IRIS.data)


@pytest.mark.parametrize(
    "model",
    [
        FuzzyCMeans(),
        KernelFuzzyCMeans(),
        PossibilisticFuzzyCMeans(),
        EllipticalFuzzyCMeans(),
        MetaheuristicFCM(iterations=100),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_grid_search_finds_the_number_of_clusters(model):
    X, _ = make_blobs(300, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    search = GridSearchCV(model.set_params(random_state=0), {"n_clusters": [5, 4, 3, 2, 1]}, cv=3)
    assert search.fit(X).best_params_ == {"n_clusters": 3}


def test_scores():
    fit = FuzzyCMeans(3, random_state=0).fit(IRIS.data)
    assert fit.score(IRIS.data) == approx(silhouette_score(IRIS.data, fit.labels_))
    assert fit.score(IRIS.data, sample_weight=np.arange(150) % 2) == approx(
        fit.score(IRIS.data[1::2])
    )
    X, _ = make_moons(600, noise=0.08, random_state=0)
    search = GridSearchCV(SpectralFuzzyCMeans(random_state=0), {"n_clusters": [4, 3, 2]}, cv=3)
    assert search.fit(X).best_params_ == {"n_clusters": 2}


def test_a_hybrid_takes_a_users_method():
    def grid(fun, bounds, max_evaluations, rng):
        for x in np.linspace(*bounds[0], 11):
            fun(np.array([x]))

    model = MetaheuristicFCM(1, grid).fit([[0], [2], [10]])
    assert model.cluster_centers_.item() == 4 and model.objective_ == approx(56)
