"""Paper B's clustering study (its Tables 4 to 6): 37 algorithms on six data sets."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, rand_score

from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.hybrid import MetaheuristicFCM
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, RunSeed, curve, rounded
from paperlib.papers.inputs import dataset_of, method_of, own_function
from paperlib.papers.paper_b_functions.protocol import PAPER_MAPS

DATASETS = ("iris", "balance_scale", "user_knowledge", "breast_cancer", "seeds", "fertility")
METHODS = ("woa", "pso", "gwo", "sca", "alo")


def _chaotic(label: str, mixing: str, **options: Any) -> dict[str, Row]:
    options |= {"method": "woa", "options": {"mixing": mixing}}
    return {label.format(i): {"chaos": name, **options} for i, name in enumerate(PAPER_MAPS, 1)}


# Each hybrid's label, as in the paper, and its arguments under the main reading.
PLAIN = {f"FCM-{method.upper()}": {"method": method} for method in METHODS}
NORMALIZED = _chaotic("FCM-CWOA{}", "faded")
UNNORMALIZED = _chaotic("FCM-CWOA{}*", "replaced", normalized=False)
CHEBYSHEV = _chaotic("FCWOA{}-c", "faded", metric="chebyshev")
# Not in the paper: the Chebyshev distance without chaos, and with a stronger optimiser.
CONTROLS = {f"FC{m.upper()}-c": {"method": m, "metric": "chebyshev"} for m in ("woa", "pso")}
HYBRIDS: dict[str, Row] = {**PLAIN, **NORMALIZED, **UNNORMALIZED, **CHEBYSHEV, **CONTROLS}
ALGORITHMS = ("k-means", "FCM", *PLAIN, *NORMALIZED, *UNNORMALIZED, *CHEBYSHEV)


def one_run(case: Row, seed: RunSeed) -> Row:
    """Cluster once.

    `objective` is what the algorithm minimised, and `euclidean` the Euclidean J of its centres.
    `gap` is the least distance between two centres, as a share of the rows' root mean square
    distance from their mean. Only the five plain hybrids keep a `curve`, and only the Chebyshev
    ones the indices of Euclidean labels too. Every reading of a case runs from the same seed.
    """
    dataset, algorithm = dataset_of(case), case["algorithm"]
    seed = seed._replace(case={"dataset": case["dataset"], "algorithm": algorithm})
    X, c, m, T = dataset.data, len(dataset.target_names), case["m"], case["iterations"]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # `gap` tells
        if algorithm == "k-means":
            model = KMeans(c, init="random", n_init=1, max_iter=T, tol=0, random_state=seed.own)
            V, objective = model.fit(X).cluster_centers_, model.inertia_
            euclidean = FuzzyCMeans(c, m, init=V, max_iter=0).fit(X).objective_
        elif algorithm == "FCM":
            model = FuzzyCMeans(c, m, 0, "random", max_iter=T, tol=1e-6, random_state=seed.own)
            objective = euclidean = model.fit(X).objective_
        else:
            protocol = {"m": m, "population": case["population"], "iterations": T}
            model = MetaheuristicFCM(c, random_state=seed.own, **protocol, **_arguments(case))
            objective, euclidean = model.fit(X).objective_, model.euclidean_objective_
    gap = pdist(model.cluster_centers_).min() / np.sqrt(X.var(axis=0).sum())
    row = {
        "objective": float(rounded(objective, 10)),
        "euclidean": float(rounded(euclidean, 10)),
        **_indices(dataset.target, model.labels_),
        "gap": float(rounded(gap, 3)),
        "curve": curve(model.history_, 6) if algorithm in PLAIN else None,
    }
    if algorithm in CHEBYSHEV:  # as labels_by="euclidean" would, without a second search
        nearest = cdist(X, model.cluster_centers_).argmin(axis=1)
        row |= _indices(dataset.target, nearest, "_euclidean")
    return row


def _arguments(case: Row) -> Row:
    """A hybrid's arguments. An algorithm that is not the paper's is a method, on their budget."""
    if (algorithm := case["algorithm"]) not in HYBRIDS:
        budget = case["population"] * case["iterations"]
        return {"method": method_of(algorithm), "max_evaluations": budget}
    reading = {"options": {"mixing": case["mixing"]}} if "mixing" in case else {}
    return HYBRIDS[algorithm] | reading


def _indices(classes: np.ndarray, labels: np.ndarray, suffix: str = "") -> Row:
    return {
        f"rand{suffix}": float(rounded(rand_score(classes, labels))),
        f"ari{suffix}": float(rounded(adjusted_rand_score(classes, labels))),
    }


def clustering(
    datasets: Sequence[str] = DATASETS,
    runs: int = 30,
    population: int = 50,
    iterations: int = 1000,
    m: float = 2.0,
    seed: int = 0,
    algorithms: Sequence[str] = ALGORITHMS,
    name: str = "paper_b_clustering",
    table: str | None = None,
) -> Experiment:
    """The paper's protocol, under the main reading. `table` is as in `dataset_of`."""
    settings = {"population": population, "iterations": iterations, "m": float(m), "table": table}
    loaded = {dataset: dataset_of(settings | {"dataset": dataset}) for dataset in datasets}
    return Experiment(
        name,
        one_run,
        [{"dataset": d, "algorithm": algorithm} for d in datasets for algorithm in algorithms],
        runs=runs,
        seed=seed,
        settings=settings,
        data={dataset: (found.data, found.target) for dataset, found in loaded.items()},
        user_code=own_function,
    )


def chebyshev_controls(**protocol: Any) -> Experiment:
    """The same protocol for the two algorithms that part the distance from the search."""
    return clustering(**protocol, algorithms=tuple(CONTROLS), name="paper_b_chebyshev")


EXPERIMENTS = (clustering, chebyshev_controls)
