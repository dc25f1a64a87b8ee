"""Compare your own clusterer with others, on equal terms."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from paperlib.checks import number, whole_number
from paperlib.clustering.validity import sampled_silhouette
from paperlib.datasets import load_dataset
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Folder
from paperlib.experiments.study import CLUSTERERS, Study, by_name, labelled

if TYPE_CHECKING:
    from paperlib.experiments.report import Comparison

Score = Callable[[Any, Any], float]


def compare_clusterers(
    clusterers: Mapping[str, Any],
    datasets: Iterable[Any],
    *,
    score: Score | Mapping[str, Score] | None = None,
    n_clusters: int | None = None,
    runs: int = 30,
    seed: int = 0,
    n_jobs: int | None = None,
    floor: float = 0.0,
    alpha: float = 0.05,
    out: Folder | None = None,
    name: str = "clusterers",
    recompute: bool = False,
) -> "Comparison":
    """Fit every clusterer to every data set, with a new `random_state` in each run.

    Parameters
    ----------
    clusterers : maps a label to a scikit-learn estimator, used as given; to a function that makes
        one from the number of clusters; or to a class, which gets that number as `n_clusters` or
        `n_components`. Each run fits a clone, seeded also inside a pipeline.
    datasets : built-in names, `(name, X, y)` or `(name, X)`. They are not scaled.
    score : higher when better: `score(y, labels)`, or `score(X, labels)` if its first parameter is
        called X. A dict names several, and the first ranks. A run fails if any does. The default is
        the adjusted Rand index or, if a data set has no classes, `sampled_silhouette`.
    n_clusters : by default, each set's number of classes.
    runs, seed, n_jobs, floor, alpha, out, name, recompute : as in `compare`.
    """
    items = [datasets] if isinstance(datasets, str) else datasets
    tasks = by_name("datasets", [_dataset(item, n_clusters) for item in items])
    unlabelled = [label for label, task in tasks.items() if task.y is None]
    if score is None:
        score = sampled_silhouette if unlabelled else adjusted_rand_score
    scores = dict(labelled("scores", score if isinstance(score, Mapping) else {"score": score}))
    for label, function in scores.items():
        if label in (*CLUSTERERS, "run", "seed", "error", "seconds"):
            raise ValueError(f"a score may not be called {label!r}, which is another column")
        if not callable(function):
            raise TypeError(f"a score is a function of (y, labels) or (X, labels): {function!r}")
        if unlabelled and not _takes_data(function):
            raise ValueError(
                f"{unlabelled[0]!r} has no classes, so {label!r} must be a function of "
                "(X, labels), with its first parameter called X"
            )
    for label, method in labelled("clusterers", clusterers).items():
        if not callable(method) and not hasattr(method, "fit_predict"):
            raise TypeError(f"{label!r} must be a clusterer with fit_predict, or make one")
        if unlabelled and n_clusters is None and _needs_count(method):
            raise ValueError(f"{unlabelled[0]!r} has no classes, so {label!r} needs n_clusters")
    return Study(_cluster, CLUSTERERS, clusterers, tasks, scores).run(
        {"scores": list(scores)},
        runs=runs,
        seed=seed,
        n_jobs=n_jobs,
        floor=floor,
        alpha=alpha,
        out=out,
        name=name,
        recompute=recompute,
    )


class _Dataset(NamedTuple):
    X: Any
    y: np.ndarray | None
    n_clusters: int | None


def _dataset(item: Any, n_clusters: int | None) -> tuple[str, _Dataset]:
    y: Any
    match item:
        case str(name):
            loaded = load_dataset(name)
            X, y = loaded.data, loaded.target
        case (name, X) | (name, X, None):
            y = None
        case (name, X, y):
            if np.shape(y) != np.shape(X)[:1] or pd.isna(np.asarray(y, dtype=object)).any():
                raise ValueError(f"{name!r} needs one label for each row of X, with none missing")
            y = np.asarray(y)
        case _:
            raise TypeError(
                f"a data set is a built-in one's name, (name, X, y) or (name, X), not {item!r:.80}"
            )
    if n_clusters is not None:
        return name, _Dataset(X, y, whole_number("n_clusters", n_clusters, 1, np.shape(X)[0]))
    return name, _Dataset(X, y, None if y is None else len(set(y)))


def _takes_data(score: Score) -> bool:
    return [*inspect.signature(score).parameters][:1] in (["X"], ["x"])


def _count_parameter(kind: type) -> list[str]:
    """What a class calls its number of clusters: one name, or none, as for DBSCAN."""
    parameters = inspect.signature(kind).parameters
    return [name for name in ("n_clusters", "n_components") if name in parameters][:1]


def _needs_count(method: Any) -> bool:
    if isinstance(method, type):
        return bool(_count_parameter(method))
    return not hasattr(method, "fit_predict")


def _cluster(row: Row, method: Any, dataset: _Dataset, scores: dict[str, Score], seed: int) -> None:
    X, y, c = dataset
    row.update(dict.fromkeys(scores, np.nan))
    if isinstance(method, type):
        method = method(**dict.fromkeys(_count_parameter(method), c))
    elif _needs_count(method):
        method = method(c)
    model = clone(method)
    seeded = [key for key in model.get_params() if key.rpartition("__")[2] == "random_state"]
    labels = model.set_params(**dict.fromkeys(seeded, seed)).fit_predict(clone(X, safe=False))
    found = {name: f(X if _takes_data(f) else y, labels) for name, f in scores.items()}
    row.update({name: number(name, value) for name, value in found.items()})
