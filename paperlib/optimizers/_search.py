"""The bookkeeping that every optimiser shares: clipping, counting, the best point, Ctrl-C."""

import ctypes
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperlib.compiled import NO_CONTEXT, Array, Context, as_objective, in_place, kernel
from paperlib.compiled.lanes import WIDTH, least, load, most, store

# The entries of Search.counts
EVALUATIONS, BEFORE_FIRST_ITERATION, PER_ITERATION, NEXT_PULSE, IN_PYTHON, NOISY, FAILED = range(7)
_LARGEST = sys.float_info.max


class Compiled(NamedTuple):
    """An objective that needs no Python: formula((x - shift)/scale, context), maybe with noise."""

    formula: Callable[[Array, Context], float]
    context: Context = NO_CONTEXT
    shift: Array | None = None
    scale: float = 1.0
    noisy: bool = False


class Search(NamedTuple):
    """One run. A rule reads `lower`, `upper`, `best` and `rng`; the rest is `evaluate`'s."""

    lower: Array
    upper: Array
    best: Array  # the best point so far
    rng: np.random.Generator
    formula: Any
    context: Context
    shift: Array
    zoom: float
    point: Array  # what the objective is called on
    python: Any  # re-enters Python: see _serve
    counts: NDArray[np.int64]
    value: Array  # one entry: the objective at `best`, NaN until there is one
    history: Array  # `value` in the iterations that improved it, otherwise NaN


@in_place
def evaluate(search: Search, x: Array) -> float:
    """Clip x to the box, in place, and return a value to rank it by, with NaN the worst."""
    counts = search.counts
    for j in range(0, len(x), WIDTH):
        inside = least(most(load(x, (j,)), load(search.lower, (j,))), load(search.upper, (j,)))
        store(x, (j,), inside)
        store(search.point, (j,), (inside - load(search.shift, (j,))) * search.zoom)
    if counts[IN_PYTHON]:
        value = search.python()
    else:
        value = search.formula(search.point, search.context)
        if counts[NOISY]:
            value += search.rng.random()
        if counts[EVALUATIONS] >= counts[NEXT_PULSE]:
            search.python()
    if counts[FAILED]:
        raise InterruptedError
    if counts[EVALUATIONS] == 0 or not (np.isnan(value) or value >= search.value[0]):
        iteration = max(counts[EVALUATIONS] - counts[BEFORE_FIRST_ITERATION], 0)
        search.value[0] = search.history[iteration // counts[PER_ITERATION]] = value
        assign(search.best, x)
    counts[EVALUATIONS] += 1
    return np.inf if np.isnan(value) else min(value, _LARGEST)


@kernel
def evaluate_all(search: Search, X: Array) -> Array:
    """`evaluate` each row."""
    f = np.empty(len(X))
    _evaluate_rows(search, X, f)
    return f


@in_place
def _evaluate_rows(search: Search, X: Array, f: Array) -> None:
    for i in range(len(X)):
        f[i] = evaluate(search, X[i])


@in_place
def assign(target: Array, source: Array) -> None:
    """target[:] = source, which numba is slow both to compile and to run."""
    for j in range(0, len(target), WIDTH):
        store(target, (j,), load(source, (j,)))


@kernel
def fittest(X: Array, f: Array, Y: Array, g: Array, count: int) -> tuple[Array, Array]:
    """The best `count` rows of X and Y, and their values in rising order. X wins a tie."""
    n = len(f)
    values = np.empty(n + len(g))
    assign(values[:n], f)
    assign(values[n:], g)
    order = np.argsort(values, kind="mergesort")
    rows, kept = np.empty((count, X.shape[1])), np.empty(count)
    for i in range(count):
        assign(rows[i], X[order[i]] if order[i] < n else Y[order[i] - n])
        kept[i] = values[order[i]]
    return rows, kept


@contextmanager
def searching(
    fun: Compiled | Callable[[Array], float],
    box: Array,
    rng: np.random.Generator,
    T: int,
    cost: tuple[int, int],
) -> Iterator[Search]:
    """A Search of T iterations. What Python raises during it is raised again on the way out."""
    compiled = fun if isinstance(fun, Compiled) else Compiled(_unused)
    counts = np.array([0, *cost, 0, compiled is not fun, compiled.noisy, 0], dtype=np.int64)
    point, errors = np.zeros(len(box)), list[BaseException]()
    server = _serve(None if isinstance(fun, Compiled) else fun, point, counts, errors)
    next(server)
    with suppress(InterruptedError):  # `evaluate` leaves compiled code by raising this
        yield Search(
            lower=box[:, 0].copy(),
            upper=box[:, 1].copy(),
            best=box[:, 0].copy(),
            rng=rng,
            formula=as_objective(compiled.formula),
            context=compiled.context,
            shift=np.zeros(len(box)) if compiled.shift is None else compiled.shift,
            zoom=1 / compiled.scale,
            point=point,
            python=ctypes.CFUNCTYPE(ctypes.c_double)(server.__next__),
            counts=counts,
            value=np.full(1, np.nan),
            history=np.full(T, np.nan),
        )
    if errors:
        raise errors.pop()


def _serve(
    fun: Callable[[Array], float] | None,
    point: Array,
    counts: NDArray[np.int64],
    errors: list[BaseException],
) -> Generator[float, None, None]:
    """Answer compiled code: with a Python objective's value, or only to let Ctrl-C through.

    An exception cannot cross compiled code, so it is put aside. A generator resumes inside its
    `try`, whereas a function would meet a waiting Ctrl-C before reaching one.
    """
    try:
        yield 0.0
        while fun is not None:
            value = fun(point.copy())
            yield value if isinstance(value, float) else as_number(value)
        gap = 1
        while True:
            counts[NEXT_PULSE] += gap
            started = monotonic()
            yield 0.0
            gap *= 2 if monotonic() - started < 0.05 else 1
    except GeneratorExit:
        raise
    except BaseException as error:
        counts[FAILED] = 1
        errors.append(error)
        yield 0.0


def as_number(value: Any) -> float:
    if np.size(value) != 1 or value is None or np.iscomplexobj(value) or isinstance(value, str):
        raise TypeError(f"the objective must return one real number, not {value!r}")
    return float(np.asarray(value).item())


@kernel
def _unused(x: Array, _: Context) -> float:
    return 0.0
