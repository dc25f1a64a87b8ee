"""The compiled bookkeeping of a run. Every point that any method tries passes through `score`."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperlib.compiled import Array, Context, in_place
from paperlib.compiled.pointers import call

# The numbers of a run. Compiled code and Python share them, as one NumPy record.
TALLY = np.dtype(
    [
        ("spent", np.int64),  # evaluations
        ("budget", np.int64),  # set to `spent` to end the run
        ("outside", np.int64),  # evaluations that a plain method wasted outside the box
        ("logged", np.int64),  # rows of Books.log in use
        ("next_pause", np.int64),  # when to let Python run the callback and see Ctrl-C
        ("request", np.int64),  # what Python is asked for
        ("rank", float),  # of the best point so far
        ("value", float),
        ("violation", float),
        ("target", float),
        ("zoom", float),
        ("compiled", bool),  # whether the objective is at Books.objective, or in Python
        ("constrained", bool),
        ("compiled_constraints", bool),
        ("noisy", bool),
        ("failed", bool),  # Python has raised an exception
    ],
    align=True,
)
OBJECTIVE, VIOLATION, PAUSE = range(3)  # requests
LARGEST = sys.float_info.max


class Stop(Exception):
    """The run is over."""


class Books(NamedTuple):
    """What `score` needs. An array of no rows stands for a feature that is not in use."""

    tally: NDArray[Any]  # one record
    lower: Array
    upper: Array
    whole: NDArray[np.int64]  # the coordinates that are whole numbers
    shift: Array  # a compiled objective is given (x - shift) · zoom
    objective: Any  # addresses of compiled functions of (point, context)
    constraints: Any
    context: Context
    python: Any  # answers tally.request
    rng: np.random.Generator
    point: Array  # a copy of x, for the objective
    best: Array  # the best point so far, which the method sees ...
    answer: Array  # ... and a copy that it cannot change
    log: Array  # the evaluation and value of each improvement, until Python collects them
    recent: Array  # for a callback: the last points, each followed by its value


@in_place
def score(books: Books, x: Array) -> float:
    """Clip x to the box, in place, count it, and return a number to rank it by."""
    tally = books.tally[0]
    if tally.spent >= tally.budget:
        raise Stop
    _prepare(books, x)
    violation = _violation(books) if tally.constrained else 0.0
    value = _value(books) if violation == 0 else np.inf
    rank = _constrained_rank(value, violation) if tally.constrained else _rank(value)
    if rank < tally.rank or tally.spent == 0:
        _note_best(books, x, rank, value, violation)
    _count(books, x, value)
    return rank


@in_place
def score_if_inside(books: Books, x: Array) -> float:
    """`score`, except that a point outside the box costs an evaluation and ranks worst."""
    tally = books.tally[0]
    for j in range(len(x)):
        if not books.lower[j] <= x[j] <= books.upper[j] and tally.spent < tally.budget:
            tally.outside += 1
            _count(books, x, np.inf)
            return np.inf
    return score(books, x)


@in_place
def assign(target: Array, source: Array) -> None:
    """target[:] = source, which numba is slow both to compile and to run."""
    if len(target) != len(source):
        raise ValueError("assign needs two arrays of one length")
    for j in range(len(target)):
        target[j] = source[j]


@in_place
def _prepare(books: Books, x: Array) -> None:
    lower, upper, point = books.lower, books.upper, books.point
    if len(x) != len(point):
        raise ValueError("the method evaluated a point with the wrong number of coordinates")
    for j in range(len(x)):
        inside = x[j] if x[j] > lower[j] else lower[j]  # NaN too goes to the lower bound
        x[j] = point[j] = inside if inside < upper[j] else upper[j]
    for k in range(len(books.whole)):
        point[books.whole[k]] = np.rint(point[books.whole[k]]) + 0.0


@in_place
def _violation(books: Books) -> float:
    if books.tally[0].compiled_constraints:
        return call(books.constraints, books.point, books.context)
    return _ask_python(books, VIOLATION)


@in_place
def _value(books: Books) -> float:
    if not books.tally[0].compiled:
        return _ask_python(books, OBJECTIVE)
    point, shift, zoom = books.point, books.shift, books.tally[0].zoom
    for j in range(len(shift)):
        point[j] = (point[j] - shift[j]) * zoom
    value = call(books.objective, point, books.context)
    return value + books.rng.random() if books.tally[0].noisy else value


@in_place
def _rank(value: float) -> float:
    """NaN ranks last, even behind infinity."""
    return np.inf if np.isnan(value) else min(value, LARGEST)


@in_place
def _constrained_rank(value: float, violation: float) -> float:
    """Feasible points rank by value, up to 1e200. All others rank above that, by violation."""
    if violation == 0:
        return np.inf if np.isnan(value) else min(value, 1e200)
    return _rank(1e250 * violation**0.125)  # the root fits any float between 1e-41 and 1e39


@in_place
def _note_best(books: Books, x: Array, rank: float, value: float, violation: float) -> None:
    tally = books.tally[0]
    tally.rank, tally.value, tally.violation = rank, value, violation
    assign(books.answer, x)
    assign(books.best, x)
    if value < np.inf:
        books.log[tally.logged, 0], books.log[tally.logged, 1] = tally.spent + 1, value
        tally.logged += 1
        if value <= tally.target:
            tally.budget = tally.spent + 1


@in_place
def _count(books: Books, x: Array, value: float) -> None:
    tally, recent = books.tally[0], books.recent
    if len(recent):
        row = tally.spent % len(recent)
        assign(recent[row, :-1], x)
        recent[row, -1] = value
    tally.spent += 1
    if tally.spent >= tally.next_pause or tally.logged == len(books.log):
        _ask_python(books, PAUSE)


@in_place
def _ask_python(books: Books, request: int) -> float:
    tally = books.tally[0]
    tally.request = request
    answer = books.python()
    if tally.failed:
        tally.budget = tally.spent
        raise Stop
    return answer
