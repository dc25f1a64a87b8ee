"""How many clusters there are, if any, of what shape, and how stable."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.stats import power_divergence
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import normalize, scale

import paperlib as pl
from paperlib import choose_n_clusters, load_dataset
from paperlib.clustering.valleys import depth

BLOBS, BLOB = make_blobs(240, centers=[[0, 0], [9, 0], [0, 9]], random_state=1)


def test_a_valleys_depth_is_the_root_of_the_g_statistic():
    G = power_divergence([30, 11], lambda_="log-likelihood").statistic
    assert (depth(30.0, 11.0), depth(11.0, 30.0)) == approx((np.sqrt(G), -np.sqrt(G)))
    assert depth(10.0, 0.0) == approx(np.sqrt(20 * np.log(2)))


def test_few_clouds_are_taken_for_groups():
    rng = np.random.default_rng(0)
    draws = [rng.normal, rng.uniform, rng.exponential, rng.lognormal]
    found = [choose_n_clusters(draw(size=(150, d))) for draw in draws for d in (1, 2, 5, 15)]
    assert sum(choice.n_clusters > 1 for choice in found) <= 1


def standardised(rows):
    return scale(rows, axis=1)


@pytest.mark.parametrize("n", [100, 400])
@pytest.mark.parametrize("d", [3, 4, 6, 12])
@pytest.mark.parametrize("scaled", [standardised, normalize])
def test_noise_scaled_by_rows_is_one_cloud(scaled, d, n):
    assert choose_n_clusters(scaled(np.random.default_rng(5).normal(size=(n, d)))).n_clusters == 1


def test_other_even_surfaces_are_one_cloud():
    rng = np.random.default_rng(0)
    ring, other = (normalize(rng.normal(size=(600, 2))) for _ in range(2))
    tube, torus = np.c_[ring, rng.uniform(0, 2, 600)], np.c_[ring, other]
    shell = rng.normal(normalize(rng.normal(size=(600, 4))), 0.05)
    band = rng.normal(ring, 0.1)
    assert [choose_n_clusters(X).n_clusters for X in (tube, torus, shell, band)] == [1, 1, 1, 1]


@pytest.mark.parametrize(("d", "noise"), [(3, 0.3), (4, 0.45), (6, 0.6), (12, 1.2)])
def test_groups_on_a_sphere_are_found(d, noise):
    y = np.arange(300) % 3
    waves = standardised(np.cos(2 * np.pi * (np.arange(d) / d + y[:, None] / 3)))
    choice = choose_n_clusters(standardised(np.random.default_rng(0).normal(waves, noise)))
    assert choice.n_clusters == 3 and ari(y, choice.model.labels_) > 0.9


def time_courses(seed):
    y, shapes = np.repeat([0, 1, 2], [60, 45, 30]), [[0, 1, 2, 3], [3, 2, 1, 0], [0, 3, 3, 0]]
    return standardised(np.random.default_rng(seed).normal(np.array(shapes)[y], 0.2))[1:], y[1:]


@pytest.mark.parametrize("seed", range(4))
def test_a_chance_neck_does_not_split_a_tight_group(seed):
    X, y = time_courses(seed)
    assert ari(y, choose_n_clusters(X).model.labels_) == 1


def test_no_model_is_taken_for_shrinking_a_cluster_to_one_row(monkeypatch):
    monkeypatch.setattr("paperlib.clustering.structure._chips", lambda *proposals: False)
    choice = choose_n_clusters(time_courses(0)[0], range(1, 11))
    assert choice.n_clusters == 4 and np.bincount(choice.model.labels_).min() > 5


def test_one_cloud_still_offers_a_cut():
    X = np.random.default_rng(0).normal(size=(300, 2)) * [3, 1]
    choice = choose_n_clusters(X)
    assert (choice.n_clusters, choice.is_cut, choice.agree) == (1, False, False)
    assert not choice.model.predict(X).any() and choice.stability.tolist() == [1]
    assert choice.split.is_cut and "cut through one cloud" in str(choice)
    forced = choose_n_clusters(X, [2])
    assert forced.is_cut and ari(X[:, 0] > 0, forced.model.labels_) > 0.7


def test_the_gaps_between_ratings_are_no_valleys():
    assert choose_n_clusters(np.random.default_rng(0).integers(1, 6, (600, 2))).n_clusters == 1


@pytest.mark.parametrize(("name", "right"), [("wine", {3}), ("iris", {2, 3}), ("seeds", {2, 3})])
def test_overlapping_groups_are_found(name, right):
    assert choose_n_clusters(scale(load_dataset(name).data)).n_clusters in right


def test_many_clusters():
    grid = 8 * np.indices((7, 6)).reshape(2, -1).T
    X, y = make_blobs(42 * 40, centers=grid, random_state=0)
    choice = choose_n_clusters(X)
    assert (choice.n_clusters, choice.shape) == (42, "compact")
    assert ari(y, choice.model.labels_) > 0.99


@pytest.mark.parametrize("small", [10, 100])
def test_a_small_group_beside_a_large_one(small):
    X, y = make_blobs([2000, small], centers=[[0, 0], [20, 0]], random_state=0)
    choice = choose_n_clusters(X)
    assert ari(y, choice.model.labels_) == 1 and choice.stability.min() > 0.85


@pytest.mark.parametrize("colours", [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0], [100], [200]]])
def test_three_flat_colours(colours):
    X = np.repeat(np.array(colours, np.uint8), [300, 200, 20], axis=0)
    assert choose_n_clusters(X).n_clusters == 3


def stretched_blobs(n_samples, random_state):
    X, y = make_blobs(n_samples, centers=[[0, 0], [1, 6]], random_state=random_state)
    return X * [8, 1] @ [[1, 1], [-1, 1]], y


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (stretched_blobs, "elliptical"),
        (lambda n, random_state: make_moons(n, noise=0.07, random_state=random_state), "curved"),
        (lambda n, **seed: make_circles(n, noise=0.04, factor=0.5, **seed), "curved"),
    ],
)
def test_the_model_has_the_clusters_shape_and_predicts_new_rows(make, shape):
    choice = choose_n_clusters(make(600, random_state=0)[0])
    new, y = make(200, random_state=1)
    assert (choice.n_clusters, choice.shape) == (2, shape)
    assert ari(y, choice.model.predict(new)) > 0.95


def test_sparse_rings_are_not_cut_into_slices():
    X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    assert ari(y, choose_n_clusters(X).model.labels_) > 0.95


def test_many_rows_do_not_turn_an_arcs_pieces_into_clusters():
    assert choose_n_clusters(make_moons(10_000, noise=0.07, random_state=0)[0]).n_clusters == 2


@pytest.mark.parametrize("far", [60, 1e4, 1e30, -1.797e308])
def test_a_gross_outlier_is_no_cluster_and_hides_none(far):
    choice = choose_n_clusters(np.vstack([BLOBS, [far, 0]]))
    assert (choice.n_clusters, choice.shape) == (3, "compact")
    assert ari(BLOB, choice.model.labels_[:-1]) == 1 and choice.stability.min() > 0.95


def test_stability_and_separation_single_out_the_cluster_that_was_cut():
    choice = choose_n_clusters(BLOBS, [4])
    halves = np.bincount(choice.model.labels_) < 70
    assert halves.sum() == 2
    assert choice.separation[halves].max() < 2.5 < choice.separation[~halves].min()
    assert choice.stability[halves].max() < choice.stability[~halves].min()


def test_units_and_origin_do_not_matter():
    for X in (BLOBS * 1e-200, BLOBS + 1e9, np.c_[BLOBS, np.ones(len(BLOBS))]):
        assert ari(BLOB, choose_n_clusters(X).model.labels_) == 1


def test_a_given_estimator_and_m_are_used_and_the_indices_give_a_second_opinion():
    table, template = pd.DataFrame(BLOBS, columns=["a", "b"]), pl.KernelFuzzyCMeans()
    choice = choose_n_clusters(table, range(2, 6), estimator=template, m=1.5)
    assert isinstance(choice.model, pl.KernelFuzzyCMeans) and template.m == "auto"
    assert (choice.n_clusters, choice.m, choice.agree) == (3, 1.5, True)
    assert choice.table.index.tolist() == [2, 3, 4, 5] and set(choice.votes.values()) == {3}
    assert choice.model.feature_names_in_.tolist() == ["a", "b"]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="a candidate"):
        choose_n_clusters(BLOBS, [0, 2])
    with pytest.raises(ValueError, match="1 distinct rows"):
        choose_n_clusters(np.ones((9, 2)), [2, 3])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 3)), elements=st.integers(-9, 9)))
def test_any_small_table_gets_a_whole_answer(X):
    choice = choose_n_clusters(X)
    assert 1 <= choice.n_clusters <= len(np.unique(X, axis=0))
    assert choice.stability.shape == choice.separation.shape == (choice.n_clusters,)
    assert ((choice.stability >= 0) & (choice.stability <= 1)).all()
    assert (choice.model.predict(X) == choice.model.labels_).all()


def test_chance_necks_in_strips_and_rings_seldom_pass_for_valleys():
    rng = np.random.default_rng(0)
    strips = [rng.uniform(size=(400, 2)) * [length, 1] for length in (5, 10, 20) * 5]
    rings = [rng.normal(normalize(rng.normal(size=(300, 2))), 0.2) for _ in range(5)]
    assert sum(choose_n_clusters(X, range(1, 7)).n_clusters > 1 for X in strips + rings) <= 1


def test_a_true_gap_in_a_strip_is_found():
    X = np.random.default_rng(0).uniform(size=(400, 2)) * [10, 1]
    X[:, 0] += 0.5 * (right := X[:, 0] > 5)
    assert ari(right, choose_n_clusters(X).model.labels_) > 0.95
