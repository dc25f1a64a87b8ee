"""Defaults on awkward data: wild rows, uneven sizes, many features, gaps."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

import paperlib as pl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
IRIS = pl.load_dataset("iris")
BLOBS, CLASSES = make_blobs(300, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
WEIGHTED = [
    pl.FuzzyCMeans,
    pl.KernelFuzzyCMeans,
    pl.PossibilisticFuzzyCMeans,
    pl.EllipticalFuzzyCMeans,
    pl.MetaheuristicFCM,
]
every_estimator = pytest.mark.parametrize("kind", [*WEIGHTED, pl.SpectralFuzzyCMeans])


@every_estimator
def test_a_slip_of_the_decimal_point_is_marked_and_changes_nothing(kind):
    clean = kind(3, random_state=0).fit(IRIS.data)
    fit = kind(3, random_state=0).fit(np.vstack([IRIS.data, [6.4, 3.2, 47, 1.5]]))
    assert np.flatnonzero(fit.outliers_).tolist() == [150] and not clean.outliers_.any()
    assert (fit.labels_[:150] == clean.labels_).all()


@every_estimator
@pytest.mark.parametrize("wild", [[1e15], [1e30], [-1.797e308], [-99999] * 6, [1e300, -80, 1e9]])
def test_wild_rows(kind, wild):
    fit = kind(3, random_state=0).fit(np.vstack([BLOBS, np.c_[wild, np.ones(len(wild))]]))
    assert ari(CLASSES, fit.labels_[:300]) == 1 and np.isfinite(fit.membership_).all()
    assert fit.outliers_.tolist() == [False] * 300 + [True] * len(wild)


@pytest.mark.parametrize("kind", WEIGHTED)
def test_a_wild_row_of_no_weight(kind):
    X, w = np.vstack([BLOBS, [-1.797e308, 0]]), np.arange(301) < 300
    fit = kind(3, random_state=0, set_aside=False).fit(X, sample_weight=w)
    assert ari(CLASSES, fit.labels_[:300]) == 1


@every_estimator
@pytest.mark.parametrize("distance", [80, 1e5])
def test_a_group_of_ten_keeps_its_centre(kind, distance):
    X = np.vstack([BLOBS, BLOBS[CLASSES == 0][:10] + distance])
    fit = kind(4, random_state=0).fit(X)
    assert ari([*CLASSES, *[3] * 10], fit.labels_) == 1 and not fit.outliers_.any()


def test_the_textbook_algorithm_marks_a_wild_row_but_keeps_it():
    X = np.vstack([BLOBS, [1e4, 0]])
    for options in ({"m": 2, "swaps": 0, "init": "random"}, {"set_aside": False}):
        fit = pl.FuzzyCMeans(3, random_state=0, **options).fit(X)
        assert fit.outliers_[-1] and fit.cluster_centers_.max() > 9000


@pytest.mark.parametrize("kind", WEIGHTED[:4])
@pytest.mark.parametrize(("sizes", "d"), [([5000, 100], 2), ([3000, 100, 100], 4)])
def test_a_small_cluster_beside_a_large_one(kind, sizes, d):
    X, y = make_blobs(sizes, centers=10 * np.eye(len(sizes), d, k=-1), random_state=0)
    assert ari(y, kind(len(sizes), random_state=0).fit_predict(X)) > 0.99


@pytest.mark.parametrize("kind", WEIGHTED[:4])
@pytest.mark.parametrize(
    ("n", "d", "far"), [(5000, 2, 20), (5000, 1, 15), (3000, 8, 20), (60_000, 3, 20)]
)
def test_ten_rows_far_from_thousands_get_a_centre(kind, n, d, far):
    X, y = make_blobs([n, 10], centers=far * np.eye(2, d, k=-1), random_state=0)
    assert ari(y, kind(2, random_state=0).fit_predict(X)) == 1


@every_estimator
@pytest.mark.parametrize("count", [3, 6, 9])
def test_a_loose_handful_of_far_rows_takes_no_centre(kind, count):
    handful = np.random.default_rng(count).normal(600, 60, (count, 2))
    fit = kind(3, random_state=0).fit(np.vstack([BLOBS, handful]))
    assert ari(CLASSES, fit.labels_[:300]) == 1 and fit.outliers_.sum() == count


def test_m_is_not_lowered_to_give_scattered_noise_a_centre():
    rng, truth = np.random.default_rng(0), 8 * np.eye(4, 5)
    X = np.vstack([rng.normal(truth.repeat(120, axis=0)), rng.uniform(-40, 48, (120, 5))])
    fit = pl.FuzzyCMeans(4, random_state=0).fit(X)
    assert ari(np.arange(480) // 120, fit.labels_[:480]) > 0.99


def test_time_courses_get_firm_memberships_and_shuffled_ones_do_not():
    rng = np.random.default_rng(0)
    phases = rng.integers(4, size=(2000, 1)) * np.pi / 2
    X = np.sin(np.linspace(0, 4 * np.pi, 17) + phases) + rng.normal(0, 1.1, (2000, 17))
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        real, shuffled = (
            np.mean(pl.FuzzyCMeans(4, random_state=0).fit(rows).membership_.max(axis=1) > 0.7)
            for rows in (X, rng.permuted(X, axis=1))
        )
    assert real > 0.5 and shuffled < real / 2


@every_estimator
def test_a_gap_is_named(kind):
    frame = pd.DataFrame(IRIS.data.copy(), columns=[*"abcd"])
    frame.iloc[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 7, column 2 \('c'\)"):
        kind(3).fit(frame)
    with pytest.raises(ValueError, match="masked at row 7, column 2"):
        kind(3).fit(np.ma.array(IRIS.data, mask=frame.isna()))


def test_a_hybrid_far_from_the_origin_finds_the_clusters_or_says_so():
    X, y = make_blobs(250, centers=5, cluster_std=0.1, random_state=1)
    for seed in range(3):
        assert ari(y, pl.MetaheuristicFCM(5, random_state=seed).fit_predict(X + 1000)) == 1
    with pytest.warns(ConvergenceWarning, match="empty|coincide"):
        pl.MetaheuristicFCM(5, "sca", iterations=20, random_state=0).fit(X + 1000)


def test_the_default_hybrid_keeps_a_small_cluster_and_a_named_method_keeps_m():
    y = np.repeat([0, 1], [2500, 50])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + np.outer(y, [10, 0])
    assert ari(y, pl.MetaheuristicFCM(iterations=100, random_state=0).fit_predict(X)) == 1
    for published in ({"method": "pso"}, {"chaos": "sine"}):
        assert pl.MetaheuristicFCM(iterations=100, random_state=0, **published).fit(X).m_ == 2
