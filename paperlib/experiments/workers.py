"""Runs on several cores, by workers that have the same code as the process that sends them."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import cached_property, lru_cache
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from paperlib.checks import whole_number
from paperlib.experiments.reach import reach
from paperlib.experiments.record import Row, to_json

MAX_JOBS = 1024


class Outdated(RuntimeError):
    """A worker imported a module that has been edited since."""


class Workers:
    """Calls of `function(settings | seed.case, seed)`, made here or by joblib's workers."""

    generation = 0  # joblib keeps its workers between calls, until this changes

    def __init__(
        self,
        function: Callable[..., Row],
        settings: Row,
        library: set[str],
        modules: set[ModuleType],
        n_jobs: int | None,
    ) -> None:
        if n_jobs is not None and whole_number("n_jobs", n_jobs, -MAX_JOBS, MAX_JOBS) == 0:
            raise ValueError("n_jobs must be a number of workers, or -1 for all cores, not 0")
        self.job, self.n_jobs = (function, settings), n_jobs
        self.library, self.modules = library, modules

    def compute(self, tasks: list[tuple[Any, Any]]) -> Generator[tuple[Any, str], None, None]:
        """For each (key, seed), the key and the outcome as JSON, in the order that they finish."""
        left = dict(tasks)
        if not left or self._packed is None:
            yield from ((key, _one_run(*self.job, seed)) for key, seed in tasks)
            return
        try:
            yield from self._in_workers(left)
        except Outdated:
            Workers.generation += 1
            yield from self._in_workers(left)

    def _in_workers(self, left: dict[Any, Any]) -> Generator[tuple[Any, str], None, None]:
        from joblib import Parallel, delayed

        parallel = Parallel(
            self._count,
            return_as="generator_unordered",
            initializer=_follow,
            initargs=(os.getpid(), os.getcwd(), Workers.generation),
        )
        calls = (delayed(_in_worker)(self._packed, *task) for task in list(left.items()))
        with closing(parallel(calls)) as outcomes:
            for key, outcome in outcomes:
                del left[key]
                yield key, outcome

    @cached_property
    def _count(self) -> int:
        from joblib.parallel import get_active_backend

        return int(self.n_jobs or get_active_backend()[1] or -1)

    @cached_property
    def _packed(self) -> bytes | None:
        """The job, with the user's modules as they are in memory; None to run it here."""
        if self._count == 1:
            return None
        registered = cloudpickle.list_registry_pickle_by_value()
        added = [module for module in self.modules if module.__name__ not in registered]
        source = self.library, reach(self.library)[0]
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            return cloudpickle.dumps((self.job, source, os.getpid(), uuid4()))
        except Exception as error:
            message = f"running on one core, as workers cannot be sent this: {error}"
            warnings.warn(message, stacklevel=2)
            return None
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _one_run(function: Callable[..., Row], settings: Row, seed: Any) -> str:
    try:
        outcome = function(settings | seed.case, seed)
        if clash := outcome.keys() & {"run", *seed.case}:
            raise ValueError(f"a run's result may not reuse the column name {min(clash)!r}")
        return to_json(outcome)
    except Exception as error:
        error.add_note(f"In run {seed.run} of {seed.case}, with seed {seed.own}.")
        raise


def _in_worker(packed: bytes, key: Any, seed: Any) -> tuple[Any, str]:
    function, settings = _unpack(packed)
    try:
        return key, _one_run(function, settings, seed)
    finally:
        _note_imports(len(sys.modules))


_imported: dict[str, int] = {}  # the file of each of this worker's modules, and its time stamp


@lru_cache(maxsize=1)  # so that a user's compiled functions are compiled once in each worker
def _unpack(packed: bytes) -> tuple[Callable[..., Row], Row]:
    job, (library, source), sender, _ = cloudpickle.loads(packed)
    edited = [file for file, stamp in _imported.items() if _stamp(file) != stamp]
    if edited and sender != os.getpid():
        raise Outdated(f"a worker has an old copy of {edited[0]}: restart the workers")
    if reach(library)[0] != source:
        raise RuntimeError("a worker has different paperlib source: update and restart the workers")
    return job


@lru_cache(maxsize=1)
def _note_imports(_how_many: int) -> None:
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file not in _imported:
            _imported[file] = _stamp(file)


def _stamp(file: str) -> int:
    with suppress(OSError):
        return os.stat(file).st_mtime_ns
    return 0


def _follow(parent: int, *_: object) -> None:
    """End this worker process if its parent is killed, which joblib would take minutes to do."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
