"""Paper A's experiments 1 and 2, and the controls that change one of their choices at a time.

A case has a `dataset`, a `method`, a `start` ("fcm" as in the paper, or "uniform"), a
`sigma_factor`, and a `budget`: "generations" as in the paper, or "evaluations", where every
method may spend what TLBO does. Run r of every "fcm" start on a data set draws the same rows,
except in plain KFCM, which starts from random memberships and has no population.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from paperlib.clustering.equations import fuzzy_fitness, hard_fitness
from paperlib.clustering.fcm import KernelFuzzyCMeans
from paperlib.clustering.hybrid import MetaheuristicFCM
from paperlib.clustering.models import Euclidean, Gaussian
from paperlib.compiled import Array
from paperlib.experiments.record import Row
from paperlib.experiments.runner import CHECKPOINTS, Experiment, RunSeed, rounded
from paperlib.papers.inputs import dataset_of

DATASETS = ("iris", "wine", "zoo", "crescent_full_moon", "half_kernel")
KERNEL_HYBRIDS = ("TLBO-KFCM", "PSO-KFCM", "GA-KFCM")
SEARCHES = {
    "TLBO-KFCM": "tlbo",
    "PSO-KFCM": "pso",
    "GA-KFCM": "ga",
    "TLBO-FCM": "tlbo",
    "Random search": "random",
}
CONDITIONS = (  # start, sigma_factor, budget, methods; the first is the paper's
    ("fcm", 1.0, "generations", ("KFCM", *KERNEL_HYBRIDS, "TLBO-FCM")),
    ("fcm", 0.1, "generations", ("KFCM", *KERNEL_HYBRIDS)),
    ("fcm", 10.0, "generations", ("KFCM", *KERNEL_HYBRIDS)),
    ("uniform", 1.0, "generations", (*KERNEL_HYBRIDS, "TLBO-FCM")),
    ("fcm", 1.0, "evaluations", (*KERNEL_HYBRIDS, "Random search")),
    ("fcm", 0.1, "evaluations", KERNEL_HYBRIDS),
    ("fcm", 10.0, "evaluations", KERNEL_HYBRIDS),
    ("uniform", 1.0, "evaluations", (*KERNEL_HYBRIDS, "Random search")),
)
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5)  # a run has settled once it is this near its final fitness


def kernel_width(X: Array) -> float:
    """σ, which the paper does not give: twice the mean squared distance to the mean."""
    return float(rounded(2 * X.var(axis=0).sum(), 12))


def sampled_generations(last: int) -> NDArray[np.int64]:
    """Where a run's progress is kept: the start, every early generation, then steps of a tenth."""
    return np.unique([0, *np.geomspace(1, max(last, 1), CHECKPOINTS - 1).round()]).astype(np.int64)


def one_run(case: Row, seed: RunSeed) -> Row:
    """Cluster once. `fitness` is Eq. 15, and `settled` "No. of iterations" at each tolerance."""
    dataset = dataset_of(case)
    X, c = dataset.data, len(dataset.target_names)
    sigma = case["sigma_factor"] * kernel_width(X)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Centres that coincide, or have no rows, are among the results.
        V, progress = (_textbook if case["method"] == "KFCM" else _hybrid)(case, seed, X, c, sigma)
    squared, w = cdist(V, X, "sqeuclidean"), np.ones(len(X))
    return {
        "fitness": hard_fitness(
            Euclidean(2) if case["method"] == "TLBO-FCM" else Gaussian(2, sigma), squared, w
        ),
        "euclidean_J": float(rounded(fuzzy_fitness(Euclidean(2), squared, w), 8)),
        "ari": round(adjusted_rand_score(dataset.target, squared.argmin(axis=0)), 4),
        **progress,
        "centres": rounded(V) if seed.run == 0 else None,
    }


def _textbook(case: Row, seed: RunSeed, X: Array, c: int, sigma: float) -> tuple[Array, Row]:
    model = KernelFuzzyCMeans(c, m=2, sigma=sigma, swaps=0, init="random", random_state=seed.own)
    model.fit(X)
    return model.cluster_centers_, {"updates": model.n_iter_}


def _hybrid(case: Row, seed: RunSeed, X: Array, c: int, sigma: float) -> tuple[Array, Row]:
    method, N, T = SEARCHES[case["method"]], case["population"], case["iterations"]
    model = MetaheuristicFCM(
        c,
        method=method,
        options={"replace_worst": True} if method == "tlbo" else None,
        metric="euclidean" if case["method"] == "TLBO-FCM" else "gaussian",
        sigma=sigma,
        fitness="hard",
        population=N,
        iterations=T,
        max_evaluations=N + 2 * N * T if case["budget"] == "evaluations" else None,
        init=case["start"],
        init_random_state=seed.shared_by("dataset"),
        random_state=seed.own,
    ).fit(X)
    history = np.asarray(model.history_)
    if method != "random":  # whose first iteration only evaluates the start: that is generation 0
        history = np.append(model.start_objective_, history)
    excess, last = history / (history[-1] or 1.0) - 1, len(history) - 1
    return model.cluster_centers_, {
        "settled": [np.argmax(excess <= tolerance) for tolerance in TOLERANCES],
        "generations": last,
        "evaluations": int(model.evaluations_[-1]),
        "cost": int(model.evaluations_[-1] - N) // last,  # evaluations in a generation
        # Millionths above the final fitness: three digits of the fitness itself would hide 0.1%.
        "excess": rounded(1e6 * excess[sampled_generations(last)], 3).round().astype(np.int64),
    }


def experiment(
    datasets: Sequence[str] = DATASETS,
    runs: int = 30,
    population: int = 50,
    iterations: int = 150,
    seed: int = 0,
    table: str | None = None,
) -> Experiment:
    """Every method under every condition, on each data set. `table` is as in `dataset_of`."""
    cases = [
        {"dataset": name, "method": method, "start": start, "sigma_factor": k, "budget": budget}
        for name in datasets
        for start, k, budget, methods in CONDITIONS
        for method in methods
    ]
    settings = {"population": population, "iterations": iterations, "table": table}
    sets = {name: dataset_of(settings | {"dataset": name}) for name in datasets}
    return Experiment(
        "paper_a",
        one_run,
        cases,
        runs=runs,
        seed=seed,
        settings=settings,
        data={name: np.c_[rounded(one.data, 9), one.target] for name, one in sets.items()},
    )


EXPERIMENTS = (experiment,)
