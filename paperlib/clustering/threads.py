"""Sharing work among as many threads as the user and the machine allow."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import isqrt
from typing import Any, TypeVar

import joblib
import numba
import sklearn  # noqa: F401  (it loads the OpenMP library whose limit we keep to)
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
GRAIN = 2**21  # operations, a fifth of a millisecond: less is not worth a thread


def in_pieces(task: Callable[[slice], Result], count: int, cost: int) -> list[Result]:
    """Run `task` on slices of `count` items, each item of about `cost` operations.

    The slices never depend on the number of threads, and so neither do sums over the results.
    """
    pieces = min(count, 2 ** isqrt(count * cost // GRAIN).bit_length())
    if pieces <= 1:
        return [task(slice(0, count))]
    cuts = [count * i // pieces for i in range(pieces + 1)]
    waiting, results = iter(range(pieces)), {}

    def work() -> None:
        for i in waiting:
            results[i] = task(slice(cuts[i], cuts[i + 1]))

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(thread_limit(), pieces) - 1)]
    try:
        work()  # this thread is awake already
    finally:
        deque(waiting, 0)  # after an error or Ctrl-C, start nothing more
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[i] for i in range(pieces)]


def thread_limit() -> int:
    """The least of the CPU quota, OMP_NUM_THREADS or threadpoolctl's limit, and numba's."""
    cores, libraries = _machine(os.getpid())
    return min([cores, *(library.num_threads for library in libraries)])


@cache
def _machine(_process: int) -> tuple[int, list[Any]]:
    cores = min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return cores, ThreadpoolController().select(user_api="openmp").lib_controllers


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since a forked child inherits no threads."""
    return ThreadPoolExecutor(_machine(process)[0])
