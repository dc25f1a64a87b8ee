"""Running a method in plain Python: a function of (fun, bounds, max_evaluations, rng)."""

import mmap
import os
import threading
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from paperlib.optimizers._books import LARGEST, Stop, score_if_inside
from paperlib.optimizers._run import Run

_REFUSAL = (
    "the method used fun in another process, where evaluations cannot be counted: "
    "run it with one worker, or with threads"
)


class _Over(BaseException):
    """The run is over. Not an Exception, so that a method's `except` does not swallow it."""


class Counted:
    """The `fun` that a plain method is given. Every call goes into the books of its run."""

    def __init__(self, run: Run) -> None:
        self._run, self._box, self._shape = run, run.search.books, run.search.lower.shape
        self._lock, self._process = threading.Lock(), os.getpid()
        self._forked = mmap.mmap(-1, 1)  # a byte that a forked process shares with this one
        self.__name__ = "fun"

    def __call__(self, x: ArrayLike) -> float:
        if os.getpid() != self._process:
            self._forked[0] = 1
            raise RuntimeError(_REFUSAL)
        point = np.array(x, dtype=float, ndmin=1)
        if point.shape != self._shape:
            raise ValueError(f"fun takes one point of shape {self._shape}, not {point.shape}")
        with self._lock:
            try:
                rank = score_if_inside(self._box, point)
            except Stop:
                raise _Over from None
            except Exception as error:  # a compiled objective's, which the method must not hide
                self._run.error, self._run.tally.budget = error, 0
                raise _Over from None
        return rank if rank < LARGEST else np.inf

    def check_stayed_here(self) -> None:
        """Fail the run if another process called this, even if the method hid the error."""
        if self._forked[0]:
            self._run.error = RuntimeError(_REFUSAL)

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(_REFUSAL)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: Any) -> Self:  # pygmo copies its problems
        return self


def search_plainly(run: Run, method: Any, box: Any, starts: Any, options: dict[str, Any]) -> None:
    """Evaluate any starting points, then give the method what is left of the budget."""
    fun = Counted(run)
    try:
        for x in starts:
            fun(x.clip(*box.T))
        method(fun, box.copy(), int(run.tally.budget - run.tally.spent), run.search.rng, **options)
    except _Over:
        pass
    finally:
        fun.check_stayed_here()
