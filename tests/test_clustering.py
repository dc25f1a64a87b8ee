"""The estimators against the equations in plain NumPy, and what they promise of any input."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from paperlib import (
    EllipticalFuzzyCMeans,
    FuzzyCMeans,
    KernelFuzzyCMeans,
    MetaheuristicFCM,
    PossibilisticFuzzyCMeans,
    SpectralFuzzyCMeans,
    load_dataset,
)
from paperlib.clustering.equations import memberships
from paperlib.optimizers import METHODS

pytestmark = pytest.mark.filterwarnings("ignore:centres coincide", "ignore:clusters are empty")
OPTIMA = json.loads(Path(__file__).with_name("reference").joinpath("fcm.json").read_text())["sets"]
IRIS = load_dataset("iris").data
ITERATED = [FuzzyCMeans, KernelFuzzyCMeans]
FURTHER = [PossibilisticFuzzyCMeans, EllipticalFuzzyCMeans]
ALL = [
    *(kind(3, random_state=0) for kind in (*ITERATED, *FURTHER, SpectralFuzzyCMeans)),
    KernelFuzzyCMeans(3, kernel="cauchy", random_state=0),
    MetaheuristicFCM(3, "woa", iterations=30, random_state=0),
]
quick = settings(derandomize=True, deadline=None, max_examples=40)


def textbook(X, V, m, sigma=None, w=1, metric="euclidean"):
    """Memberships, J and the next centres."""
    squared = cdist(X, V, metric) ** 2
    K = np.exp(-squared / sigma) if sigma else 1
    D = 2 * (1 - K) if sigma else squared
    U = 1 / ((D[:, :, None] / D[:, None, :]) ** (1 / (m - 1))).sum(axis=2)
    W = U**m * np.reshape(w, (-1, 1))
    return U, (W * D).sum(), (W * K).T @ X / (W * K).sum(axis=0)[:, None]


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d, c = draw(st.integers(10, 600)), draw(st.integers(1, 9)), draw(st.integers(1, 9))
    m = draw(st.sampled_from([1.125, 1.25, 1.5, 1.7, 2, 3, 4]))
    return rng.normal(size=(n, d)), rng.normal(size=(c, d)), m, rng.integers(1, 4, n)


def test_one_update_by_hand():
    # From centres 1 and 4, rows 0, 2 and 4 have memberships 16/17, 4/5 and 0 of the first.
    model = FuzzyCMeans(2, m=2, init=[[1], [4]], max_iter=0).fit([[0], [2], [4]])
    assert model.membership_[:, 0] == approx([16 / 17, 0.8, 0])
    assert model.objective_ == approx(16 / 17 + 0.8)
    model.set_params(max_iter=1).fit([[0], [2], [4]])
    assert model.cluster_centers_[:, 0] == approx(
        [1.28 / (256 / 289 + 0.64), 4.08 / (1.04 + 1 / 289)]
    )


def test_a_row_on_coincident_centres_is_shared_among_them():
    assert memberships(np.array([[0.0], [3], [0]]), 7.0).ravel().tolist() == [0.5, 0, 0.5]


@quick
@given(problems(), st.sampled_from([None, 3.0, 40.0]))
def test_one_update_equals_the_equations(problem, sigma):
    X, V, m, w = problem
    model = KernelFuzzyCMeans(sigma=sigma) if sigma else FuzzyCMeans()
    model.set_params(n_clusters=len(V), m=m, init=V, max_iter=1).fit(X, sample_weight=w)
    moved = textbook(X, V, m, sigma, w)[2]
    U, J, _ = textbook(X, moved, m, sigma, w)
    assert model.cluster_centers_ == approx(moved) and model.objective_ == approx(J)
    np.testing.assert_allclose(model.membership_, U, atol=1e-7)
    assert abs(model.membership_.sum(axis=1) - 1).max() < 1e-14
    assert (model.labels_ == cdist(X, moved).argmin(axis=1)).all()


@pytest.mark.parametrize("kind", ITERATED)
@quick
@given(problems())
def test_the_objective_never_rises(kind, problem):
    X, V, m, _ = problem
    J = np.array([kind(len(V), m=m, init=V, max_iter=T).fit(X).objective_ for T in range(6)])
    assert (np.diff(J) <= 1e-12 * J[0]).all()


@pytest.mark.parametrize("kind", ITERATED + FURTHER)
@quick
@given(problems())
def test_weights_equal_repeated_rows_in_any_order(kind, problem):
    X, V, m, w = problem
    w = w - (np.arange(len(w)) == 0) * w  # a weight of 0 too
    model = kind(len(V), m=m, init=V, max_iter=8, tol=0)
    repeated = clone(model).fit(np.random.default_rng(0).permutation(X.repeat(w, axis=0)))
    model.fit(X, sample_weight=w)
    assert model.cluster_centers_ == approx(repeated.cluster_centers_, abs=1e-8)
    assert model.objective_ == approx(repeated.objective_)


@pytest.mark.parametrize("name", OPTIMA)
def test_optima_equal_scikit_fuzzys(name):
    data, expected = load_dataset(name), OPTIMA[name]
    model = FuzzyCMeans(expected["clusters"], m=2, random_state=0).fit(data.data)
    assert model.objective_ == approx(expected["J"], rel=1e-5)
    if "rand" in expected:
        indices = [score(data.target, model.labels_) for score in (rand_score, adjusted_rand_score)]
        assert indices == approx([expected["rand"], expected["adjusted_rand"]], abs=1e-4)
    if name != "zoo":
        plain = model.set_params(swaps=0, init="random").fit(data.data)
        assert plain.objective_ == approx(expected["J"], rel=1e-5)


@pytest.mark.parametrize("model", ALL, ids=lambda model: type(model).__name__)
class TestEveryEstimator:
    def test_scikit_learns_checks(self, model):
        results = check_estimator(model, on_fail=None, on_skip=None)
        failed = {result["check_name"] for result in results if result["status"] == "failed"}
        assert len(results) > 40 and failed <= {"check_sample_weight_equivalence_on_dense_data"}

    @pytest.mark.parametrize(("factor", "offset"), [(1e-30, 0), (1e140, 0), (1, 1e9)])
    def test_units_and_origin(self, model, factor, offset):
        if offset and isinstance(model, MetaheuristicFCM):
            model = clone(model).set_params(method="pso")  # which, unlike WOA, has no origin
        X = IRIS + np.random.default_rng(0).normal(0, 0.02, IRIS.shape)
        plain = clone(model).fit(X)
        moved = clone(model).fit(X * factor + offset)
        assert (plain.labels_ == moved.labels_).all()
        assert (moved.cluster_centers_ - offset) / factor == approx(
            plain.cluster_centers_, abs=1e-3
        )

    @pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float32])
    def test_number_types(self, model, dtype):
        X = (IRIS * 30).round() - (120 if dtype is np.int8 else 0)
        fits = [clone(model).fit(data).membership_ for data in (X, X.astype(dtype))]
        assert (fits[0] == fits[1]).all()

    def test_prediction_repeats_the_fit_and_changes_nothing(self, model):
        frame = pd.DataFrame(IRIS, columns=[*"abcd"])
        fitted = clone(model).fit(frame)
        centres, U = fitted.cluster_centers_.copy(), fitted.membership_.copy()
        assert fitted.predict_proba(frame * 1e6).sum(axis=1) == approx(1)
        assert (fitted.cluster_centers_ == centres).all() and (fitted.membership_ == U).all()
        assert pickle.loads(pickle.dumps(fitted)).predict_proba(frame) == approx(U)
        assert (fitted.predict(frame[::7]) == fitted.labels_[::7]).all()
        assert len(set(make_pipeline(StandardScaler(), clone(model)).fit_predict(frame))) == 3

    @pytest.mark.parametrize("m", [1.0001, 2, 50])
    def test_duplicates_a_constant_column_and_rows_on_centres(self, model, m):
        X = np.array([[0, 7], [1, 7], [5, 7]]).repeat(20, axis=0)
        fitted = clone(model).set_params(m=m).fit(X)
        assert fitted.membership_.sum(axis=1) == approx(1)
        assert len(set(fitted.labels_)) == 3 or m == 50

    @pytest.mark.parametrize(
        ("X", "parameters", "cause"),
        [
            ([[0], [1], [np.nan]], {}, "NaN"),
            ([[0], [1], [np.inf]], {}, "infinity"),
            ([[0.0], [1], [1], [-0.0]], {}, "2 distinct rows"),
            (IRIS, {"m": 1}, "greater than 1"),
            (IRIS, {"m": "two"}, "m must"),
            (IRIS, {"n_clusters": 10**9}, "limit"),
            (IRIS, {"random_state": "x"}, "random_state"),
        ],
    )
    def test_bad_input_names_the_cause(self, model, X, parameters, cause):
        with pytest.raises(ValueError, match=cause):
            clone(model).set_params(**parameters).fit(X)


def test_far_from_every_centre_the_kernel_still_labels_and_strands_no_centre():
    model = KernelFuzzyCMeans(3, m=2, sigma=1, init=[[0], [5], [1e4]]).fit([[0], [1], [5], [6]])
    assert model.cluster_centers_[2, 0] == 1e4
    assert model.predict([[-900], [900]]).tolist() == [0, 1]


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    X, fits = np.random.default_rng(0).normal(size=(200_000, 4)), []
    for threads in (1, 3):
        monkeypatch.setattr("paperlib.clustering.threads.thread_limit", lambda n=threads: n)
        fits.append(FuzzyCMeans(5, m=2, init=X[:5] + 0.1, max_iter=1).fit(X))
    assert (fits[0].membership_ == fits[1].membership_).all()
    assert fits[0].cluster_centers_ == approx(textbook(X, X[:5] + 0.1, 2)[2])


@quick
@given(problems(), st.sampled_from(["euclidean", "chebyshev", "gaussian"]), st.booleans())
def test_a_hybrids_objective_is_that_of_its_centres(problem, metric, hard):
    X, V, m, w = problem
    sigma, distance = (5.0, "euclidean") if metric == "gaussian" else (None, metric)
    model = MetaheuristicFCM(len(V), "random", metric=metric, m=m, iterations=2, random_state=0)
    model.set_params(sigma=5.0, fitness="hard" if hard else "fuzzy").fit(X, sample_weight=w)
    V = model.cluster_centers_
    U, J, _ = textbook(X, V, m, sigma, w, distance)
    nearest = cdist(X, V, distance).min(axis=1) ** 2
    fitness = w @ (2 - 2 * np.exp(-nearest / sigma) if sigma else nearest) if hard else J
    assert model.objective_ == model.history_[-1] == approx(fitness)
    assert model.start_objective_ == model.history_[0]  # random search first evaluates its start
    assert model.euclidean_objective_ == approx(textbook(X, V, m, w=w)[1])
    np.testing.assert_allclose(model.membership_, U, atol=1e-7)
    assert ((X.min(axis=0) <= V) & (X.max(axis=0) >= V)).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_optimiser_can_share_paper_as_start(method):
    def first(method, **options):
        model = MetaheuristicFCM(3, method, metric="gaussian", init="fcm", iterations=1, **options)
        return model.set_params(init_random_state=4).fit(IRIS).objective_

    start = first("random", random_state=0)  # one iteration of which only evaluates the start
    assert start == first("woa", random_state=1) >= first(method, random_state=2)
    kfcm = KernelFuzzyCMeans(3, m=2, sigma=2 * IRIS.var(axis=0).sum())
    assert start == approx(kfcm.fit(IRIS).objective_, rel=0.01)


def test_a_hybrid_reaches_the_fcm_optimum_and_passes_chaos_on():
    pso = MetaheuristicFCM(3, "pso", random_state=0).fit(IRIS)
    assert pso.objective_ == approx(OPTIMA["iris"]["J"])
    variants = {}, {"chaos": "sine"}, {"chaos": "sine", "normalized": False}
    fits = [
        MetaheuristicFCM(3, "woa", iterations=50, random_state=0, **v).fit(IRIS) for v in variants
    ]
    assert len({fit.objective_ for fit in fits}) == 3
