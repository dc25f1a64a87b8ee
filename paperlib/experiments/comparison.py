"""Compare your own optimiser with others, on equal terms."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from paperlib.checks import choice, number, whole_number
from paperlib.compiled import Array
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Folder
from paperlib.experiments.study import OPTIMIZERS, Study, by_name, labelled
from paperlib.experiments.targets import worth_keeping
from paperlib.optimizers import MAX_EVALUATIONS, METHODS, check_bounds, minimize
from paperlib.problems import Benchmark

if TYPE_CHECKING:
    from paperlib.experiments.report import Comparison


def compare(
    optimizers: Mapping[str, Any],
    problems: Iterable[Any],
    *,
    runs: int = 30,
    max_evaluations: int = 50_000,
    seed: int = 0,
    n_jobs: int | None = None,
    floor: float = 0.0,
    alpha: float = 0.05,
    out: Folder | None = None,
    name: str = "optimizers",
    recompute: bool = False,
) -> "Comparison":
    """Run every optimiser on every problem, with the same budget of evaluations.

    Parameters
    ----------
    optimizers : maps a label to any `method` of `minimize`, or to a dict of its keywords.
    problems : benchmarks, `ioh` problems, `(name, fun, bounds)` or, with the lowest value,
        `(name, fun, bounds, minimum)`. A `fun` under `numba.njit` stays compiled. An `ioh` problem
        must be a minimisation over real numbers. It is reset before each run, and workers make
        their own copy, so a logger or constraint that you attach needs `n_jobs=1`.
    runs, seed : a run's seed depends on `seed`, the label, the problem's name and the run's number.
    max_evaluations : a run's budget. A method that works in whole iterations may spend less.
    n_jobs : by default all cores. Objects that cannot be pickled run on one, with a warning.
    floor : a value ties with a neighbour closer than this, and such ties chain. Values that differ
        only by rounding always tie. For the usual benchmarks the custom is 1e-8.
    alpha : the significance level.
    out, name, recompute : the folder that keeps the runs, so that a later call computes only those
        that it lacks; the files' name there; and whether to ignore finished runs.
    """
    budget = whole_number("max_evaluations", max_evaluations, 1, MAX_EVALUATIONS)
    tasks, titles = _problems(problems)
    box = next(iter(tasks.values())).box
    methods = {
        label: _keywords(label, method, box, budget)
        for label, method in labelled("optimizers", optimizers).items()
    }
    minima = {titles[k]: task.minimum for k, task in tasks.items() if task.minimum is not None}
    return Study(_optimize, OPTIMIZERS, methods, tasks, budget).run(
        {"budget": budget, "minima": minima, "titles": titles},
        runs=runs,
        seed=seed,
        n_jobs=n_jobs,
        floor=floor,
        alpha=alpha,
        out=out,
        name=name,
        recompute=recompute,
    )


class Problem(NamedTuple):
    fun: Any
    box: Array
    minimum: float | None


def _optimize(row: Row, keywords: Row, problem: Problem, budget: int, seed: int) -> None:
    row.update(best=np.nan, evaluations=0, outside=0, x=None, improvements=[])
    fun = problem.fun.fresh() if isinstance(problem.fun, _Ioh) else problem.fun
    if isinstance(keywords, EachRun):
        keywords = keywords.draw(np.random.default_rng([seed, 1]))
    try:
        result = minimize(fun, problem.box, max_evaluations=budget, rng=seed, **keywords)
    except BaseException as error:
        row.update(evaluations=getattr(error, "nfev", 0), outside=getattr(error, "outside", 0))
        raise
    row.update(evaluations=result.nfev, outside=result.outside)
    if result.violation or not np.isfinite(result.fun):
        raise ValueError(f"the run found no finite, feasible best value. {result.message}")
    kept = worth_keeping(result.improvements, problem.minimum, budget)
    row.update(best=result.fun, x=result.x, improvements=kept)


class EachRun(NamedTuple):
    """A method whose keywords for `minimize` are drawn anew for each run, by `draw(rng)`."""

    draw: Any


class _Checked(Exception):
    """A method has accepted its options, and asked for its first value."""


def _refuse(_point: Array) -> NoReturn:
    raise _Checked


def _keywords(label: str, method: Any, box: Array, budget: int) -> Row | EachRun:
    """A method as checked keywords for `minimize`."""
    if isinstance(method, EachRun):
        _keywords(label, method.draw(np.random.default_rng(0)), box, budget)
        return method
    keywords = dict(method) if isinstance(method, Mapping) else {"method": method}
    if taken := keywords.keys() & {"iterations", "max_evaluations", "rng", "bounds"}:
        raise ValueError(f"{label!r} may not set {min(taken)}: compare sets it for all alike")
    chosen = keywords.get("method")
    if "method" in keywords and not callable(chosen):
        choice(f"the method of {label!r}", chosen, METHODS)
    if not callable(chosen) or hasattr(chosen, "py_func"):
        with suppress(_Checked):  # this also compiles the method, once for all the workers
            minimize(_refuse, box, max_evaluations=budget, rng=0, **keywords)
    return keywords


def _problems(given: Any) -> tuple[dict[str, Problem], dict[str, str]]:
    """The problems by name, and each one's title in the tables.

    A name decides the seeds, so it never depends on a later problem. A title states the dimension
    as soon as two of the ready-made problems differ in it.
    """
    items = [given] if isinstance(given, Benchmark) or _is_ioh(given) else list(given)
    named = [_problem(item) for item in items]
    ready_made = [isinstance(item, Benchmark) or _is_ioh(item) for item in items]
    dims = {
        len(problem.box) for (_, problem), ready in zip(named, ready_made, strict=True) if ready
    }
    pairs, titles, first_dim, seen = [], [], dict[str, int](), Counter[tuple[str, int]]()
    for (name, problem), ready in zip(named, ready_made, strict=True):
        title, dim = name, len(problem.box)
        if ready:
            seen[name, dim] += 1
            copy = f" {seen[name, dim]}" if seen[name, dim] > 1 else ""
            title = name + copy + (f" ({dim}-D)" if len(dims) > 1 else "")
            name += copy + (f" ({dim}-D)" if first_dim.setdefault(name, dim) != dim else "")
        pairs.append((name, problem))
        titles.append((title, name))
    benchmarks = Counter(repr(item) for item in items if isinstance(item, Benchmark))
    if twice := [text for text, count in benchmarks.items() if count > 1]:
        raise ValueError(f"{twice[0]:.80} is among the problems twice, so it would count twice")
    return by_name("problems", pairs), {v: k for k, v in by_name("problems", titles).items()}


def _problem(item: Any) -> tuple[str, Problem]:
    match item:
        case Benchmark():
            return item.name, Problem(item, item.bounds, item.minimum)
        case (name, fun, bounds) if callable(fun):
            known = fun.minimum if isinstance(fun, Benchmark) and bounds is None else None
            return name, Problem(fun, check_bounds(fun, bounds), known)
        case (name, fun, bounds, minimum) if callable(fun):
            known = None if minimum is None else number(f"the minimum of {name!r}", minimum)
            return name, Problem(fun, check_bounds(fun, bounds), known)
        case _ if _is_ioh(item):
            about = item.meta_data
            if about.optimization_type.name != "MIN" or item.bounds.lb.dtype.kind != "f":
                raise ValueError(f"{about.name} is not a minimisation over real numbers")
            known = item.optimum.y if np.isfinite(item.optimum.y) else None
            problem = Problem(_Ioh(item), check_bounds(item, item.bounds), known)
            return f"f{about.problem_id} {about.name} i{about.instance}", problem
    raise TypeError(
        "a problem is a benchmark, an ioh problem, (name, fun, bounds) or "
        f"(name, fun, bounds, minimum), not {item!r:.80}"
    )


def _is_ioh(item: Any) -> bool:
    return hasattr(item, "meta_data") and hasattr(item, "optimum")


class _Ioh:
    """A problem of the `ioh` package. It cannot be pickled, so each worker makes its own."""

    def __init__(self, problem: Any) -> None:
        self.problem = problem

    def fresh(self) -> Any:
        """The problem, ready for a new run."""
        self.problem.reset()
        return self.problem

    def __reduce__(self) -> tuple[Any, ...]:
        kind, about = type(self.problem), self.problem.meta_data
        if "Wrapped" in kind.__name__ or not kind.__module__.startswith("ioh."):
            raise TypeError(f"the ioh problem {about.name} exists only in this process")
        return _make_ioh, (kind, about.problem_id, about.instance, about.n_variables)


def _make_ioh(kind: Any, number: int, instance: int, dim: int) -> _Ioh:
    return _Ioh(kind.create(number, instance, dim))
