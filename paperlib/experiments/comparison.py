"""Compare your own optimiser or clusterer with others, on equal terms."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np

from paperlib.checks import choice, generator, number, whole_number
from paperlib.compiled import Array
from paperlib.experiments.digests import Digest, files_read
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, Folder, RunSeed, checkpoints, rounded, run
from paperlib.optimizers import METHODS, check_bounds, minimize
from paperlib.optimizers._problem import as_number
from paperlib.problems import Benchmark

if TYPE_CHECKING:
    from paperlib.experiments.report import Comparison

MAX_EVALUATIONS = 1_000_000_000


def compare(
    optimizers: Mapping[str, Any],
    problems: Iterable[Any],
    *,
    runs: int = 30,
    max_evaluations: int = 50_000,
    seed: int = 0,
    n_jobs: int | None = None,
    floor: float = 1e-8,
    alpha: float = 0.05,
    out: Folder | None = None,
    name: str = "optimizers",
    recompute: bool = False,
) -> "Comparison":
    """Run every optimiser on every problem, with the same budget of evaluations.

    `optimizers` maps a label to a method's name, a dict of `minimize` keywords, or a function
    `(fun, bounds, max_evaluations, rng)`. `problems` holds benchmarks or `(name, fun, bounds)`.
    Differences below `floor` are ties. With `out`, runs are kept there and a study resumes.
    """
    from paperlib.experiments.report import Comparison
    from paperlib.statistics import level

    budget = whole_number("max_evaluations", max_evaluations, 1, MAX_EVALUATIONS)
    floor, alpha = number("floor", floor, 0), level(alpha)
    tasks = _problems([problems] if isinstance(problems, Benchmark) else list(problems))
    methods = {
        label: _optimizer(label, method, next(iter(tasks.values()))[1], budget)
        for label, method in _labelled("optimizers", optimizers).items()
    }
    study = _Study(_optimize, ("optimizer", "problem"), methods, tasks, budget)
    table, provenance = study.run(name, runs, seed, out, recompute, n_jobs)
    table["curve"] = [best + excess for best, excess in zip(table.best, table.curve, strict=True)]
    minima = {label: f.minimum for label, (f, _) in tasks.items() if isinstance(f, Benchmark)}
    return Comparison(table, provenance, floor, alpha, False, checkpoints(budget) + 1, minima)


def compare_clusterers(
    clusterers: Mapping[str, Any],
    datasets: Iterable[Any],
    *,
    score: Callable[[Any, Any], float] | None = None,
    runs: int = 30,
    seed: int = 0,
    n_jobs: int | None = None,
    floor: float = 1e-8,
    alpha: float = 0.05,
    out: Folder | None = None,
    name: str = "clusterers",
    recompute: bool = False,
) -> "Comparison":
    """Fit every clusterer to every labelled data set, with a new `random_state` in each run.

    `clusterers` maps a label to a scikit-learn estimator, or to a class or function that makes
    one from the number of classes. `datasets` holds built-in names or `(name, X, y)`.
    `score(y, labels)` is higher when better, and by default the adjusted Rand index.
    """
    from sklearn.metrics import adjusted_rand_score

    from paperlib.experiments.report import Comparison
    from paperlib.statistics import level

    floor, alpha = number("floor", floor, 0), level(alpha)
    for label, method in _labelled("clusterers", clusterers).items():
        if not callable(method) and not hasattr(method, "fit_predict"):
            raise TypeError(f"{label!r} must be a clusterer with fit_predict, or make one")
    sets = [_dataset(item) for item in ([datasets] if isinstance(datasets, str) else datasets)]
    tasks = _by_name("datasets", sets)
    study = _Study(
        _cluster, ("clusterer", "dataset"), clusterers, tasks, score or adjusted_rand_score
    )
    return Comparison(*study.run(name, runs, seed, out, recompute, n_jobs), floor, alpha, True)


def _labelled(what: str, methods: Any) -> Mapping[str, Any]:
    if not isinstance(methods, Mapping) or not methods:
        raise TypeError(f"{what} must be a dict with at least one entry, of label: method")
    return _by_name(what, list(methods.items()))


def _by_name(what: str, pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    if not pairs:
        raise ValueError(f"{what} is empty")
    for name, count in Counter(name for name, _ in pairs).items():
        if not isinstance(name, str) or count > 1:
            raise ValueError(f"each of the {what} needs its own name, as text; not so {name!r}")
    return dict(pairs)


def _problems(problems: list[Any]) -> dict[str, tuple[Any, Array]]:
    dims = {problem.dim for problem in problems if isinstance(problem, Benchmark)}
    pairs = []
    for problem in problems:
        match problem:
            case Benchmark():
                name = problem.name + (f" ({problem.dim}-D)" if len(dims) > 1 else "")
                pairs.append((name, (problem, problem.bounds)))
            case (name, fun, bounds) if callable(fun):
                pairs.append((name, (fun, check_bounds(fun, bounds))))
            case _:
                raise TypeError(f"a problem is a benchmark or (name, fun, bounds), not {problem!r}")
    return _by_name("problems", pairs)


def _optimizer(label: str, method: Any, box: Array, budget: int) -> Any:
    """A user's function as it is, or else checked keywords for `minimize`."""
    if callable(method):
        return method
    options = dict(method) if isinstance(method, Mapping) else {"method": method}
    options["method"] = choice(f"the method of {label!r}", options.get("method", "woa"), METHODS)
    if taken := options.keys() & {"iterations", "max_evaluations", "rng", "bounds"}:
        raise ValueError(f"{label!r} may not set {min(taken)}: compare sets it for all alike")
    with suppress(_Spent):  # a run with nothing to spend checks the options, and compiles once
        minimize(_Meter(sum, box, 0), box, max_evaluations=budget, **options)
    return options


def _dataset(item: Any) -> tuple[str, tuple[Any, Any]]:
    match item:
        case str():
            from paperlib.datasets import load_dataset

            loaded = load_dataset(item)
            return item, (loaded.data, loaded.target)
        case (name, X, y):
            import pandas as pd

            if np.shape(y) != np.shape(X)[:1] or pd.isna(np.asarray(y, dtype=object)).any():
                raise ValueError(f"{name!r} needs one label for each row of X, with none missing")
            return name, (X, np.asarray(y))
    raise TypeError(f"a data set is a built-in one's name or (name, X, y), not {item!r:.80}")


class _Spent(BaseException):
    """The budget is used up. Not an Exception, so that a method's `except` does not swallow it."""


class _Meter:
    """An objective that counts its calls, keeps its best value and stops at the budget."""

    def __init__(self, fun: Callable[..., Any], box: Array, budget: int) -> None:
        self.fun, self.budget = fun, budget
        self.lower, self.upper = box.T.copy()
        self.spent = self.outside = 0
        self.when, self.history = [0], [np.inf]  # each improvement

    def __call__(self, x: Any) -> float:
        if self.spent >= self.budget:
            raise _Spent
        self.spent += 1
        point = np.array(x, dtype=float, ndmin=1)
        if point.shape != self.lower.shape:
            raise ValueError(f"fun takes one point of shape {self.lower.shape}, not {point.shape}")
        if np.count_nonzero((self.lower <= point) & (point <= self.upper)) < len(point):
            self.outside += 1
            return np.inf
        value = self.fun(point)
        value = value if isinstance(value, float) else as_number(value)
        if value < self.history[-1]:
            self.when.append(self.spent)
            self.history.append(value)
        return value if value == value else np.inf


def _optimize(row: Row, method: Any, problem: Any, budget: int, seed: int) -> None:
    fun, box = problem
    marks = checkpoints(budget) + 1
    row.update(best=np.nan, evaluations=0, outside=0, curve=np.full(len(marks), np.nan))
    if isinstance(method, dict) and isinstance(fun, Benchmark):
        result = minimize(fun, box, max_evaluations=budget, rng=seed, **method)
        when, history = np.append(0, result.evaluations), np.append(np.inf, result.history)
        row["evaluations"] = result.nfev
    else:
        noise = np.random.default_rng([seed, 1])
        meter = _Meter(
            (lambda x: fun(x, noise)) if isinstance(fun, Benchmark) else fun, box, budget
        )
        try:
            with suppress(_Spent):
                if isinstance(method, dict):
                    minimize(meter, box, max_evaluations=budget, rng=seed, **method)
                else:
                    method(meter, box.copy(), budget, generator("seed", seed))
        finally:
            row.update(evaluations=meter.spent, outside=meter.outside)
        when, history = np.array(meter.when), np.array(meter.history)
    if not np.isfinite(best := history[-1]):
        raise ValueError("the run found no finite best value inside the box")
    # Rounding only the excess over the final value keeps a curve small, whatever its offset.
    excess = history[np.searchsorted(when, marks, side="right") - 1] - best
    row.update(best=best, curve=rounded(excess, 3))


def _cluster(row: Row, method: Any, dataset: Any, score: Any, seed: int) -> None:
    from sklearn.base import clone

    X, y = dataset
    row["score"] = np.nan
    if isinstance(method, type):
        method = method(n_clusters=len(set(y)))
    elif not hasattr(method, "fit_predict"):
        method = method(len(set(y)))
    model = clone(method)
    seeded = [key for key in model.get_params() if key.rpartition("__")[2] == "random_state"]
    labels = model.set_params(**dict.fromkeys(seeded, seed)).fit_predict(clone(X, safe=False))
    row["score"] = number("the score", score(y, labels))


class _Study:
    """Methods and tasks, as the function of an experiment that runs each on each."""

    def __init__(self, *parts: Any) -> None:
        self.attempt, self.columns, self.methods, self.tasks, self.common = self.parts = parts
        self.packed = b""

    def __call__(self, case: Row, seed: RunSeed) -> Row:
        method, task = (case[column] for column in self.columns)
        row: Row = {}
        error = None
        watch: Any = files_read() if case["stored"] else nullcontext({})
        with watch as files:
            try:
                self.attempt(row, self.methods[method], self.tasks[task], self.common, seed.own)
            except (Exception, SystemExit) as failure:
                error = f"{type(failure).__name__}: {failure}"
        return row | {"seed": seed.own, "error": error, "files_read": files}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self.packed,)

    def run(
        self, name: str, runs: int, seed: int, out: Any, recompute: bool, n_jobs: int | None
    ) -> tuple[Any, str]:
        first, second = self.columns
        cases = [{first: method, second: task} for task in self.tasks for method in self.methods]
        digest, stored = Digest(self.parts), out is not None
        data = {"this comparison": digest} if stored else {}
        experiment = Experiment(name, self, cases, runs, seed, {"stored": stored}, data)
        try:
            self.packed = b"" if n_jobs == 1 else _pack(self.parts, digest)
        except Exception as error:
            warnings.warn(
                f"running on one core, as workers cannot be sent this: {error}", stacklevel=3
            )
            n_jobs = 1
        table, provenance = run(
            experiment, out=out, recompute=recompute or not stored, n_jobs=n_jobs
        )
        if len(failed := table[table.error.notna()]):
            run_ = failed.iloc[0]
            warnings.warn(
                f"{len(failed)} of {len(table)} runs failed and rank worst; .failures lists them. "
                f"The first: {run_[first]} on {run_[second]}, seed {run_.seed}: {run_.error}",
                stacklevel=3,
            )
        return table.drop(columns="files_read"), provenance


def _pack(parts: Any, digest: Digest) -> bytes:
    """Pickle with the user's modules as they are now: a worker's own import may be older."""
    registered = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in digest.modules if module.__name__ not in registered]
    try:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        imported = {module.__name__: module for module in digest.modules & digest.imported}
        return cloudpickle.dumps((parts, imported, os.getpid()))
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _unpack(packed: bytes) -> _Study:
    parts, imported, sender = cloudpickle.loads(packed)
    if sender != os.getpid():
        sys.modules.update(imported)
    study = _Study(*parts)
    study.packed = packed  # Dask may pass it on
    return study
