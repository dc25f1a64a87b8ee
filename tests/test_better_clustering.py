"""The swap search, the choice of m, curved clusters and the validity indices."""

import tracemalloc
import warnings

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import paperlib as pl
from paperlib import FuzzyCMeans, SpectralFuzzyCMeans, load_dataset
from paperlib.clustering.forecasts import audition, survey
from paperlib.clustering.iteration import Problem
from paperlib.clustering.models import Euclidean
from paperlib.clustering.rows import Units
from paperlib.clustering.sampling import coreset, spread_out
from paperlib.clustering.swaps import _next_swap, descend, settle

GRID = np.array([(8 * i, 8 * j) for i in range(6) for j in range(6)], dtype=float)


def J(X, V, m):
    return ((cdist(X, V) ** (-2 / (m - 1))).sum(axis=1) ** (1 - m)).sum()


def test_swaps_find_the_optimum_that_single_starts_miss():
    X, _ = datasets.make_blobs([60, 100] * 18, centers=GRID, random_state=0)
    best = FuzzyCMeans(36, m=2, init=GRID).fit(X).objective_

    def successes(**options):
        fits = (FuzzyCMeans(36, m=2, random_state=seed, **options).fit(X) for seed in range(20))
        return sum(fit.objective_ < 1.001 * best for fit in fits)

    assert successes() == successes(init="random") == 20
    assert successes(swaps=0) < 15


def test_a_restart_from_huddled_centres_finds_what_swaps_alone_miss():
    rng = np.random.default_rng(39)  # a layout of 150 on which it gains most
    d, c = rng.choice([8, 12, 16]), rng.integers(20, 45)
    side = rng.uniform(5, 14) * c ** (1 / d)
    y = rng.choice(c, 600, p=rng.dirichlet(np.ones(c) * rng.choice([0.7, 3, 50])))
    X = rng.uniform(0, side, (c, d))[y] + rng.normal(size=(600, d))
    problem = Problem.of(X, Euclidean(2))
    start = descend(problem, settle(problem, spread_out(X, None, c, rng)), 16 + 2 * c, rng)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = FuzzyCMeans(c, m=2, init=start.V, swaps=16, random_state=0).fit(X)
    assert J(X, fit.cluster_centers_, 2) < 0.997 * J(X, start.V, 2)


def test_a_swap_that_settles_slowly_is_not_lost():
    """J is lowest with the large cloud halved, and two centres part only slowly in a round one."""
    X, _ = datasets.make_blobs([5000, 100], centers=[[0, 0], [10, 0]], random_state=0)
    halved = FuzzyCMeans(2, m=2, init=[[-1, 0], [1, 0]]).fit(X).objective_
    fits = (FuzzyCMeans(2, m=2, set_aside=False, random_state=s).fit(X) for s in range(50))
    assert sum(fit.objective_ < 1.001 * halved for fit in fits) >= 48


def test_swaps_vary_the_centre_and_the_site_of_the_closest_failure_by_turns():
    promise = np.array([[9.0, 1, 3], [2, 4, 0], [1, 1, 5]])  # centres × sites
    assert _next_swap(promise, None, 0) == (0, 0)
    assert [_next_swap(promise, (1, 2), turn) for turn in (0, 1)] == [(2, 2), (1, 1)]
    promise[1] = 0  # that centre has been everywhere
    assert _next_swap(promise, (1, 2), 1) == (0, 0)


@pytest.mark.parametrize("m", [1.3, 2.0])
def test_what_the_search_expects_of_losing_or_adding_a_centre(m):
    X, V, sites = np.split(np.random.default_rng(0).normal(size=(307, 3)), [300, 305])
    problem = Problem.of(X, Euclidean(m))
    need, _, terms = survey(problem, V)
    assert need == approx([J(X, np.delete(V, k, axis=0), m) - J(X, V, m) for k in range(5)])
    benefit = audition(problem, sites, terms)[1]
    assert benefit == approx([J(X, V, m) - J(X, [*V, site], m) for site in sites])


def test_large_data_is_searched_on_a_sample_that_keeps_a_tiny_cluster():
    centres = [[0, 0], [9, 0], [3000, 0]]
    X, y = datasets.make_blobs([150_000, 100_000, 4], centers=centres, random_state=0)
    kept, weights = coreset(X, None, Units.of(X), 3, 5000, np.random.default_rng(0))
    assert len(kept) < 5500 and np.bincount(y[kept], weights) == approx(np.bincount(y), rel=0.1)
    model = FuzzyCMeans(3, random_state=0).fit(X)
    assert model.m_ == 2 and ari(y, model.labels_) > 0.999
    assert model.objective_ == approx(J(X, model.cluster_centers_, 2))
    assert model.objective_ == approx(FuzzyCMeans(3, init=centres).fit(X).objective_)


def test_a_fit_needs_one_copy_of_the_data_and_its_outputs():
    X, _ = datasets.make_blobs(1_000_000, 3, centers=4, random_state=0)
    model = FuzzyCMeans(4, random_state=0).fit(X[:30_000])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes + model.membership_.nbytes + model.labels_.nbytes


def test_m_is_lowered_only_where_centres_would_coincide():
    X, y = datasets.load_digits(return_X_y=True)
    model = FuzzyCMeans(10, random_state=0).fit(X)
    assert model.m_ < 2 and ari(y, model.labels_) >= 0.62
    with pytest.warns(ConvergenceWarning, match="coincide"):
        assert FuzzyCMeans(10, m=2, random_state=0).fit(X).m_ == 2
    X, y = datasets.make_blobs(600, 400, centers=6, cluster_std=9, random_state=0)
    assert ari(y, FuzzyCMeans(6, random_state=0).fit(X).labels_) >= 0.95
    assert FuzzyCMeans(3, random_state=0).fit(load_dataset("iris").data).m_ == 2


def test_kfcm_on_standardised_wine():
    wine = load_dataset("wine")
    assert ari(wine.target, pl.KernelFuzzyCMeans(3).fit_predict(scale(wine.data))) >= 0.85


@pytest.mark.parametrize("name", ["crescent_full_moon", "half_kernel"])
def test_spectral_separates_paper_as_sets_and_predicts_new_rows(name):
    for seed in range(15):
        data, new = load_dataset(name, seed=seed), load_dataset(name, seed=99)
        model = SpectralFuzzyCMeans(2, random_state=seed).fit(data.data)
        assert ari(data.target, model.labels_) >= 0.99
        assert ari(new.target, model.predict(new.data)) >= 0.99


@pytest.mark.parametrize("n", [1000, 100_000])
def test_spectral_on_moons_and_rings_that_noise_connects(n):
    moons = datasets.make_moons(n, noise=0.11, random_state=7)
    for X, y in (moons, datasets.make_circles(n, noise=0.08, factor=0.5, random_state=7)):
        assert ari(y, SpectralFuzzyCMeans(2, random_state=0).fit_predict(X)) > 0.95


def test_spectral_memberships_are_graded_along_a_bridge():
    X, _ = datasets.make_moons(1000, noise=0.05, random_state=1)
    bridge = np.c_[np.ones(15), np.linspace(0, -0.5, 15)]
    u = SpectralFuzzyCMeans(2, random_state=0).fit(np.vstack([X, bridge])).membership_[-15:, 0]
    assert np.ptp(u) > 0.95 and ((u > 0.05) & (u < 0.95)).sum() >= 3


def test_spectral_joins_the_nearest_of_too_many_components():
    centres = [[0, 0], [6, 0], [0, 6], [40, 40], [46, 40], [40, 46]]
    X, y = datasets.make_blobs(900, centers=centres, cluster_std=0.4, random_state=0)
    assert ari(y // 3, SpectralFuzzyCMeans(2).fit_predict(X)) == 1


def test_indices_by_hand():
    U = [[1, 0], [0.5, 0.5], [0, 1]]
    assert pl.partition_coefficient(U) == approx(2.5 / 3)
    assert pl.xie_beni([[0], [2], [5]], [[0], [4]], U) == approx((1 + 1 + 1) / 3 / 16)
    assert pl.xie_beni([[0], [2], [5]], [[0], [4]], U, m=3) == approx((0.5 + 0.5 + 1) / 3 / 16)
    assert pl.xie_beni([[0], [2], [5]], [[1], [1]], U) == np.inf
    with pytest.raises(ValueError, match="sum to 1"):
        pl.partition_coefficient(np.transpose(U))


def test_the_sampled_silhouette_estimates_scikit_learns():
    X, y = datasets.make_blobs([3000, 900, 12], cluster_std=2, random_state=3)
    exact = silhouette_score(X, y)
    assert pl.sampled_silhouette(X + 1e9, y, sample_size=5000) == approx(exact, abs=1e-6)
    assert pl.sampled_silhouette(X, y, sample_size=800) == approx(exact, abs=0.03)


def test_the_rescaled_coefficient_runs_from_0_for_even_shares_to_1_for_hard_clusters():
    table = pl.choose_n_clusters(load_dataset("iris").data, range(2, 6), m=2).table
    for c, row in table.iterrows():
        expected = np.interp(row["partition coefficient"], [1 / c, 1], [0, 1])
        assert row["rescaled coefficient"] == approx(expected)
