"""Leaps, and the work of whole fits. Work is counted in passes, never timed."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import paperlib as pl
from paperlib.clustering import iteration
from paperlib.clustering.acceleration import blank_memory, leap
from paperlib.clustering.iteration import Problem, accelerate, converge
from paperlib.clustering.models import Cauchy, Euclidean, Gaussian, Possibilistic
from paperlib.clustering.sampling import merged, spread_out

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
OVERLAPPING = make_blobs(900, 3, centers=9, center_box=(0, 7), random_state=0)[0]


def update(X, V):
    """The textbook's J at V, and its next centres, for m = 2."""
    closeness = 1 / cdist(V, X, "sqeuclidean")
    W = (closeness / closeness.sum(axis=0)) ** 2
    return (1 / closeness.sum(axis=0)).sum(), W @ X / W.sum(axis=1, keepdims=True)


def test_a_leap_by_hand():
    # The plain update takes 0 to 1, and 1 to 1.9. The moves 1 + 0.9 + 0.81 + ... end at 10.
    def totals(mean):
        return np.array([[5 * mean, 5, 0.0]])

    target, V0, V = np.empty((1, 1)), np.zeros((1, 1)), np.ones((1, 1))
    assert leap(target, blank_memory(1), 0, V0, totals(1), V, totals(1.9)) == 1
    assert target[0, 0] == approx(10)
    assert leap(target, blank_memory(1), 0, V0, totals(1), V, totals(2.1)) == 0  # moves that grow


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(0, 3), st.sampled_from([1.001, 1.25, 1.7, 2, 3]))
def test_leaps_never_raise_j_and_end_where_the_plain_update_rests(seed, kind, m):
    rng = np.random.default_rng(seed)
    d, c = rng.integers(1, 7, 2)
    X, V = rng.standard_t(4, (150, d)), rng.normal(size=(c, d))
    models = Euclidean(m), Gaussian(m, 9), Cauchy(m, 2), Possibilistic(m, 1, 4, 2, np.ones(c))
    problem = Problem.of(X, models[kind])
    states = list(islice(accelerate(problem, V), 200))
    assert (np.diff([state.J for state in states]) <= 1e-12 * states[0].J).all()
    assert approx(states[-1].J, rel=1e-6) == converge(problem, states[-1].V, 5).J


def test_leaps_reach_the_plain_updates_optimum_in_under_a_third_of_the_passes():
    V = rested = OVERLAPPING[:9] + 0.1
    for _ in range(3000):
        J, rested = update(OVERLAPPING, rested)
    plain, leaping = (Problem.of(OVERLAPPING, Euclidean(2)) for _ in range(2))
    assert approx(J) == converge(plain, V, 5000, 1e-6).J
    assert approx(J) == converge(leaping, V, 5000, 1e-6, leaps=True).J
    assert leaping.passes < plain.passes / 3


def test_without_swaps_every_step_is_the_textbooks():
    V = start = OVERLAPPING[:9] + 0.1
    for _ in range(12):
        V = update(OVERLAPPING, V)[1]
    for swaps in (0, "auto"):
        fit = pl.FuzzyCMeans(9, 2, swaps, start, max_iter=12).fit(OVERLAPPING)
        assert fit.cluster_centers_ == approx(V, abs=1e-10)


@pytest.mark.filterwarnings("ignore:centres coincide")
def test_an_update_of_wide_rows_in_short_blocks_is_the_textbooks():
    X = np.random.default_rng(0).normal(size=(500, 301))
    fit = pl.FuzzyCMeans(5, 2, init=X[:5] + 0.1, max_iter=1).fit(X)
    assert fit.cluster_centers_ == approx(update(X, X[:5] + 0.1)[1], abs=1e-10)


def test_a_grids_boxes_keep_the_weight_the_mean_and_nearly_all_of_j():
    X, _ = make_blobs(9000, centers=6, random_state=0)
    w = np.random.default_rng(0).integers(4, size=len(X)).astype(float)
    problem = Problem.of(X, Euclidean(2), w)
    state = converge(problem, spread_out(X, w, 6, np.random.default_rng(0)), 20)
    boxes, weights = merged(problem, 0.5)
    assert len(boxes) < len(X) / 8 and weights.sum() == approx(w.sum())
    assert weights @ boxes == approx(w @ X)
    coarse = Problem.of(boxes, Euclidean(2), weights)
    assert approx(state.J, rel=0.05) == converge(coarse, state.V, 0).J


def test_k_means_plus_plus_takes_one_row_of_each_far_group_that_has_weight():
    X, y = make_blobs([500, 3, 3, 50], centers=1e4 * np.eye(4), random_state=0)
    for seed in range(10):
        V = spread_out(X, 1.0 * (y < 3), 3, np.random.default_rng(seed))
        assert sorted(V.argmax(axis=1)) == [0, 1, 2]


@pytest.mark.parametrize(("n", "d", "c"), [(400, 3, 4), (4000, 30, 4), (4000, 30, 40)])
def test_clear_clusters_take_few_passes_at_any_size(n, d, c):
    X, _ = make_blobs(n, d, centers=c, center_box=(0, 60), random_state=0)
    assert pl.FuzzyCMeans(c, random_state=0).fit(X).n_passes_ < 50


@pytest.mark.parametrize("d", [1, 4, 7, 12, 30, 300])
def test_the_automatic_m_needs_only_squares_and_square_roots(d):
    X, _ = make_blobs(200, d, random_state=0)
    assert pl.FuzzyCMeans(3, random_state=0).fit(X).m_ in 1 + 0.5 ** np.arange(8)


def test_the_possibilistic_a_is_chosen_without_a_run_on_all_rows_for_each_value(monkeypatch):
    X, _ = make_blobs(200_000, 3, centers=[[0, 0, 0], [2, 0, 0], [0, 9, 0]], random_state=0)
    rows, sweep = [], iteration.sweep
    monkeypatch.setattr(iteration, "sweep", lambda p, V: rows.append(p.weights.size) or sweep(p, V))
    fit = pl.PossibilisticFuzzyCMeans(3, random_state=0).fit(X)
    assert fit.a_ > 0.3 and sum(rows) < 40 * len(X)
