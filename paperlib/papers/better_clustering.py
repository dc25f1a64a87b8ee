"""How much work each clustering method needs to reach the lowest objective."""

import warnings
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from paperlib.clustering.fcm import FuzzyCMeans, KernelFuzzyCMeans
from paperlib.clustering.hybrid import START_UPDATES, MetaheuristicFCM
from paperlib.compiled import Array
from paperlib.datasets import load_dataset
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, RunSeed, rounded

# The clusters' sizes, the dimensions, and the side of the cube in which their centres are drawn.
LAYOUTS = {
    "many": ([30] * 30, 2, 60),
    "uneven": ([200] * 3 + [10] * 7, 2, 40),
    "very_uneven": ([1500] + [3] * 3, 2, 20),
    "10_dimensions": ([25] * 20, 10, 10),
    "50_dimensions": ([40] * 6, 50, 2),
}
PAPERS = (
    *("iris", "wine", "zoo", "crescent_full_moon", "half_kernel"),
    *("balance_scale", "user_knowledge", "breast_cancer", "seeds", "fertility"),
)
PAPER_A = {"method": "tlbo", "init": "fcm", "iterations": 150, "options": {"replace_worst": True}}
RESTARTED = {"FCM": "random", "k-means++": "k-means++"}
HYBRIDS: dict[str, Row] = {
    "FCM-CWOA": {"method": "woa", "chaos": "logistic"},
    "TLBO on J": PAPER_A,
    "TLBO-KFCM": PAPER_A | {"metric": "gaussian", "fitness": "hard"},
}
# The last two minimise Paper A's hard kernel objective; the others, J at m = 2.
METHODS = (*RESTARTED, "swaps", "FCM-CWOA", "TLBO on J", "TLBO-KFCM", "kernel swaps")


@cache
def labelled(name: str) -> tuple[Array, np.ndarray]:
    """The rows and classes of a data set, or of a layout of unit Gaussian clusters."""
    if name not in LAYOUTS:
        dataset = load_dataset(name)
        return dataset.data.round(6), dataset.target
    sizes, d, side = LAYOUTS[name]
    rng, y = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    return (side * rng.random((len(sizes), d))[y] + rng.normal(size=(len(y), d))).round(3), y


def one_run(case: Row, seed: RunSeed) -> Row:
    """The best objective after so many passes over the data, and the best fit's ARI."""
    (X, y), method = labelled(case["dataset"]), case["method"]
    c, sigma, rng = len(set(y)), 2 * X.var(axis=0).sum(), np.random.default_rng(seed.own)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if method in HYBRIDS:
            best = MetaheuristicFCM(c, sigma=sigma, random_state=rng, **HYBRIDS[method]).fit(X)
            start = best.population * START_UPDATES if best.init == "fcm" else 0
            marks = np.unique(np.geomspace(1, best.n_iter_, 20).round().astype(int)) - 1
            passes, values = start + best.evaluations_[marks], best.history_[marks]
        elif method == "kernel swaps":
            best = KernelFuzzyCMeans(c, m=1.001, sigma=sigma, random_state=rng).fit(X)
            nearest = cdist(X, best.cluster_centers_, "sqeuclidean").min(axis=1)
            passes, values = [best.n_passes_], [-2 * np.expm1(-nearest / sigma).sum()]
        elif method == "swaps":
            best = FuzzyCMeans(c, m=2, random_state=rng).fit(X)
            passes, values = [best.n_passes_], [best.objective_]
        else:
            passes, values, spent = [], [], 0.0
            for _ in range(case["restarts"]):
                fit = FuzzyCMeans(c, m=2, swaps=0, init=RESTARTED[method], random_state=rng).fit(X)
                spent += fit.n_passes_
                if not values or fit.objective_ < values[-1]:
                    best, passes, values = fit, [*passes, spent], [*values, fit.objective_]
            passes, values = [*passes, spent], [*values, best.objective_]
    return {
        "passes": np.ceil(passes).astype(int),
        "objective": rounded(values),
        "ari": round(adjusted_rand_score(y, best.labels_), 3),
    }


def success_against_work(
    datasets: Sequence[str] = (*PAPERS, *LAYOUTS), runs: int = 30, restarts: int = 20, seed: int = 0
) -> Experiment:
    """Every method on every data set. A restarted method's first entry is its first start."""
    cases = [{"dataset": name, "method": method} for name in datasets for method in METHODS]
    data = {name: labelled(name) for name in datasets}
    modules = ["paperlib.optimizers.woa", "paperlib.optimizers.tlbo"]
    return Experiment(
        "better_clustering", one_run, cases, runs, seed, {"restarts": restarts}, data, modules
    )


EXPERIMENTS = (success_against_work,)
