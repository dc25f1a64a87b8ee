"""A model is its equations: the kernels, a user's own, and what an edit to them reaches."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.base import clone

from paperlib import FuzzyCMeans, KernelFuzzyCMeans, MetaheuristicFCM, load_dataset
from paperlib.clustering.equations import fuzzy_fitness, hard_fitness, memberships
from paperlib.clustering.models import MODELS, Chebyshev, Gaussian
from paperlib.files import ROOT

IRIS = load_dataset("iris").data
START = IRIS[[0, 50, 100]] + 0.05
KERNELS = {  # K(s), and a row's pull
    "gaussian": (lambda s: np.exp(-s), lambda s: np.exp(-s)),
    "cauchy": (lambda s: 1 / (1 + s), lambda s: 1 / (1 + s) ** 2),
    "hypertangent": (lambda s: 1 - np.tanh(s), lambda s: 1 / np.cosh(s) ** 2),
    "log": (lambda s: -np.log(1 + s), lambda s: 1 / (1 + s)),
}


def kernel_J(X, V, kernel, m, sigma):
    K = KERNELS[kernel][0]
    D = 2 * (K(0) - K(cdist(V, X, "sqeuclidean") / sigma))
    return ((D ** (-1 / (m - 1))).sum(axis=0) ** (1 - m)).sum()


@pytest.mark.parametrize("kernel", KERNELS)
class TestEveryKernel:
    @settings(derandomize=True, deadline=None, max_examples=15)
    @given(seed=st.integers(0, 2**32), m=st.sampled_from([1.25, 1.7, 2, 3]))
    def test_one_update(self, kernel, seed, m):
        X, V = np.split(np.random.default_rng(seed).normal(size=(304, 3)), [300])
        (K, pull), s = KERNELS[kernel], cdist(V, X, "sqeuclidean") / 5
        U = (K(0) - K(s)) ** (-1 / (m - 1))
        W = (U / U.sum(axis=0)) ** m * pull(s)
        fit = KernelFuzzyCMeans(4, m, 5, init=V, max_iter=1, kernel=kernel).fit(X)
        assert fit.cluster_centers_ == approx(W @ X / W.sum(axis=1, keepdims=True))
        assert fit.objective_ == approx(kernel_J(X, fit.cluster_centers_, kernel, m, 5))

    def test_the_iteration_a_hybrid_and_scipy_reach_one_minimum(self, kernel):
        best = minimize(lambda v: kernel_J(IRIS, v.reshape(3, 4), kernel, 2, 3), START.ravel()).fun
        fit = KernelFuzzyCMeans(3, 2, 3, kernel=kernel, random_state=0).fit(IRIS)
        hybrid = MetaheuristicFCM(3, "pso", metric=kernel, sigma=3, init="fcm", random_state=0)
        assert [fit.objective_, hybrid.fit(IRIS).objective_] == approx([best, best], rel=1e-5)

    @pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, float])
    def test_the_equations_take_any_array(self, kernel, dtype):
        X, V = np.array([[0], [3], [9], [15]]), np.array([[1], [14]])
        r2, model = cdist(X, V, "sqeuclidean").astype(dtype).T, MODELS[kernel](2, 100)
        K = KERNELS[kernel][0]
        assert model.dissimilarity(r2) == approx(2 * (K(0) - K(r2 / 100)), rel=1e-5)
        assert fuzzy_fitness(model, r2, np.ones(4)) == approx(kernel_J(X, V, kernel, 2, 100))
        hard = 2 * (K(0) - K(np.array([1, 4, 25, 1]) / 100)).sum()
        assert hard_fitness(model, r2, np.ones(4, int)) == approx(hard)
        assert memberships(np.array([[1, 0], [9, 7]], dtype)[:, ::-1], 2)[0] == approx([1, 0.9])


@pytest.mark.parametrize("seed", range(5))
def test_automatic_sigma_is_as_good_as_fcm_beside_a_small_broad_class(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(np.repeat([95, 165, 215], [200, 900, 900]), [30] * 200 + [20] * 1800)[:, None]
    fcm, auto, fixed = (
        np.sort(model.set_params(init=[[95], [165], [215]]).fit(X).cluster_centers_.ravel())
        for model in (FuzzyCMeans(3), KernelFuzzyCMeans(3), KernelFuzzyCMeans(3, sigma=2 * X.var()))
    )
    assert auto == approx(fcm, abs=1) and fixed[0] > fcm[0] + 10


@pytest.mark.parametrize(("low", "high", "count"), [(25, 30, 15), (-300, 300, 6), (1e6, 2e6, 2)])
def test_automatic_sigma_resists_outliers(low, high, count):
    rng, truth = np.random.default_rng(0), np.array([[0, 0], [6, 0], [0, 6]])
    X = np.vstack([rng.normal(truth.repeat(200, axis=0)), rng.uniform(low, high, (count, 2))])
    plain, kernel = (
        cdist(truth, kind(3, random_state=0, set_aside=False).fit(X).cluster_centers_)
        .min(axis=1)
        .max()
        for kind in (FuzzyCMeans, KernelFuzzyCMeans)
    )
    assert kernel < 0.25 and plain > 2 * kernel


@pytest.mark.filterwarnings("ignore:clusters are empty", "ignore:centres coincide")
def test_a_hybrids_automatic_sigma_is_paper_as_without_gross_outliers():
    hybrid = MetaheuristicFCM(3, "pso", metric="gaussian", iterations=1)
    for X in (IRIS, np.vstack([IRIS, [1e6] * 4, [-999] * 4])):
        assert hybrid.fit(X).sigma_ == approx(2 * IRIS.var(axis=0).sum())


def test_labels_by_euclidean_distance():
    hybrid = MetaheuristicFCM(3, "pso", metric="chebyshev", iterations=20, random_state=0)
    own, plain = clone(hybrid).fit(IRIS), hybrid.set_params(labels_by="euclidean").fit(IRIS)
    assert own.objective_ == plain.objective_ and (own.labels_ != plain.labels_).any()
    assert (plain.predict(IRIS) == cdist(IRIS, plain.cluster_centers_).argmin(axis=1)).all()


class Cauchy(NamedTuple):
    """A user's, with the name and fields of the package's, but the log kernel's equations."""

    m: float
    sigma: float

    def ratio(self, r2):
        return r2 / self.sigma

    def dissimilarity(self, r2):
        return 2 * np.log1p(self.ratio(r2))

    def pull(self, D):
        return np.exp(-D / 2)


def test_a_users_model_serves_every_job():
    KernelFuzzyCMeans(3, kernel="cauchy").fit(IRIS)
    expected = KernelFuzzyCMeans(3, 1.5, 3, kernel="log", random_state=0).fit(IRIS)
    for options in ({"kernel": Cauchy, "m": 1.5, "sigma": 3}, {"kernel": Cauchy(1.5, 3)}):
        fit = clone(KernelFuzzyCMeans(3, random_state=0, **options)).fit(IRIS)
        assert (fit.m_, fit.sigma_, fit.objective_) == approx((1.5, 3, expected.objective_))
        assert pickle.loads(pickle.dumps(fit)).predict_proba(IRIS) == approx(expected.membership_)
    hybrid = MetaheuristicFCM(3, "pso", metric=Cauchy(2, 3), iterations=5).fit(IRIS)
    assert hybrid.objective_ == approx(kernel_J(IRIS, hybrid.cluster_centers_, "log", 2, 3))


CELL = """
class Mine(NamedTuple):
    m: float

    def dissimilarity(self, r2):
        return FACTOR * r2

    def pull(self, D):
        return 1
"""


def run_cell(text, names):
    exec(text, names)
    return KernelFuzzyCMeans(3, 2, init=START, max_iter=1, kernel=names["Mine"]).fit(IRIS)


def notebook():
    return {"__name__": "__main__", "NamedTuple": NamedTuple, "np": np, "FACTOR": 1}


def test_redefining_a_model_or_what_it_reads_takes_effect():
    J, names = FuzzyCMeans(3, 2, init=START, max_iter=1).fit(IRIS).objective_, notebook()
    assert run_cell(CELL, names).objective_ == approx(J)
    assert run_cell(CELL.replace("* r2", "* r2 * 3"), names).objective_ == approx(3 * J)
    assert run_cell("FACTOR = 5", names).objective_ == approx(15 * J)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def pull", "def pul", "needs a method pull"),
        ("pull(self, D)", "pull(self)", r"Mine.pull\(0\) failed"),
        ("FACTOR * r2", "self.sigma * r2", "no attribute 'sigma'"),
        ("return FACTOR", "FACTOR", "finite number.*None"),
        ("FACTOR * r2", "np.exp(-r2)", "must grow"),
        ("FACTOR * r2", "r2 - 1", "at least"),
        ("return 1", "return 1 / D", "finite number.*inf"),
        ("return 1", "return 1 / (1 + D)", "slope"),
        ("FACTOR * r2", "float(__import__('decimal').Decimal(r2))", "cannot compile"),
        ("(NamedTuple)", "", "must be a NamedTuple"),
        ("m: float", "q: float", "a field m"),
        ("m: float", "m: float\n    width: float", "value for width"),
    ],
)
def test_a_slip_in_a_model_is_an_error_that_names_it(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        run_cell(CELL.replace(old, new), notebook())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "laplace"}, "cauchy"),
        ({"kernel": Chebyshev}, "no pull"),
        ({"kernel": Gaussian(2, -1)}, "positive"),
        ({"kernel": Gaussian(1, 1)}, "greater than 1"),
        ({"kernel": Gaussian(2, 1), "m": 3}, "no effect"),
    ],
)
def test_a_bad_kernel_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        KernelFuzzyCMeans(3, **options).fit(IRIS)


FOUR_JOBS = """
import json, numpy as np, paperlib as p
from paperlib.clustering.iteration import Problem
from paperlib.clustering.models import Gaussian
from paperlib.clustering.forecasts import survey
X, V = np.array([[0.0], [1], [3], [6]]), np.array([[0.5], [5]])
kfcm = p.KernelFuzzyCMeans(2, 2, 9, init=V, max_iter=0).fit(X)
hybrid = p.MetaheuristicFCM(2, "random", metric="gaussian", sigma=9, iterations=1, random_state=0)
terms = survey(Problem.of(X, Gaussian(2, 9)), V)[2]
u = kfcm.predict_proba(X)[2, 0]
print(json.dumps([kfcm.objective_, terms[2], u, hybrid.fit(X).objective_]))
"""


def python(folder, script, **variables):
    environment = os.environ | {"PYTHONPATH": str(folder), **variables}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return np.array(json.loads(done.stdout))


@pytest.mark.parametrize(
    ("file", "old", "new", "uncompiled"),
    [
        ("equations.py", "closeness, 1 / (m - 1)", "closeness, 2 / (m - 1)", "0"),
        ("models.py", "expm1(-(r2 / self.sigma))", "expm1(-(2 * r2 / self.sigma))", "1"),
    ],
)
def test_one_edit_reaches_iteration_search_prediction_and_fitness(
    tmp_path, file, old, new, uncompiled
):
    shutil.copytree(ROOT / "paperlib", tmp_path / "paperlib")  # with whatever is already compiled
    before = python(tmp_path, FOUR_JOBS, NUMBA_DISABLE_JIT=uncompiled)
    path = tmp_path / "paperlib/clustering" / file
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    after = python(tmp_path, FOUR_JOBS, NUMBA_DISABLE_JIT=uncompiled)
    assert (abs(after / before - 1) > 1e-3).all()


def test_every_estimator_runs_without_the_compiler():
    script = """
import json, paperlib as p
X = p.load_dataset("iris").data[::6]
kinds = p.FuzzyCMeans, p.KernelFuzzyCMeans, p.PossibilisticFuzzyCMeans, p.EllipticalFuzzyCMeans
models = [kind(2, swaps=2, random_state=0) for kind in kinds]
for metric in ("euclidean", "chebyshev", "possibilistic"):
    models.append(p.MetaheuristicFCM(2, "pso", None, metric, 2, 5, 2, random_state=0))
print(json.dumps([model.fit(X).objective_ for model in models]))
"""
    uncompiled = python(ROOT, script, NUMBA_DISABLE_JIT="1", PYTHONWARNINGS="error::RuntimeWarning")
    assert uncompiled == approx(python(ROOT, script), rel=1e-4)
